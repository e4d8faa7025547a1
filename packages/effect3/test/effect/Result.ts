import * as Result from "../../src/effect/Result.js"

export * from "../../src/effect/Result.js"

const raise = (error: unknown): never => {
  throw error
}

export const getOrThrowWith = <A, E>(self: Result.Result<A, E>, toError: (failure: E) => unknown) =>
  Result.getOrElse(self, (failure) => raise(toError(failure)))

export const getOrThrow = <A, E>(self: Result.Result<A, E>) => Result.getOrElse(self, raise)

export const merge = <A, E>(self: Result.Result<A, E>) => Result.getOrElse(self, (failure) => failure)

export const flip = <A, E>(self: Result.Result<A, E>) =>
  Result.match(self, { onFailure: Result.succeed, onSuccess: Result.fail })
