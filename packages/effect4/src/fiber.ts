/**
 * A fiber, from plain code.
 *
 * Effect 4 runs a fiber inside the call that wakes or interrupts it. That call may be half-way through an update, or in
 * a read loop, so the library wakes a fiber through its scheduler, which a `TestClock` also follows.
 */
import * as Effect from "effect/Effect"
import type * as Fibers from "effect/Fiber"

type Fiber = Fibers.Fiber<unknown, unknown>

const later = (fiber: Fiber, task: () => void): void => fiber.currentDispatcher.scheduleTask(task, 0)

/** The fiber stops later, in a task of its own. */
export const interruptUnsafe = (fiber: Fiber | undefined): void => fiber && later(fiber, () => fiber.interruptUnsafe())

/** `Effect.callback`, where a fiber that has to wait goes on in a task of its own. */
export const callback = <A, E = never>(
  register: (resume: (effect: Effect.Effect<A, E>) => void) => Effect.Effect<void> | void
): Effect.Effect<A, E> =>
  Effect.withFiber((fiber) =>
    Effect.callback((resume) => {
      let isWaiting = false
      const onInterrupt = register((effect) => (isWaiting ? later(fiber, () => resume(effect)) : resume(effect)))
      isWaiting = true
      return onInterrupt
    })
  )

export const hasEnded = (fiber: Fiber): boolean => fiber.pollUnsafe() !== undefined

export const isInSpan = (fiber: Fiber): boolean => fiber.cache.span !== undefined

/** For an Effect that is run only once. */
export const callbackOnce: typeof callback = callback
