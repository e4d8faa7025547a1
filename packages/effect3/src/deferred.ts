/** `Deferred`, where a waiter never runs inside the call that completes it. */
import * as Deferred from "effect/Deferred"
import { runSync } from "effect/Effect"
import * as FiberId from "effect/FiberId"

export { complete, type Deferred, done, fail, make, succeed, unsafeDone as doneUnsafe } from "effect/Deferred"

export const makeUnsafe = <A, E = never>(): Deferred.Deferred<A, E> => Deferred.unsafeMake(FiberId.none)

// esbuild writes invalid code for a plain re-export of this name.
const await_: typeof Deferred.await = Deferred.await
export { await_ as await }

/** Whether a Deferred has its outcome. */
export const isDoneUnsafe = <A, E>(self: Deferred.Deferred<A, E>): boolean => runSync(Deferred.isDone(self))
