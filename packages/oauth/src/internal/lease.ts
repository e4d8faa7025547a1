/**
 * Turns between processes that share a `KeyValueStore`. It cannot compare and set, so each writes its claim and reads it
 * back. Two may still both go ahead, where one's write takes longer than the other's write and read together.
 */
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import type * as Scope from "#effect/Scope"
import { getText, type Store } from "#major/keyValueStore"
import { within } from "#base/grace"
import { expiryMillis, patienceMillis, pauseAfter, touchMillis } from "./lockFile.js"

/**
 * Holds `key` until the scope closes. Gives `false` if live processes kept it for two minutes. A store that fails to take
 * the claim stops no refresh: its tokens are then kept in memory.
 */
export const lease = (store: Store, key: string): Effect.Effect<boolean, never, Scope.Scope> =>
  Effect.gen(function* () {
    const owner = crypto.randomUUID()
    const read = Effect.suspend(() => getText(store, key))
    const isOurs = Effect.map(read, (claim) => claim?.startsWith(owner) === true)
    const write = Effect.flatMap(Clock.currentTimeMillis, (now) => store.set(key, `${owner} ${now}`))
    yield* Effect.addFinalizer(() => within(Effect.ignore(Effect.when(store.remove(key), isOurs)), "2 seconds"))
    let watched: { readonly claim: string | undefined; readonly since: number } | undefined
    for (let waited = 0; waited < patienceMillis; waited += pauseAfter(waited)) {
      const claim = yield* read
      if (watched === undefined || watched.claim !== claim) watched = { claim, since: waited }
      // A claim that has not been renewed for a while is that of a dead process.
      const isFree = claim === undefined || waited - watched.since >= expiryMillis
      if (isFree && (yield* Effect.andThen(write, isOurs))) {
        const renew = Effect.delay(Effect.ignore(Effect.when(write, isOurs)), Duration.millis(touchMillis))
        return yield* Effect.as(Effect.forkScoped(Effect.interruptible(Effect.forever(renew))), true)
      }
      yield* Effect.sleep(Duration.millis(pauseAfter(waited)))
    }
    return false
  }).pipe(Effect.catch(() => Effect.succeed(true)))
