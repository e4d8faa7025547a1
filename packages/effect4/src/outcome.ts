import type { Result } from "effect/Result"

/** A success or a failure as the public API gives it. */
export type { Result as Outcome } from "effect/Result"

export const toOutcome = <A, E>(result: Result<A, E>): Result<A, E> => result
