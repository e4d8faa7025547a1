import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"

export * from "effect/Stream"

export const runCollect = <A, E, R>(stream: Stream.Stream<A, E, R>) =>
  Effect.map(Stream.runCollect(stream), (items) => [...items])
