/** Clocks that a test makes or looks into. */
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import type { Duration } from "effect/Duration"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/testing/TestClock"

interface Parts {
  readonly now?: () => number
  readonly sleep?: (duration: Duration) => Effect.Effect<void>
}

export const realClock = Context.get(Context.empty(), Clock.Clock)

/** The times at which the sleeps on the `TestClock` end. */
export const pendingSleeps = TestClock.testClockWith((clock) =>
  Effect.succeed(clock.stateUnsafe().sleeps.map(([time]) => time))
)

/** Runs an Effect on the real clock, with some of its parts replaced. */
export const withClock = ({ now = Date.now, sleep = (duration) => realClock.sleep(duration) }: Parts) => {
  const nanos = () => BigInt(now()) * 1_000_000n
  return Effect.provideService(Clock.Clock, {
    currentTimeMillisUnsafe: now,
    currentTimeMillis: Effect.sync(now),
    currentTimeNanosUnsafe: nanos,
    currentTimeNanos: Effect.sync(nanos),
    monotonicTimeNanosUnsafe: nanos,
    monotonicTimeNanos: Effect.sync(nanos),
    sleep
  })
}
