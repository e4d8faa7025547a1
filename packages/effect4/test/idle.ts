/** Knows when fibers have nothing left to do, so that a test can say that something did not happen. */
import * as Effect from "effect/Effect"
import { Scheduler } from "effect/Scheduler"

let scheduled = 0

const counting = (inner: Scheduler): Scheduler => ({
  executionMode: inner.executionMode,
  shouldYield: (fiber) => inner.shouldYield(fiber),
  makeDispatcher: () => {
    const dispatcher = inner.makeDispatcher()
    return {
      flush: () => dispatcher.flush(),
      scheduleTask: (task, priority) => {
        scheduled++
        const counted = () => {
          scheduled--
          task()
        }
        dispatcher.scheduleTask(counted, priority)
      }
    }
  }
})

/** Lets `idle` see the fibers of an Effect. */
export const watchScheduler = Effect.updateService(Scheduler, counting)

/** Waits until no fiber of the test can run, however many turns that takes. The clock does not move. */
export const idle = Effect.promise(async () => {
  do await new Promise((resolve) => setImmediate(resolve))
  while (scheduled > 0)
})
