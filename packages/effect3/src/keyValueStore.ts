import type { PlatformError } from "@effect/platform/Error"
import type { KeyValueStore } from "@effect/platform/KeyValueStore"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"

export type { KeyValueStore as Store } from "@effect/platform/KeyValueStore"

export const getText = (store: KeyValueStore, key: string): Effect.Effect<string | undefined, PlatformError> =>
  Effect.map(store.get(key), Option.getOrUndefined)
