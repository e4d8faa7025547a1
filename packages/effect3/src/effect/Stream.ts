import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import * as Stream from "effect/Stream"

export { toStream as fromQueue } from "effect/Mailbox"
export {
  catchAll as catch,
  changes,
  changesWith,
  concat,
  drain,
  drop,
  empty,
  fail,
  filter,
  flatMap,
  fromEffect,
  fromIterable,
  fromPubSub,
  interruptWhen,
  make,
  map,
  mapEffect,
  merge,
  repeatEffect as fromEffectRepeat,
  runDrain,
  runForEach,
  runForEachWhile,
  runHead,
  type Stream,
  suspend,
  takeUntil,
  takeWhile,
  tap,
  toReadableStream,
  unwrapScoped as unwrap
} from "effect/Stream"

export const paginate = <S, A, E, R>(
  first: S,
  f: (state: S) => Effect.Effect<readonly [ReadonlyArray<A>, Option.Option<S>], E, R>
): Stream.Stream<A, E, R> =>
  Stream.paginateChunkEffect(first, (state) =>
    Effect.map(f(state), ([items, next]) => [Chunk.fromIterable(items), next] as const)
  )

export const runFoldEffect =
  <S, A, E2, R2>(initial: () => S, f: (state: S, item: A) => Effect.Effect<S, E2, R2>) =>
  <E, R>(self: Stream.Stream<A, E, R>): Effect.Effect<S, E | E2, R | R2> =>
    Effect.suspend(() => Stream.runFoldEffect(self, initial(), f))
