/** Reads response bodies, never holding more of one than a limit allows. */
import * as Effect from "#effect/Effect"
import type * as Fiber from "#effect/Fiber"
import type { HttpClientError } from "#effect/http/HttpClientError"
import type { HttpClientResponse } from "#effect/http/HttpClientResponse"
import * as Stream from "#effect/Stream"
import { callback, interruptUnsafe } from "#major/fiber"
import { bodyError, isEmptyBody } from "#major/httpError"
import { within } from "#base/grace"
import * as Bytes from "#jsonrpc/framing/bytes"
import { sourceOf } from "./native.js"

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

export const isOk = ({ status }: Response): boolean => status >= 200 && status < 300

export const isEventStream = ({ headers }: Response): boolean =>
  /^\s*text\/event-stream/i.test(headers["content-type"] ?? "")

export interface Listener {
  /** Takes each piece of the body. Returning false closes it, which then counts as its end. */
  readonly take: (bytes: Uint8Array) => boolean
  /** Called at the end of the body, with the error if it broke off. Only the first call counts. */
  readonly onEnd: (error?: HttpClientError) => void
}

const viaStream = ({ source }: Response, take: Listener["take"]): Effect.Effect<void, HttpClientError> =>
  Effect.catchIf(
    Stream.runForEachWhile(source.stream, (bytes) => Effect.succeed(take(bytes))),
    isEmptyBody,
    () => Effect.void
  )

const viaSource = ({ source: response }: Response, { onEnd, take }: Listener): (() => void) | undefined =>
  sourceOf(response)?.({
    take,
    onEnd: () => onEnd(),
    // This also keeps the response alive: the platform aborts the request of one that is collected.
    onError: (cause) => onEnd(bodyError(response, cause))
  })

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

/** Joins the pieces of a body. Most bodies come in one, which is decoded where it lies. */
const collector = () => {
  let earlier: Bytes.Pending | undefined
  let last: Uint8Array | undefined
  let size = 0
  return {
    /** Returns the size so far. */
    add: (bytes: Uint8Array): number => {
      if (last !== undefined) (earlier ??= new Bytes.Pending()).add(last)
      last = bytes
      return (size += bytes.length)
    },
    size: (): number => size,
    text: (): string => (last === undefined ? "" : earlier === undefined ? Bytes.decode(last) : earlier.finish(last))
  }
}

/** The whole body, or undefined if it is over the limit. */
export const text = (response: Response, limit: number): Effect.Effect<string | undefined, HttpClientError> =>
  Effect.suspend(() => {
    const body = collector()
    return Effect.map(
      pump(response, (bytes) => body.add(bytes) <= limit),
      () => (body.size() > limit ? undefined : body.text())
    )
  })

const previewBytes = 256 * 1024
const previewGrace = "2 seconds"

/** The start of a body that is no reply, as far as it comes promptly. */
export const preview = (response: Response): Effect.Effect<string> =>
  Effect.suspend(() => {
    const body = collector()
    const read = Effect.ignore(pump(response, (bytes) => body.add(bytes) <= previewBytes))
    return Effect.map(within(read, previewGrace), body.text)
  })
