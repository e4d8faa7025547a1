import type * as Effect from "effect/Effect"

export { makeLatch as make, unsafeMakeLatch as makeUnsafe } from "effect/Effect"

export const openUnsafe = (latch: Effect.Latch) => latch.unsafeOpen()
