/** Looks at fibers without waiting for them. */
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as Supervisor from "effect/Supervisor"

export { interruptFork as interruptLater } from "effect/Fiber"

/** How a fiber ended, or `undefined` while it runs. */
export const exitOf = <A, E>(fiber: Fiber.RuntimeFiber<A, E>) => fiber.unsafePoll() ?? undefined

/** Runs an Effect, which can ask how many of the fibers that it started are alive. */
export const countingFibers = <A, E, R>(use: (alive: Effect.Effect<number>) => Effect.Effect<A, E, R>) =>
  Effect.flatMap(Supervisor.track, (fibers) =>
    Effect.supervised(use(Effect.map(fibers.value, (all) => all.length)), fibers)
  )
