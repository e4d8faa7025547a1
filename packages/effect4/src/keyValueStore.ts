import type { Effect } from "effect/Effect"
import type { KeyValueStore, KeyValueStoreError } from "effect/persistence/KeyValueStore"

export type { KeyValueStore as Store } from "effect/persistence/KeyValueStore"

export const getText = (store: KeyValueStore, key: string): Effect<string | undefined, KeyValueStoreError> =>
  store.get(key)
