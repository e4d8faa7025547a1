/**
 * Turns between processes that share a `KeyValueStore` or a keychain, which cannot compare and set. Two keys make Lamport's splitter:
 * a process writes its name, finds no claim, writes one, and wins if its name still stands. At most one wins, however
 * slow any step is, and only a winner removes a claim. Where all who met have lost, their claim expires as a dead one.
 */
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import type * as Scope from "#effect/Scope"
import { within } from "#base/grace"
import { type Dead, hold } from "./lock.js"

/** Texts by key, where each read sees the writes that have ended. */
export interface Texts<E> {
  readonly get: (key: string) => Effect.Effect<string | undefined, E>
  readonly set: (key: string, text: string) => Effect.Effect<unknown, E>
  readonly remove: (key: string) => Effect.Effect<unknown, E>
}

/** Holds `key` until the scope closes. Gives `false` if live processes kept it for two minutes. */
export const lease = <E>(store: Texts<E>, key: string): Effect.Effect<boolean, E, Scope.Scope> =>
  Effect.suspend(() => {
    const [name, lastComer] = [crypto.randomUUID(), `${key}.last`]
    const pulse = Effect.suspend(() => store.get(key))
    const claim = Effect.flatMap(Clock.currentTimeMillis, (now) => store.set(key, `${name} ${now}`))
    const release = Effect.forEach([lastComer, key], (part) => Effect.ignore(store.remove(part)))
    const take = (dead: Dead | undefined) =>
      Effect.gen(function* () {
        const isFree = Effect.map(pulse, (found) => found === undefined || found === dead?.pulse)
        // Those who only wait write nothing, or they would make the one who is about to win lose.
        if (!(yield* isFree)) return false
        yield* store.set(lastComer, name)
        if (!(yield* isFree)) return false
        yield* claim
        if ((yield* store.get(lastComer)) !== name) return false
        yield* Effect.addFinalizer(() => within(release, "2 seconds"))
        return true
      })
    return hold({ take, pulse, touch: claim })
  })
