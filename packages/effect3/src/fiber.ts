/** A fiber, from plain code. */
import type { RuntimeFiber } from "effect/Fiber"
import * as FiberId from "effect/FiberId"

export { async as callback } from "effect/Effect"

type Fiber = RuntimeFiber<unknown, unknown>

/** The fiber stops later, in a task of its own. */
export const interruptUnsafe = (fiber: Fiber | undefined): void => fiber?.unsafeInterruptAsFork(FiberId.none)

export const hasEnded = (fiber: Fiber): boolean => fiber.unsafePoll() !== null

export const isInSpan = (fiber: Fiber): boolean => fiber.currentSpan !== undefined
