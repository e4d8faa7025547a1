/**
 * Tells watchers that something changed. Each holds at most one notice, so a slow one costs and delays nothing.
 *
 * It is not Effect's `PubSub`. Changes are announced from plain code, where Effect 3's `PubSub.sliding` does not slide,
 * and a stream takes a last look as it ends.
 */
import * as Effect from "#effect/Effect"
import type { Equivalence } from "#effect/Equivalence"
import * as Stream from "#effect/Stream"
import * as Latch from "#major/latch"

export interface Changes {
  readonly notify: () => void
  /** Ends every stream, after a last look. */
  readonly end: () => void
  /** What `read` gives now, and whenever that changes. */
  readonly watch: <A>(read: () => A, isSame: Equivalence<A>) => Stream.Stream<A>
}

export const make = (): Changes => {
  const watchers = new Set<Latch.Latch>()
  let ended = false
  const notify = () => watchers.forEach((latch) => Latch.openUnsafe(latch))
  const subscribe = Effect.acquireRelease(
    Effect.tap(Latch.make(true), (latch) => Effect.sync(() => watchers.add(latch))),
    (latch) => Effect.sync(() => watchers.delete(latch))
  )
  return {
    notify,
    end: () => {
      ended = true
      notify()
    },
    watch: (read, isSame) => {
      const look = (latch: Latch.Latch) =>
        Effect.map(Effect.andThen(latch.await, latch.close), () => ({ value: read(), ended }))
      return Stream.unwrap(Effect.map(subscribe, (latch) => Stream.fromEffectRepeat(look(latch)))).pipe(
        Stream.takeUntil((seen) => seen.ended),
        Stream.map((seen) => seen.value),
        Stream.changesWith(isSame)
      )
    }
  }
}
