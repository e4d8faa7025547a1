/** Knows when fibers have nothing left to do, so that a test can say that something did not happen. */
import * as Effect from "effect/Effect"
import * as Scheduler from "effect/Scheduler"

let scheduled = 0

const counting = Scheduler.make((task, priority, fiber) => {
  scheduled++
  const counted = () => {
    scheduled--
    task()
  }
  Scheduler.defaultScheduler.scheduleTask(counted, priority, fiber)
})

/** Lets `idle` see the fibers of an Effect. */
export const watchScheduler = Effect.withScheduler(counting)

/** Waits until no fiber of the test can run, however many turns that takes. The clock does not move. */
export const idle = Effect.promise(async () => {
  do await new Promise((resolve) => setImmediate(resolve))
  while (scheduled > 0)
})
