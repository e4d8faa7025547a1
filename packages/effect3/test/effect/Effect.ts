import * as Effect from "effect/Effect"
import type { Option } from "effect/Option"

export * from "effect/Effect"
export {
  async as callback,
  catchAll as catch,
  catchAllCause as catchCause,
  fork as forkChild,
  forkDaemon as forkDetach,
  fromNullable as fromNullishOr
} from "effect/Effect"

export { fromResult, result } from "../../src/effect/Effect.js"

export const yieldNow = Effect.yieldNow()

export const fromOption = <A>(option: Option<A>) => Effect.suspend(() => option)

/** Effect 4 takes the generator's `this` as `{ self }`. */
export const gen = ((first, body) => (body ? Effect.gen(first.self, body) : Effect.gen(first))) as typeof Effect.gen
