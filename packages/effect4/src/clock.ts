/** Reading a clock from plain code, and reaching the real one. */
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"

export const currentMillis = (clock: Clock.Clock): number => clock.currentTimeMillisUnsafe()

export const monotonicNanos = (clock: Clock.Clock): bigint => clock.monotonicTimeNanosUnsafe()

export const onRealClock = <A, E, R>(self: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.provideService(self, Clock.Clock, Context.get(Context.empty(), Clock.Clock))
