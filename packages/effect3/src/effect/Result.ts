/** An Either has other field names, so shared code could not narrow one. This is the part of Result that it uses. */
import type { Either } from "effect/Either"
import { dual } from "effect/Function"
import * as Option from "effect/Option"
import { type Pipeable, pipeArguments } from "effect/Pipeable"

export type Result<A, E = never> = Success<A, E> | Failure<A, E>

interface Yieldable<A, E> extends Pipeable {
  [Symbol.iterator](): Iterator<Result<A, E>, A>
}

export interface Success<A, E> extends Yieldable<A, E> {
  readonly _tag: "Success"
  readonly success: A
}

export interface Failure<A, E> extends Yieldable<A, E> {
  readonly _tag: "Failure"
  readonly failure: E
}

type Any = Result<unknown, unknown>
type SuccessOf<R> = R extends Success<infer A, unknown> ? A : never
type FailureOf<R> = R extends Failure<unknown, infer E> ? E : never

class Base {
  pipe(): unknown {
    return pipeArguments(this, arguments)
  }
  *[Symbol.iterator](): Generator<unknown, unknown> {
    return yield this
  }
}

class SuccessImpl extends Base {
  readonly _tag = "Success"
  constructor(readonly success: unknown) {
    super()
  }
}

class FailureImpl extends Base {
  readonly _tag = "Failure"
  constructor(readonly failure: unknown) {
    super()
  }
}

// One `pipe` stands for the overloads of `Pipeable`, which a class cannot declare.
export const succeed = <A>(value: A): Result<A> => new SuccessImpl(value) as unknown as Result<A>

export const fail = <E>(error: E): Result<never, E> => new FailureImpl(error) as unknown as Result<never, E>

export const fromEither = <A, E>(either: Either<A, E>): Result<A, E> =>
  either._tag === "Right" ? succeed(either.right) : fail(either.left)

export const isSuccess = <A, E>(self: Result<A, E>): self is Success<A, E> => self._tag === "Success"

export const isFailure = <A, E>(self: Result<A, E>): self is Failure<A, E> => self._tag === "Failure"

export const match = <A, E, B, C = B>(
  self: Result<A, E>,
  on: { readonly onFailure: (error: E) => B; readonly onSuccess: (value: A) => C }
): B | C => (isSuccess(self) ? on.onSuccess(self.success) : on.onFailure(self.failure))

export const flatMap: {
  <A, B, E2>(f: (value: A) => Result<B, E2>): <E>(self: Result<A, E>) => Result<B, E | E2>
  <A, E, B, E2>(self: Result<A, E>, f: (value: A) => Result<B, E2>): Result<B, E | E2>
} = dual(2, (self: Any, f: (value: unknown) => Any) => (isSuccess(self) ? f(self.success) : self))

export const map = <A, E, B>(self: Result<A, E>, f: (value: A) => B): Result<B, E> =>
  isSuccess(self) ? succeed(f(self.success)) : fail(self.failure)

export const mapError: {
  <E, E2>(f: (error: E) => E2): <A>(self: Result<A, E>) => Result<A, E2>
  <A, E, E2>(self: Result<A, E>, f: (error: E) => E2): Result<A, E2>
} = dual(2, (self: Any, f: (error: unknown) => unknown) => (isFailure(self) ? fail(f(self.failure)) : self))

export const mapBoth = <A, E, B, E2>(
  self: Result<A, E>,
  on: { readonly onFailure: (error: E) => E2; readonly onSuccess: (value: A) => B }
): Result<B, E2> => mapError(map(self, on.onSuccess), on.onFailure)

export const filterOrFail: {
  <A, E2>(is: (value: A) => boolean, f: (value: A) => E2): <E>(self: Result<A, E>) => Result<A, E | E2>
  <A, E, E2>(self: Result<A, E>, is: (value: A) => boolean, f: (value: A) => E2): Result<A, E | E2>
} = dual(3, (self: Any, is: (value: unknown) => boolean, f: (value: unknown) => unknown) =>
  flatMap(self, (value) => (is(value) ? self : fail(f(value))))
)

export const getOrElse = <A, E, B>(self: Result<A, E>, f: (error: E) => B): A | B =>
  isSuccess(self) ? self.success : f(self.failure)

export const getOrUndefined = <A, E>(self: Result<A, E>): A | undefined => (isSuccess(self) ? self.success : undefined)

export const getSuccess = <A, E>(self: Result<A, E>): Option.Option<A> =>
  isSuccess(self) ? Option.some(self.success) : Option.none()

function try_<A>(f: () => A): Result<A, unknown>
function try_<A, E>(options: { readonly try: () => A; readonly catch: (thrown: unknown) => E }): Result<A, E>
function try_(
  how: (() => unknown) | { readonly try: () => unknown; readonly catch: (thrown: unknown) => unknown }
): Any {
  try {
    return succeed(typeof how === "function" ? how() : how.try())
  } catch (thrown) {
    return fail(typeof how === "function" ? thrown : how.catch(thrown))
  }
}
export { try_ as try }

export function all<const T extends ReadonlyArray<Any> | Readonly<Record<string, Any>>>(
  results: T
): Result<
  { -readonly [K in keyof T]: SuccessOf<T[K]> },
  FailureOf<T extends ReadonlyArray<Any> ? T[number] : T[keyof T]>
>
export function all(results: ReadonlyArray<Any> | Readonly<Record<string, Any>>): Any {
  const values = Array.isArray(results) ? [] : {}
  for (const [key, result] of Object.entries(results)) {
    if (isFailure(result)) return result
    Reflect.set(values, key, result.success)
  }
  return succeed(values)
}

export function gen<Y extends Any, A>(body: () => Generator<Y, A, never>): Result<A, FailureOf<Y>>
export function gen(body: () => Generator<Any, unknown>): Any {
  const steps = body()
  for (let step = steps.next(); ; step = steps.next(step.value.success)) {
    if (step.done) return succeed(step.value)
    if (isFailure(step.value)) return step.value
  }
}
