import { SystemError } from "@effect/platform/Error"
import * as KeyValueStore from "@effect/platform/KeyValueStore"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"

export interface Strings<E> {
  readonly get: (key: string) => Effect.Effect<string | undefined, E>
  readonly set: (key: string, value: string) => Effect.Effect<void, E>
  readonly remove: (key: string) => Effect.Effect<void, E>
  readonly clear: () => Effect.Effect<void, E>
  readonly size: () => Effect.Effect<number, E>
  readonly keys: () => Effect.Effect<ReadonlyArray<string>, E>
}

const failing = (method: string) =>
  Effect.mapError(
    (cause: Error) =>
      new SystemError({ reason: "Unknown", module: "KeyValueStore", method, description: cause.message, cause })
  )

/** A `KeyValueStore` whose errors have those of `strings` as their cause. They name no key, which may be a secret. */
export const makeStringStore = (strings: Strings<Error>): KeyValueStore.KeyValueStore =>
  KeyValueStore.makeStringOnly({
    get: (key) => failing("get")(Effect.map(strings.get(key), Option.fromNullable)),
    set: (key: string, value: string) => failing("set")(strings.set(key, value)),
    remove: (key) => failing("remove")(strings.remove(key)),
    clear: Effect.suspend(() => failing("clear")(strings.clear())),
    size: Effect.suspend(() => failing("size")(strings.size()))
  })
