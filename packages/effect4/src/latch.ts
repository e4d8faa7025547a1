/** `Latch`, where a waiter never runs inside the call that opens it. */
import * as Effect from "effect/Effect"
import { callback } from "./fiber.js"

export class Latch {
  private waiters: Array<(effect: Effect.Effect<void>) => void> = []

  constructor(private isOpen: boolean) {}

  readonly await: Effect.Effect<void> = callback((resume) => {
    if (this.isOpen) return resume(Effect.void)
    this.waiters.push(resume)
    return Effect.sync(() => void (this.waiters = this.waiters.filter((waiter) => waiter !== resume)))
  })

  readonly open: Effect.Effect<void> = Effect.sync(() => this.set(true))

  readonly close: Effect.Effect<void> = Effect.sync(() => this.set(false))

  set(isOpen: boolean): void {
    this.isOpen = isOpen
    if (isOpen && this.waiters.length > 0) for (const resume of this.waiters.splice(0)) resume(Effect.void)
  }
}

export const makeUnsafe = (isOpen = false): Latch => new Latch(isOpen)

export const make = (isOpen?: boolean): Effect.Effect<Latch> => Effect.sync(() => makeUnsafe(isOpen))

export const openUnsafe = (latch: Latch): void => latch.set(true)

export const closeUnsafe = (latch: Latch): void => latch.set(false)
