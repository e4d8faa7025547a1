/** Addresses and failures, for the fakes of HTTP clients and servers. */
import { RequestError } from "@effect/platform/HttpClientError"
import type { HttpClientRequest } from "@effect/platform/HttpClientRequest"

export const tcpAddress = (hostname: string, port: number) => ({ _tag: "TcpAddress", hostname, port }) as const

export const transportError = (request: HttpClientRequest, cause: unknown) =>
  new RequestError({ request, reason: "Transport", cause })
