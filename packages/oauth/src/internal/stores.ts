/** The three stores. */
import * as Effect from "#effect/Effect"
import * as FileSystem from "#effect/FileSystem"
import * as Path from "#effect/Path"
import * as KeyValueStore from "#effect/persistence/KeyValueStore"
import type { Scope } from "#effect/Scope"
import { getText, type Store } from "#major/keyValueStore"
import { followLinks, replaceFile, when } from "#base/files"
import { secretsInPath } from "#base/secrets"
import { mask } from "#base/text"
import { makeTurns } from "#base/turns"
import { parseUrl, showUrl } from "#base/url"
import { lease } from "./lease.js"
import { lock } from "./lockFile.js"
import { isSameIssue, type Login } from "./Login.js"
import { find, OAuthStoreFailed, parse, print, unavailable } from "./stored.js"

/** What a store of your own provides. A `Login` is plain JSON, and holds secrets. */
export interface Service {
  /** The login for a server, named by its URL. This never waits for an `update`. */
  readonly get: (server: string) => Effect.Effect<Login | undefined, OAuthStoreFailed>
  /**
   * Replaces a login with what `f` makes of it, and gives what is stored after that; `undefined` removes it. No other
   * update of that server runs meanwhile, which is how a refresh token comes to be spent only once.
   */
  readonly update: <E>(
    server: string,
    f: (login: Login | undefined) => Effect.Effect<Login | undefined, E>
  ) => Effect.Effect<Login | undefined, E | OAuthStoreFailed>
}

/** Makes `update` out of a read and a write, with one at a time for each server. */
const serialized = (
  get: Service["get"],
  set: (server: string, login: Login | undefined) => Effect.Effect<void, OAuthStoreFailed>
): Service => {
  const inTurn = makeTurns()
  return {
    get,
    update: (server, f) =>
      Effect.uninterruptibleMask((restore) =>
        Effect.gen(function* () {
          const before = yield* restore(get(server))
          const after = yield* restore(f(before))
          if (after === before) return after
          // Where the lock has expired, or there is none, another process may have stored a newer login meanwhile.
          const latest = yield* get(server)
          if (latest !== undefined && !isSameIssue(latest, before)) return latest
          yield* set(server, after)
          return after
        })
      ).pipe(inTurn(server))
  }
}

export const memory: Effect.Effect<Service> = Effect.sync(() => {
  const logins = new Map<string, Login | undefined>()
  return serialized(
    (server) => Effect.sync(() => logins.get(server)),
    (server, login) => Effect.sync(() => void logins.set(server, login))
  )
})

/** Makes each update hold a lock that other processes heed too. */
const guarded = (
  store: Service,
  turnOf: (server: string) => string,
  lockOf: (server: string) => {
    readonly location: string
    readonly take: Effect.Effect<boolean, { readonly message: string }, Scope>
  }
): Service => {
  const inTurn = makeTurns()
  return {
    get: store.get,
    update: (server, f) => {
      const { location, take } = lockOf(server)
      const locked = new OAuthStoreFailed({ location, reason: "Locked", description: "stayed locked for two minutes" })
      return take.pipe(
        Effect.mapError(unavailable(location)),
        Effect.filterOrFail(Boolean, () => locked),
        Effect.andThen(store.update(server, f)),
        Effect.scoped,
        inTurn(turnOf(server))
      )
    }
  }
}

const onKeyValueStore = (store: Store): Service => {
  const keyOf = (server: string) => `effect-mcp-client/oauth/${server}`
  const locationOf = (server: string) => {
    const url = parseUrl(server)
    return keyOf(url ? mask(showUrl(url), secretsInPath(url)) : server)
  }
  const unlocked = serialized(
    (server) =>
      getText(store, keyOf(server)).pipe(
        Effect.mapError(unavailable(locationOf(server))),
        Effect.flatMap((text) => find(locationOf(server), text ?? "", server))
      ),
    (server, login) =>
      Effect.mapError(
        login === undefined ? store.remove(keyOf(server)) : store.set(keyOf(server), print(new Map(), server, login)),
        unavailable(locationOf(server))
      )
  )
  return guarded(unlocked, keyOf, (server) => ({
    location: locationOf(server),
    take: lease(store, `effect-mcp-client/lease/${server}`)
  }))
}

const byKeyValueStore = new WeakMap<Store, Service>()

export const keyValue: Effect.Effect<Service, never, KeyValueStore.KeyValueStore> = Effect.map(
  KeyValueStore.KeyValueStore,
  (store) => {
    const service = byKeyValueStore.get(store) ?? onKeyValueStore(store)
    byKeyValueStore.set(store, service)
    return service
  }
)

export const file = (given: string): Effect.Effect<Service, never, FileSystem.FileSystem | Path.Path> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const paths = yield* Path.Path
    const path = paths.resolve(given)
    const read = fs.readFileString(path).pipe(when("NotFound", ""), Effect.mapError(unavailable(path)))
    const logins = Effect.flatMap(read, (text) => parse(path, text))
    const unlocked = serialized(
      (server) => Effect.flatMap(read, (text) => find(path, text, server)),
      (server, login) =>
        Effect.flatMap(logins, (all) =>
          Effect.mapError(replaceFile(fs, path, print(all, server, login), { secret: true }), unavailable(path))
        )
    )
    const take = followLinks(fs, path).pipe(
      Effect.tap((real) => fs.makeDirectory(paths.dirname(real), { recursive: true, mode: 0o700 })),
      Effect.flatMap((real) => lock(fs, `${real}.lock`))
    )
    return guarded(
      unlocked,
      () => path,
      () => ({ location: path, take })
    )
  })
