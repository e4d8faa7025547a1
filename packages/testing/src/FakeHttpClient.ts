/**
 * An `HttpClient` that reaches fake servers over Streamable HTTP, with no socket and no real time.
 *
 * ```ts
 * const notes = yield* FakeServer.make({ url: "https://notes.example/mcp", tools })
 * const mcp = yield* McpClient.makeHttp(notes.url).pipe(Effect.provide(FakeHttpClient.layer([notes])))
 * ```
 *
 * Left out: HTTP+SSE, resuming a stream, and checking the headers that mirror a message.
 */
import * as Effect from "#effect/Effect"
import type { HttpBody } from "#effect/http/HttpBody"
import * as HttpClient from "#effect/http/HttpClient"
import * as HttpClientResponse from "#effect/http/HttpClientResponse"
import * as Layer from "#effect/Layer"
import { transportError } from "#major/httpError"
import { Opaque } from "#base/opaque"
import { mark } from "#http/strangers"
import type { FakeServer } from "./FakeServer.js"
import { empty, networkError, type Route } from "./internal/http/route.js"

const textOf = (body: HttpBody): string => {
  const content = body._tag === "Raw" || body._tag === "Uint8Array" ? body.body : ""
  return content instanceof Uint8Array ? new TextDecoder().decode(content) : String(content)
}

const placeOf = (url: URL): string => url.origin + url.pathname

/**
 * Reaches each server at its `url`, and the authorization servers that protect them. Any other host is not found. It
 * throws if two of them share a URL.
 */
export const make = (servers: Iterable<FakeServer>): HttpClient.HttpClient => {
  const routes = new Map<string, Route>()
  for (const route of Array.from(servers, (server) => server[Opaque]).flat()) {
    const place = placeOf(route.url)
    if ((routes.get(place) ?? route) !== route) {
      throw new Error(`Two fake servers are at ${place}. Give each a \`url\` or an \`issuer\` of its own.`)
    }
    routes.set(place, route)
  }
  const origins = new Set(Array.from(routes.values(), ({ url }) => url.origin))
  const client = HttpClient.make((request, url) => {
    const { body, headers, method } = request
    const answer = origins.has(url.origin)
      ? (routes.get(placeOf(url))?.handle({ method, headers, body: textOf(body) }) ?? Effect.succeed(empty(404)))
      : Effect.fail(networkError("ENOTFOUND", `no fake server is at ${url.origin}`))
    return Effect.mapBoth(answer, {
      onSuccess: (response) => HttpClientResponse.fromWeb(request, response),
      onFailure: (cause) => transportError(request, cause)
    })
  })
  // It opens no socket, so an `untrusted` entry may use it.
  return mark(client, new Set())
}

/**
 * Provides `HttpClient` over these servers.
 *
 * - One authorization server can protect several servers, each with a `url` of its own, and a token works for only one
 *   of them. A code or refresh token works once, and a second use revokes every token of that login.
 * - A request that is refused for its token is not in `received`. `server.transport` never asks for a token.
 * - Over HTTP, one connection is a session up to 2025-11-25, and one POST on 2026-07-28.
 * - A reply is JSON, or a stream of events if the handler sends something first.
 */
export const layer = (servers: Iterable<FakeServer>): Layer.Layer<HttpClient.HttpClient> =>
  Layer.succeed(HttpClient.HttpClient, make(servers))
