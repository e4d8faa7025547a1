/** One request and its redirects over the platform's `HttpClient`. The transport and OAuth both send through this. */
import * as Effect from "#effect/Effect"
import type { HttpBody } from "#effect/http/HttpBody"
import { HttpClient } from "#effect/http/HttpClient"
import type { HttpClientError } from "#effect/http/HttpClientError"
import * as HttpClientRequest from "#effect/http/HttpClientRequest"
import type { HttpClientResponse } from "#effect/http/HttpClientResponse"
import { withoutRedirectsOrSpans } from "#major/httpClient"
import { filteredResponse } from "#major/httpError"

export type Method = "GET" | "POST" | "DELETE"

/** Sends one request. Any status is a success. */
export type Send = (
  method: Method,
  url: URL,
  headers: Readonly<Record<string, string>>,
  body: HttpBody | undefined
) => Effect.Effect<HttpClientResponse, HttpClientError>

export const sender: Effect.Effect<Send, never, HttpClient> = Effect.map(HttpClient, (given) => {
  const client = withoutRedirectsOrSpans(given)
  return (method, url, headers, body) =>
    Effect.catch(client.execute(HttpClientRequest.make(method)(url.href, { headers, body })), (error) => {
      // A client with `filterStatusOk` turns a refusal into an error.
      const refusal = filteredResponse(error)
      return refusal ? Effect.succeed(refusal) : Effect.fail(error)
    })
})

/** Sends to a URL, and again to each that `redirect` finds in the response, five times at most. Gives the last response. */
export const follow = <A, E>(
  url: URL,
  send: (url: URL) => Effect.Effect<A, E>,
  redirect: (from: URL, response: A) => Effect.Effect<URL, E> | undefined,
  left = 5
): Effect.Effect<A, E> =>
  Effect.flatMap(send(url), (response) => {
    const next = left > 0 ? redirect(url, response) : undefined
    return next ? Effect.flatMap(next, (to) => follow(to, send, redirect, left - 1)) : Effect.succeed(response)
  })
