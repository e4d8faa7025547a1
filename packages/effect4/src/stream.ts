/** Streams and Sinks at the level of their chunks, for the hot path. */
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Pull from "effect/Pull"
import type { Scope } from "effect/Scope"
import type * as Sink from "effect/Sink"
import * as Stream from "effect/Stream"
import { thenWake } from "./fiber.js"

/** Runs a stream to its end, with one step for each chunk and a plain loop inside it. */
export const drain = <A, E, R>(stream: Stream.Stream<A, E, R>, f: (item: A) => void): Effect.Effect<void, E, R> =>
  Stream.runForEachArray(stream, (items) => {
    thenWake(() => {
      for (const item of items) f(item)
    })
    return Effect.void
  })

/** Gives each batch to a Sink as one chunk, until one is empty. */
export const feed = <A, R>(
  next: Effect.Effect<ReadonlyArray<A>>,
  sink: Sink.Sink<unknown, A, unknown, unknown, R>
): Effect.Effect<unknown, unknown, R> => Stream.run(fromBatches(next), sink)

/** A stream of batches, which ends at the first that is empty. */
export const fromBatches = <A, E>(next: Effect.Effect<ReadonlyArray<A>, E>): Stream.Stream<A, E> =>
  Stream.fromPull(
    Effect.succeed(
      Effect.flatMap(next, (items) => (Arr.isReadonlyArrayNonEmpty(items) ? Effect.succeed(items) : Cause.done()))
    )
  )

/** The reverse of `fromBatches`. */
export const toBatches = <A, E>(
  stream: Stream.Stream<A, E>
): Effect.Effect<Effect.Effect<ReadonlyArray<A>, E>, never, Scope> =>
  // No stream here has `Done` among its own errors, which is all that the type takes away.
  Effect.map(
    Stream.toPull(stream),
    (pull) => Pull.catchDone(pull, () => Effect.succeed([])) as Effect.Effect<ReadonlyArray<A>, E>
  )
