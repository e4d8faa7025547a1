/** One owner's `KeyValueStore`. */
import * as Effect from "#effect/Effect"
import { makeStringStore, type Store } from "#major/keyValueStore"
import { makeEntries } from "./entries.js"
import type { WithOwner } from "./owner.js"
import type { Tables } from "./tables.js"

export const makeValues = (tables: Tables, withOwner: WithOwner): Store => {
  const { change, clear, get, list, remove, set, size } = makeEntries(tables, withOwner, "value")
  return makeStringStore({
    get,
    set: (key, value) => set({ key, value }),
    modify: (key, f) => change(key, (value) => Effect.sync(() => (value === undefined ? value : f(value)))),
    remove,
    clear: () => clear,
    size: () => size,
    keys: () => Effect.map(list, (all) => all.map(({ key }) => key))
  })
}
