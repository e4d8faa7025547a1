/** Reads response bodies, never holding more of one than a limit allows. */
import * as Effect from "#effect/Effect"
import type * as Fiber from "#effect/Fiber"
import type { HttpClientError } from "#effect/http/HttpClientError"
import type { HttpClientResponse } from "#effect/http/HttpClientResponse"
import * as Stream from "#effect/Stream"
import { callback, interruptUnsafe } from "#major/fiber"
import { bodyError, isEmptyBody } from "#major/httpError"
import { parseExact } from "#base/exactJson"
import { within } from "#base/grace"
import { isObject, type JsonObject, parseJson } from "#base/json"
import * as Bytes from "#jsonrpc/framing/bytes"
import { type Listener, sourceOf } from "./native.js"

/** A response, with its headers read once: the platform's getter copies them each time. */
export interface Response {
  readonly status: number
  readonly headers: Readonly<Record<string, string | undefined>>
  readonly source: HttpClientResponse
}

export const wrap = (source: HttpClientResponse): Response => ({
  status: source.status,
  headers: source.headers,
  source
})

export const isOk = ({ status }: Pick<Response, "status">): boolean => status >= 200 && status < 300

export const isEventStream = ({ headers }: Response): boolean =>
  /^\s*text\/event-stream/i.test(headers["content-type"] ?? "")

const viaStream = ({ source }: Response, take: Listener["take"]): Effect.Effect<void, HttpClientError> =>
  Effect.catchIf(
    Stream.runForEachWhile(source.stream, (bytes) => Effect.succeed(take(bytes))),
    isEmptyBody,
    () => Effect.void
  )

/** The closure also keeps the response alive: the platform aborts the request of one that is collected. */
const viaSource = ({ headers, source }: Response, listener: Listener): (() => void) | undefined =>
  sourceOf(source, headers["content-encoding"] === "gzip")?.(listener, (cause) =>
    listener.onEnd(bodyError(source, cause))
  )

/** Starts to read a body that may outlast its caller, and returns the way to close it. */
export const open = (
  response: Response,
  listener: Listener,
  fork: (effect: Effect.Effect<void>) => Fiber.Fiber<void>
): (() => void) => {
  const close = viaSource(response, listener)
  if (close !== undefined) return close
  const { onEnd, take } = listener
  const fiber = fork(Effect.match(viaStream(response, take), { onSuccess: () => onEnd(), onFailure: onEnd }))
  return () => interruptUnsafe(fiber)
}

/** Reads a body to its end. Interruption closes it. */
export const pump = (response: Response, take: Listener["take"]): Effect.Effect<void, HttpClientError> =>
  callback((resume) => {
    const close = viaSource(response, { take, onEnd: (error) => resume(error ? Effect.fail(error) : Effect.void) })
    return close === undefined ? resume(viaStream(response, take)) : Effect.sync(close)
  })

/** The latest piece is kept apart, so that a body of one piece is decoded where it lies. */
class Collected {
  private readonly earlier = new Bytes.Pending()
  private latest = Bytes.empty

  constructor(private readonly limit: number) {}

  readonly take: Listener["take"] = (bytes) => {
    this.earlier.add(this.latest)
    this.latest = bytes
    return this.fits()
  }

  fits(): boolean {
    return this.earlier.size + this.latest.length <= this.limit
  }

  text(): string {
    return this.earlier.finish(this.latest)
  }
}

/** The whole body, or undefined if it is over the limit. */
export const text = (response: Response, limit: number): Effect.Effect<string | undefined, HttpClientError> =>
  Effect.suspend(() => {
    const body = new Collected(limit)
    return Effect.map(pump(response, body.take), () => (body.fits() ? body.text() : undefined))
  })

const previewBytes = 256 * 1024
const previewGrace = "2 seconds"

/** A body can be read once, and a refusal is looked at by several. */
const previews = new WeakMap<HttpClientResponse, string>()

export const wasPreviewed = ({ source }: Response): boolean => previews.has(source)

/** The start of a body that is no reply, as far as it comes promptly. */
export const preview = (response: Response): Effect.Effect<string> =>
  Effect.suspend(() => {
    const known = previews.get(response.source)
    if (known !== undefined) return Effect.succeed(known)
    const body = new Collected(previewBytes)
    previews.set(response.source, "")
    return Effect.map(within(Effect.ignore(pump(response, body.take)), previewGrace), () => {
      const start = body.text()
      previews.set(response.source, start)
      return start
    })
  })

/** The JSON object in a body, if it holds one. */
export const parseObject = (body: string): JsonObject | undefined => {
  const value = parseJson(body, undefined, parseExact)
  return isObject(value) ? value : undefined
}
