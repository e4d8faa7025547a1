/** Looks at fibers without waiting for them. */
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import { Supervisor } from "effect/Supervisor"

export const interruptLater = <A, E>(fiber: Fiber.Fiber<A, E>) => Effect.sync(() => fiber.interruptUnsafe())

/** How a fiber ended, or `undefined` while it runs. */
export const exitOf = <A, E>(fiber: Fiber.Fiber<A, E>) => fiber.pollUnsafe()

/** Runs an Effect, which can ask how many of the fibers that it started are alive. */
export const countingFibers = <A, E, R>(use: (alive: Effect.Effect<number>) => Effect.Effect<A, E, R>) =>
  Effect.suspend(() => {
    const fibers = new Set<unknown>()
    return Effect.provideService(use(Effect.sync(() => fibers.size)), Supervisor, {
      onStart: (fiber) => fibers.add(fiber),
      onEnd: (fiber) => fibers.delete(fiber),
      onBlock: () => {},
      onUnblock: () => {}
    })
  })
