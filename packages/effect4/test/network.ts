/** Addresses, failures and clients, for tests over HTTP and WebSocket. */
import * as Layer from "effect/Layer"
import * as NetAddress from "effect/net/NetAddress"
import { WebSocketConstructor } from "effect/socket/Socket"
import { WebSocket } from "ws"

export const tcpAddress = (hostname: string, port: number) => NetAddress.inetAddressFromIpStringUnsafe(hostname, port)

export { transportError } from "../src/httpError.js"

/** Effect 4's own Layer needs a global `WebSocket`, which Node 20 lacks. */
export const webSockets = Layer.succeed(WebSocketConstructor, (url, protocols) => new WebSocket(url, protocols))

/** The undici that Effect 4 uses does not load on Node 20. */
export const hasUndici = Number.parseInt(process.versions.node) >= 22
