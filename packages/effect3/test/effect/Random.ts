import * as Effect from "effect/Effect"
import * as Random from "effect/Random"

export * from "effect/Random"

export const withSeed = (seed: string | number) => Effect.withRandom(Random.make(seed))
