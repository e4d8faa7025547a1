import * as Effect from "effect/Effect"

export const nextBetween = (min: number, max: number): Effect.Effect<number> =>
  Effect.randomWith((random) => random.nextRange(min, max))
