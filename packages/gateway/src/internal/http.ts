/** The gateway as a route of Effect's HTTP server: who may ask, how much, and whether the headers fit the message. */
import * as Effect from "#effect/Effect"
import { HttpServerRequest } from "#effect/http/HttpServerRequest"
import * as HttpServerResponse from "#effect/http/HttpServerResponse"
import type { Redacted } from "#effect/Redacted"
import * as Stream from "#effect/Stream"
import { drain } from "#major/stream"
import { concatUint8Arrays, uint8ArrayToString } from "uint8array-extras"
import { sha256Of } from "#base/digest"
import { reveal } from "#base/secrets"
import { parseUrl } from "#base/url"
import { type HttpResponse, type McpEndpoint, refusal } from "#server/streamable"
import { type Definition, mismatchOf } from "./routing.js"

/** Who may use a gateway over HTTP. */
export interface HttpOptions {
  /** What each request must bear in `Authorization: Bearer`. With `false`, whoever reaches the route may use it. */
  readonly token: Redacted<string> | false
  /** The names, without a port, that a request's `Host` may have. Defaults to those of loopback. */
  readonly hosts?: ReadonlyArray<string> | undefined
  /** The origins of the web pages that may ask. By default, only a page at the request's own host may. */
  readonly origins?: ReadonlyArray<string> | undefined
  /** How many sessions of clients before 2026-07-28 are kept. Defaults to 100. */
  readonly maxSessions?: number | undefined
  /** The size of the largest request. Defaults to 8 MiB. */
  readonly maxBodyBytes?: number | undefined
}

/** @inline */
export type App = Effect.Effect<HttpServerResponse.HttpServerResponse, never, HttpServerRequest>

const loopback = ["localhost", "127.0.0.1", "[::1]"]

const responseOf = ({ body, headers, status }: HttpResponse): HttpServerResponse.HttpServerResponse => {
  const options = { status, headers, contentType: headers["content-type"] }
  if (body === undefined) return HttpServerResponse.empty({ status, headers })
  return typeof body === "string"
    ? HttpServerResponse.text(body, options)
    : HttpServerResponse.stream(Stream.fromReadableStream({ evaluate: () => body, onError: (error) => error }), options)
}

export const make = (
  endpoint: McpEndpoint<never>,
  definitionOf: Definition,
  { hosts = loopback, maxBodyBytes = 8 * 1024 * 1024, origins = [], token }: HttpOptions
): App => {
  // Digests are compared, so the time that it takes says nothing of the token.
  const expected = token && sha256Of(reveal(token))
  const tooLarge = refusal(413, `The body is over ${maxBodyBytes} bytes`)

  const objectionTo = ({
    headers,
    method
  }: {
    readonly method: string
    readonly headers: Readonly<Record<string, string | undefined>>
  }) => {
    const { authorization = "", host = "", origin } = headers
    const own = parseUrl(`http://${host}`)
    if (!own || !hosts.includes(own.hostname)) return refusal(403, "The Host is not one of this server's")
    if (origin !== undefined && !origins.includes(origin) && parseUrl(origin)?.host !== own.host)
      return refusal(403, "Pages of this Origin may not ask")
    const given = /^Bearer +(\S.*)$/i.exec(authorization)?.[1]
    if (expected && (given === undefined || sha256Of(given) !== expected))
      return refusal(401, "It needs the gateway's token, as Authorization: Bearer", { "www-authenticate": "Bearer" })
    if (method === "POST" && !/^application\/json\b/i.test(headers["content-type"] ?? ""))
      return refusal(415, "The body must be application/json")
    return Number(headers["content-length"]) > maxBodyBytes ? tooLarge : undefined
  }

  /** To stop reading may cut the connection, so a body that is only somewhat too large is read on, and gets its answer. */
  const bodyOf = (stream: Stream.Stream<Uint8Array, unknown>): Effect.Effect<string, HttpResponse> =>
    Effect.suspend(() => {
      const chunks: Array<Uint8Array> = []
      let size = 0
      return drain(
        Stream.takeWhile(stream, ({ length }) => (size += length) <= 4 * maxBodyBytes),
        (chunk) => size <= maxBodyBytes && chunks.push(chunk)
      ).pipe(
        Effect.matchEffect({
          onFailure: () => Effect.fail(refusal(400, "The body was cut short")),
          onSuccess: () =>
            size > maxBodyBytes ? Effect.fail(tooLarge) : Effect.succeed(uint8ArrayToString(concatUint8Arrays(chunks)))
        })
      )
    })

  return Effect.gen(function* () {
    const request = yield* HttpServerRequest
    const objection = objectionTo(request)
    if (objection) return objection
    const { headers, method } = request
    const body = method === "POST" ? yield* bodyOf(request.stream) : ""
    const asked = { method, headers, body }
    return (yield* mismatchOf(asked, definitionOf)) ?? (yield* endpoint(asked, undefined))
  }).pipe(Effect.match({ onFailure: responseOf, onSuccess: responseOf }))
}
