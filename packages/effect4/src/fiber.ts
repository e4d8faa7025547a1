/** A fiber, from plain code. */
import type * as Fibers from "effect/Fiber"

type Fiber = Fibers.Fiber<unknown, unknown>

/** The fiber starts to stop inside this call. */
export const interruptUnsafe = (fiber: Fiber | undefined): void => fiber?.interruptUnsafe()

export const hasEnded = (fiber: Fiber): boolean => fiber.pollUnsafe() !== undefined

export const isInSpan = (fiber: Fiber): boolean => fiber.cache.span !== undefined
