import * as Result from "effect/Result"
import { expect } from "vitest"

/** Checks that the public API gave this major's own type for a success or a failure, and makes it a `Result`. */
export const resultOf = <A, E>(outcome: Result.Result<A, E>) => {
  expect(Result.isResult(outcome)).toBe(true)
  return outcome
}
