/** An Either has other field names, so shared code could not narrow one. This is the part of Result that it uses. */
import type { Either } from "effect/Either"

export type Result<A, E = never> = Success<A> | Failure<E>

type Success<A> = { readonly _tag: "Success"; readonly success: A }

type Failure<E> = { readonly _tag: "Failure"; readonly failure: E }

export const succeed = <A>(success: A): Result<A> => ({ _tag: "Success", success })

export const fail = <E>(failure: E): Result<never, E> => ({ _tag: "Failure", failure })

export const fromEither = <A, E>(either: Either<A, E>): Result<A, E> =>
  either._tag === "Right" ? succeed(either.right) : fail(either.left)

export const isSuccess = <A, E>(self: Result<A, E>): self is Success<A> => self._tag === "Success"

export const isFailure = <A, E>(self: Result<A, E>): self is Failure<E> => self._tag === "Failure"

export const match = <A, E, B, C = B>(
  self: Result<A, E>,
  on: { readonly onFailure: (error: E) => B; readonly onSuccess: (value: A) => C }
): B | C => (isSuccess(self) ? on.onSuccess(self.success) : on.onFailure(self.failure))

export const flatMap = <A, E, B, E2>(self: Result<A, E>, f: (value: A) => Result<B, E2>): Result<B, E | E2> =>
  isSuccess(self) ? f(self.success) : self

export const map = <A, E, B>(self: Result<A, E>, f: (value: A) => B): Result<B, E> =>
  isSuccess(self) ? succeed(f(self.success)) : self

export const mapError = <A, E, E2>(self: Result<A, E>, f: (error: E) => E2): Result<A, E2> =>
  isFailure(self) ? fail(f(self.failure)) : self

export const getOrElse = <A, E, B>(self: Result<A, E>, f: (error: E) => B): A | B =>
  isSuccess(self) ? self.success : f(self.failure)

export const getOrUndefined = <A, E>(self: Result<A, E>): A | undefined => (isSuccess(self) ? self.success : undefined)

const try_ = <A>(f: () => A): Result<A, unknown> => {
  try {
    return succeed(f())
  } catch (thrown) {
    return fail(thrown)
  }
}
export { try_ as try }

export const all = <A, E>(results: ReadonlyArray<Result<A, E>>): Result<Array<A>, E> =>
  results.find(isFailure) ?? succeed(results.filter(isSuccess).map(({ success }) => success))
