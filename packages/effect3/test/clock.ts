/** Clocks that a test makes or looks into. */
import * as Clock from "effect/Clock"
import type { Duration } from "effect/Duration"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/TestClock"

interface Parts {
  readonly now?: () => number
  readonly sleep?: (duration: Duration) => Effect.Effect<void>
}

export const realClock = Clock.make()

/** The times at which the sleeps on the `TestClock` end. */
export const pendingSleeps = Effect.map(TestClock.sleeps(), (times) => [...times])

/** Runs an Effect on the real clock, with some of its parts replaced. */
export const withClock = ({ now = Date.now, sleep = (duration) => realClock.sleep(duration) }: Parts) =>
  Effect.withClock(
    Object.assign(Clock.make(), {
      unsafeCurrentTimeMillis: now,
      unsafeCurrentTimeNanos: () => BigInt(now()) * 1_000_000n,
      sleep
    })
  )
