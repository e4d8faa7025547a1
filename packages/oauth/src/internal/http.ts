/**
 * All the HTTP of a login. Each exchange is bounded in time and size, makes no span, and follows a redirect only after
 * checking it.
 */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as HttpClient from "#effect/http/HttpClient"
import * as HttpClientRequest from "#effect/http/HttpClientRequest"
import type * as HttpClientResponse from "#effect/http/HttpClientResponse"
import * as Redacted from "#effect/Redacted"
import * as Result from "#effect/Result"
import * as Stream from "#effect/Stream"
import { detailsOf, filteredResponse, isEmptyBody } from "#major/httpError"
import { isObject, type JsonObject } from "#base/json"
import { excerpt, mask } from "#base/text"
import { isWithin, parseUrl } from "#http/address"
import { restrain } from "#http/platform"
import type { Options, Secret } from "../OAuth.js"
import { type Guard, makeGuard } from "./address.js"
import { describe, Failure, shown } from "./Failure.js"

export interface Request {
  readonly url: URL
  readonly headers: Readonly<Record<string, string>>
  /** With a body, the request is a POST. */
  readonly body?: string | undefined
}

export interface Reply {
  /** Where the reply came from, after redirects. */
  readonly url: URL
  readonly status: number
  readonly headers: Readonly<Record<string, string | undefined>>
  readonly text: string
  /** The body if it is a JSON object, less the members that are `null` or empty text. */
  readonly json: JsonObject | undefined
}

export interface Wire {
  readonly send: (request: Request) => Effect.Effect<Reply, Failure>
  readonly guard: Guard
  /** Gives the text of a secret, and from now on masks it. */
  readonly reveal: (secret: Secret) => string
  readonly secrets: () => Iterable<string>
  /** The start of a text from a server, fit for an error. */
  readonly quote: (text: string) => string
}

const maxBodyBytes = 1024 * 1024
const maxRedirects = 5
const maxSecrets = 64

export const isOk = (reply: Reply): boolean => reply.status >= 200 && reply.status < 300

export const isTransient = (reply: Reply): boolean =>
  reply.status >= 500 || reply.status === 429 || reply.status === 408

const parseObject = (text: string): JsonObject | undefined => {
  const value = Result.getOrUndefined(Result.try((): unknown => JSON.parse(text)))
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).filter(([, member]) => member !== null && member !== ""))
    : undefined
}

const readText = (url: URL, response: HttpClientResponse.HttpClientResponse) =>
  Effect.suspend(() => {
    const decoder = new TextDecoder()
    let size = 0
    return response.stream.pipe(
      Stream.catch((error) => (isEmptyBody(error) ? Stream.empty : Stream.fail(error))),
      Stream.runFoldEffect(
        () => "",
        (text, bytes) =>
          (size += bytes.length) > maxBodyBytes
            ? Effect.fail(new Failure({ reason: `${shown(url)} sent a body of over ${maxBodyBytes} bytes` }))
            : Effect.succeed(text + decoder.decode(bytes, { stream: true }))
      )
    )
  })

const sendOnce = (client: HttpClient.HttpClient, { body, headers, url }: Request): Effect.Effect<Reply, Failure> =>
  Effect.gen(function* () {
    const request =
      body === undefined
        ? HttpClientRequest.get(url, { headers })
        : HttpClientRequest.bodyText(HttpClientRequest.post(url, { headers }), body, headers["content-type"])
    // A client that filters by status reports the response as an error.
    const response = yield* Effect.catch(client.execute(request), (error) => {
      const refusal = filteredResponse(error)
      return refusal ? Effect.succeed(refusal) : Effect.fail(error)
    })
    // However the reading ends, the platform releases the request.
    const text = yield* readText(url, response)
    return { url, status: response.status, headers: response.headers, text, json: parseObject(text) }
  }).pipe(
    Effect.mapError((error) =>
      error._tag === "Failure"
        ? error
        : new Failure({
            reason: `could not reach ${shown(url)}: ${describe(detailsOf(error).cause ?? detailsOf(error).reason)}`,
            transient: true
          })
    )
  )

/** A body holds secrets, so it is sent again only within the origin, and only where the status keeps the method. */
const redirected = (guard: Guard, request: Request, status: number, location: string): Result.Result<URL, Failure> => {
  const next = parseUrl(location, request.url)
  if (next && isWithin(next, request.url) && (request.body === undefined || status >= 307)) return Result.succeed(next)
  if (request.body === undefined) return guard("a redirect", next?.href ?? location, request.url)
  const reason = `${shown(request.url)} redirected a POST with status ${status}, which is not followed`
  return Result.fail(new Failure({ reason }))
}

export const makeWire = (
  options: Pick<Options, "allowPrivateAddresses" | "timeout">
): Effect.Effect<Wire, never, HttpClient.HttpClient> =>
  Effect.map(HttpClient.HttpClient, (given) => {
    const client = restrain(given)
    const guard = makeGuard(options.allowPrivateAddresses ?? false)
    const duration = Duration.fromInputUnsafe(options.timeout ?? "30 seconds")
    const secrets = new Set<string>()

    const follow = (request: Request, hops: number): Effect.Effect<Reply, Failure> =>
      Effect.flatMap(sendOnce(client, request), (reply) => {
        const location = reply.headers["location"]
        if (location === undefined || reply.status < 300 || reply.status > 308) return Effect.succeed(reply)
        if (hops === maxRedirects) return new Failure({ reason: `${shown(request.url)} redirects without end` })
        return Effect.flatMap(Effect.fromResult(redirected(guard, request, reply.status, location)), (url) =>
          follow({ ...request, url }, hops + 1)
        )
      })

    return {
      guard,
      send: (request) =>
        Effect.timeoutOrElse(Effect.interruptible(follow(request, 0)), {
          duration,
          orElse: () =>
            new Failure({
              reason: `${shown(request.url)} gave no answer within ${Duration.format(duration)}`,
              transient: true
            })
        }),
      reveal: (secret) => {
        const text = typeof secret === "string" ? secret : Redacted.value(secret)
        secrets.delete(text)
        secrets.add(text)
        if (secrets.size > maxSecrets) secrets.delete([...secrets][0] ?? "")
        return text
      },
      secrets: () => secrets,
      quote: (text) => excerpt(mask(text, secrets), 300)
    }
  })

/** The failure that an endpoint's refusal stands for. `hint` says what to try, given the OAuth error code. */
export const refusal = (
  wire: Wire,
  what: string,
  reply: Reply,
  hint: (code: string | undefined) => string | undefined
): Failure => {
  const { error, error_description: description } = reply.json ?? {}
  const code = typeof error === "string" ? error : undefined
  const said =
    code === undefined ? reply.text.trim() : typeof description === "string" ? `${code}: ${description}` : code
  const transient = isTransient(reply) || code === "temporarily_unavailable"
  const reason = `${shown(reply.url)} refused ${what} with HTTP ${reply.status}${said && ` (${wire.quote(said)})`}`
  return new Failure({
    reason: [reason, transient ? "Try again later" : hint(code)].filter(Boolean).join(". "),
    code,
    transient
  })
}
