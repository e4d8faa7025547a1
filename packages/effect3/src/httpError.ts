/** The errors of an `HttpClient`. */
import { type HttpClientError, RequestError, ResponseError } from "@effect/platform/HttpClientError"
import type { HttpClientRequest } from "@effect/platform/HttpClientRequest"
import type { HttpClientResponse } from "@effect/platform/HttpClientResponse"

export const transportError = (request: HttpClientRequest, cause: unknown): HttpClientError =>
  new RequestError({ request, reason: "Transport", cause })

export const bodyError = (response: HttpClientResponse, cause: unknown): HttpClientError =>
  new ResponseError({ request: response.request, response, reason: "Decode", cause })

export const isEmptyBody = (error: HttpClientError): boolean => error.reason === "EmptyBody"

/** The response that a client with `filterStatusOk` has turned into this error. */
export const filteredResponse = (error: HttpClientError): HttpClientResponse | undefined =>
  error._tag === "ResponseError" && error.reason === "StatusCode" ? error.response : undefined

export const detailsOf = (
  error: HttpClientError
): { readonly reason: string; readonly description?: string | undefined; readonly cause?: unknown } => error
