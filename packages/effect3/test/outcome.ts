import * as Either from "effect/Either"
import { expect } from "vitest"
import { fromEither } from "../src/effect/Result.js"

/** Checks that the public API gave this major's own type for a success or a failure, and makes it a `Result`. */
export const resultOf = <A, E>(outcome: Either.Either<A, E>) => {
  expect(Either.isEither(outcome)).toBe(true)
  return fromEither(outcome)
}
