/** Streams and Sinks at the level of their chunks, for the hot path. */
import * as Channel from "effect/Channel"
import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Scope } from "effect/Scope"
import * as Sink from "effect/Sink"
import * as Stream from "effect/Stream"

/** Runs a stream to its end, with one Channel step for each chunk and a plain loop inside it. */
export const drain = <A, E, R>(stream: Stream.Stream<A, E, R>, f: (item: A) => void): Effect.Effect<void, E, R> => {
  const reader: Channel.Channel<never, Chunk.Chunk<A>, E, E, void, unknown> = Channel.readWithCause({
    onInput: (chunk: Chunk.Chunk<A>) => {
      for (const item of Chunk.toReadonlyArray(chunk)) f(item)
      return reader
    },
    onFailure: Channel.failCause,
    onDone: () => Channel.void
  })
  return Channel.run(Channel.pipeTo(Stream.toChannel(stream), reader))
}

/** Gives each batch to a Sink as one chunk, until one is empty. `Stream.run` would put another Channel between. */
export const feed = <A, R>(
  next: Effect.Effect<ReadonlyArray<A>>,
  sink: Sink.Sink<unknown, A, unknown, unknown, R>
): Effect.Effect<unknown, unknown, R> => {
  const chunks: Channel.Channel<Chunk.Chunk<A>> = Channel.flatMap(Channel.fromEffect(next), (items) =>
    items.length === 0 ? Channel.void : Channel.flatMap(Channel.write(Chunk.unsafeFromArray(items)), () => chunks)
  )
  return Channel.runDrain(Channel.pipeTo(chunks, Sink.toChannel(sink)))
}

/** A stream of batches, which ends at the first that is empty. */
export const fromBatches = <A, E>(next: Effect.Effect<ReadonlyArray<A>, E>): Stream.Stream<A, E> =>
  Stream.repeatEffectChunkOption(
    Effect.flatMap(Effect.mapError(next, Option.some), (items) =>
      items.length === 0 ? Effect.fail(Option.none()) : Effect.succeed(Chunk.unsafeFromArray(items))
    )
  )

/** The reverse of `fromBatches`. */
export const toBatches = <A, E>(
  stream: Stream.Stream<A, E>
): Effect.Effect<Effect.Effect<ReadonlyArray<A>, E>, never, Scope> =>
  Effect.map(Stream.toPull(stream), (pull) => {
    const next: Effect.Effect<ReadonlyArray<A>, E> = Effect.matchEffect(pull, {
      onFailure: Option.match({ onNone: () => Effect.succeed([]), onSome: Effect.fail }),
      onSuccess: (chunk) => (Chunk.isEmpty(chunk) ? next : Effect.succeed(Chunk.toReadonlyArray(chunk)))
    })
    return next
  })
