import * as Either from "effect/Either"
import * as Result from "./effect/Result.js"

/** A success or a failure as the public API gives it. */
export type { Either as Outcome } from "effect/Either"

export const toOutcome = <A, E>(result: Result.Result<A, E>): Either.Either<A, E> =>
  Result.match(result, { onFailure: Either.left, onSuccess: Either.right })
