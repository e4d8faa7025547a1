/** `Latch`, where a waiter never runs inside the call that opens it. */
import type { Latch } from "effect/Effect"

export { type Latch, makeLatch as make, unsafeMakeLatch as makeUnsafe } from "effect/Effect"

export const openUnsafe = (latch: Latch): void => latch.unsafeOpen()

export const closeUnsafe = (latch: Latch): void => latch.unsafeClose()
