/** Checks that a type is exactly another. */
import type { Effect, Layer, Stream } from "effect"

/** Neither wider nor narrower, and not `any`. */
export type Same<A, B> = 0 extends 1 & A ? false : [A] extends [B] ? ([B] extends [A] ? true : false) : false

/** An Effect or Stream as what it gives, fails with and needs; a Layer likewise. */
type Parts<T> =
  T extends Layer.Layer<infer A, infer E, infer R>
    ? [A, E, R]
    : T extends Effect.Effect<infer A, infer E, infer R>
      ? [A, E, R]
      : T extends Stream.Stream<infer A, infer E, infer R>
        ? [A, E, R]
        : never

type Has<T, A, E, R> = [Same<Parts<T>[0], A>, Same<Parts<T>[1], E>, Same<Parts<T>[2], R>][number]

/** Compiles only if the value has exactly these three parts. */
export const is =
  <A, E, R = never>() =>
  <T>(value: T, ..._mismatch: Has<T, A, E, R> extends true ? [] : [found: Parts<T>]): unknown =>
    value

/** Compiles only if the value has exactly this type: `typeOf(value).is<Type>()`. */
export declare const typeOf: <A>(value: A) => {
  is: <B>(...mismatch: Identical<A, B> extends true ? [] : [never]) => void
}

type Identical<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false
