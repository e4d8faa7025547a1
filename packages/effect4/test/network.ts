/** Addresses and failures, for the fakes of HTTP clients and servers. */
import { HttpClientError, TransportError } from "effect/http/HttpClientError"
import type { HttpClientRequest } from "effect/http/HttpClientRequest"
import * as NetAddress from "effect/net/NetAddress"

export const tcpAddress = (hostname: string, port: number) => NetAddress.inetAddressFromIpStringUnsafe(hostname, port)

export const transportError = (request: HttpClientRequest, cause: unknown) =>
  new HttpClientError({ reason: new TransportError({ request, cause }) })
