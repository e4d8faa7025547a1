import * as Effect from "effect/Effect"
import * as KeyValueStore from "effect/persistence/KeyValueStore"

export interface Strings<E> {
  readonly get: (key: string) => Effect.Effect<string | undefined, E>
  readonly set: (key: string, value: string) => Effect.Effect<void, E>
  readonly remove: (key: string) => Effect.Effect<void, E>
  readonly clear: () => Effect.Effect<void, E>
  readonly size: () => Effect.Effect<number, E>
  readonly keys: () => Effect.Effect<ReadonlyArray<string>, E>
}

const failing = (method: string) =>
  Effect.mapError((cause: Error) => new KeyValueStore.KeyValueStoreError({ method, message: cause.message, cause }))

/** A `KeyValueStore` whose errors have those of `strings` as their cause. They name no key, which may be a secret. */
export const makeStringStore = (strings: Strings<Error>): KeyValueStore.KeyValueStore =>
  KeyValueStore.makeStringOnly({
    get: (key) => failing("get")(strings.get(key)),
    set: (key, value) => failing("set")(strings.set(key, value)),
    remove: (key) => failing("remove")(strings.remove(key)),
    clear: Effect.suspend(() => failing("clear")(strings.clear())),
    size: Effect.suspend(() => failing("size")(strings.size())),
    keys: Effect.suspend(() => failing("keys")(strings.keys()))
  })
