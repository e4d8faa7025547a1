/**
 * Waiting for a lock between processes, whose holder may have died. The holder keeps changing its pulse, and a waiter
 * takes over after seeing no change for ten seconds. No two clocks are compared, so they need not agree.
 *
 * Each store has its own lock, and all wait in this way. The lock is a file that only one process can create, a row
 * that one statement takes, or two keys of a `KeyValueStore` that make Lamport's splitter.
 */
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"

/** A pulse that has stood still, and for how many times ten seconds. */
export interface Dead {
  readonly pulse: string | undefined
  readonly round: number
}

export interface Lock<E> {
  /** Takes the lock if it is free, or if its pulse is still the dead one. */
  readonly take: (dead: Dead | undefined) => Effect.Effect<boolean, E, Scope>
  /** Text that changes whenever the lock is touched or changes hands. */
  readonly pulse: Effect.Effect<string | undefined, E>
  readonly touch: Effect.Effect<unknown, E>
}

const touchMillis = 2000
const expiryMillis = 10_000
const patienceMillis = 120_000

/** Most locks are held for a moment, so a waiter looks often at first. */
const pauseAfter = (waited: number): number => Math.min(Math.max(Math.round(waited / 4), 10), 1000)

/** Takes the lock, and keeps it alive until the scope closes. Gives `false` if live processes kept it for two minutes. */
export const hold = <E>({ pulse, take, touch }: Lock<E>): Effect.Effect<boolean, E, Scope> =>
  Effect.gen(function* () {
    let watched: { readonly pulse: string | undefined; readonly since: number } | undefined
    // Time is the sum of the pauses, so a machine that wakes from sleep does not take a live lock for a dead one.
    for (let waited = 0; waited < patienceMillis; waited += pauseAfter(waited)) {
      const round = Math.floor((waited - (watched?.since ?? 0)) / expiryMillis)
      if (yield* take(round > 0 ? { pulse: watched?.pulse, round } : undefined)) {
        const touches = Effect.forever(Effect.delay(Effect.ignore(touch), touchMillis))
        return yield* Effect.as(Effect.forkScoped(Effect.interruptible(touches)), true)
      }
      const seen = yield* pulse
      if (watched === undefined || watched.pulse !== seen) watched = { pulse: seen, since: waited }
      yield* Effect.sleep(pauseAfter(waited))
    }
    return false
  })
