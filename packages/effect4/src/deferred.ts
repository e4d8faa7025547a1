/** `Deferred`, where a waiter never runs inside the call that completes it. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"

export {
  complete,
  type Deferred,
  done,
  doneUnsafe,
  fail,
  isDoneUnsafe,
  make,
  makeUnsafe,
  succeed
} from "effect/Deferred"

const await_ = <A, E>(self: Deferred.Deferred<A, E>): Effect.Effect<A, E> => {
  const outcome = Deferred.await(self)
  return Effect.suspend(() =>
    Deferred.isDoneUnsafe(self)
      ? outcome
      : Effect.flatMap(Effect.exit(outcome), (exit) => Effect.andThen(Effect.yieldNow, exit))
  )
}

export { await_ as await }
