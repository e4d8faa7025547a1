import type * as Effect from "#effect/Effect"

/** What a `KeyValueStore` of text is made from. */
export interface Strings<E> {
  readonly get: (key: string) => Effect.Effect<string | undefined, E>
  readonly set: (key: string, value: string) => Effect.Effect<void, E>
  readonly remove: (key: string) => Effect.Effect<void, E>
  readonly clear: () => Effect.Effect<void, E>
  readonly size: () => Effect.Effect<number, E>
  readonly keys: () => Effect.Effect<ReadonlyArray<string>, E>
}
