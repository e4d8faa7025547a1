/** Addresses, failures and clients, for tests over HTTP and WebSocket. */
import { RequestError } from "@effect/platform/HttpClientError"
import type { HttpClientRequest } from "@effect/platform/HttpClientRequest"

export const tcpAddress = (hostname: string, port: number) => ({ _tag: "TcpAddress", hostname, port }) as const

export const transportError = (request: HttpClientRequest, cause: unknown) =>
  new RequestError({ request, reason: "Transport", cause })

export { layerWebSocketConstructor as webSockets } from "@effect/platform-node/NodeSocket"

export const hasUndici = true
