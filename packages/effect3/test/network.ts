/** Addresses, failures and clients, for tests over HTTP and WebSocket. */

export const tcpAddress = (hostname: string, port: number) => ({ _tag: "TcpAddress", hostname, port }) as const

export { transportError } from "../src/httpError.js"

export { layerWebSocketConstructor as webSockets } from "@effect/platform-node/NodeSocket"

export const hasUndici = true
