/** A fiber, from plain code. */
import { async, type Effect } from "effect/Effect"
import type { RuntimeFiber } from "effect/Fiber"
import * as FiberId from "effect/FiberId"

type Fiber = RuntimeFiber<unknown, unknown>

/** The fiber stops later, in a task of its own. */
export const interruptUnsafe = (fiber: Fiber | undefined): void => fiber?.unsafeInterruptAsFork(FiberId.none)

export const hasEnded = (fiber: Fiber): boolean => fiber.unsafePoll() !== null

export const isInSpan = (fiber: Fiber): boolean => fiber.currentSpan !== undefined

/**
 * `Effect.async`, which lets go of `register` once it has run, so it serves one run. V8 puts a closure of Effect's straight
 * into the old generation, where it would keep a whole request alive until a full collection.
 */
export const callbackOnce = <A, E = never>(register?: (resume: (effect: Effect<A, E>) => void) => void): Effect<A, E> =>
  async((resume) => {
    register?.(resume)
    register = undefined
  })

export { async as callback }
