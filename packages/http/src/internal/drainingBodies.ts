/** Bodies that nobody waits on any more. Each gets a moment to reach its end, which keeps its socket reusable. */
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import * as Latch from "#major/latch"

export interface DrainingBodies {
  /** Takes the way to close a body. */
  readonly add: (close: () => void) => void
  /** Notes that the body has ended. */
  readonly remove: (close: () => void) => void
}

const grace = "1 second"

/** One timer serves them all, so that a call pays for none. Each body gets between one grace and two. */
export const make: Effect.Effect<DrainingBodies, never, Scope> = Effect.gen(function* () {
  const isBusy = yield* Latch.make()
  let fresh = new Set<() => void>()
  let due = new Set<() => void>()
  let isClosed = false

  const turn = Effect.sync(() => {
    for (const close of due) close()
    due = fresh
    fresh = new Set()
    if (due.size === 0) Latch.closeUnsafe(isBusy)
  })
  yield* Effect.addFinalizer(() => {
    isClosed = true
    return Effect.andThen(turn, turn)
  })
  yield* Effect.forkScoped(
    Effect.interruptible(Effect.forever(Effect.andThen(isBusy.await, Effect.delay(turn, grace))))
  )

  return {
    add: (close) => {
      if (isClosed) return close()
      fresh.add(close)
      Latch.openUnsafe(isBusy)
    },
    remove: (close) => {
      fresh.delete(close)
      due.delete(close)
    }
  }
})
