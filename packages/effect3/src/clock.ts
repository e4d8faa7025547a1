/** Reading a clock from plain code, and reaching the real one. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"

export const currentMillis = (clock: Clock.Clock): number => clock.unsafeCurrentTimeMillis()

export const monotonicNanos = (clock: Clock.Clock): bigint => clock.unsafeCurrentTimeNanos()

export const onRealClock: <A, E, R>(self: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R> = Effect.withClock(
  Clock.make()
)
