/** The errors of an `HttpClient`. */
import { DecodeError, HttpClientError, TransportError } from "effect/http/HttpClientError"
import type { HttpClientRequest } from "effect/http/HttpClientRequest"
import type { HttpClientResponse } from "effect/http/HttpClientResponse"

export const transportError = (request: HttpClientRequest, cause: unknown): HttpClientError =>
  new HttpClientError({ reason: new TransportError({ request, cause }) })

export const bodyError = (response: HttpClientResponse, cause: unknown): HttpClientError =>
  new HttpClientError({ reason: new DecodeError({ request: response.request, response, cause }) })

export const isEmptyBody = (error: HttpClientError): boolean => error.reason._tag === "EmptyBodyError"

/** The response that a client with `filterStatusOk` has turned into this error. */
export const filteredResponse = ({ reason }: HttpClientError): HttpClientResponse | undefined =>
  reason._tag === "StatusCodeError" ? reason.response : undefined

export const detailsOf = ({
  reason
}: HttpClientError): {
  readonly reason: string
  readonly description?: string | undefined
  readonly cause?: unknown
} => ({
  reason: reason._tag,
  description: reason.description,
  cause: reason.cause
})
