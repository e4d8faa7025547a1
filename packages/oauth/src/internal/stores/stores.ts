/** The three stores. */
import * as Effect from "#effect/Effect"
import * as FileSystem from "#effect/FileSystem"
import * as Path from "#effect/Path"
import * as KeyValueStore from "#effect/persistence/KeyValueStore"
import type { Scope } from "#effect/Scope"
import { getText, type Store } from "#major/keyValueStore"
import { digest } from "#base/digest"
import { followLinks, replaceFile, when } from "#base/files"
import { within } from "#base/grace"
import { Opaque } from "#base/opaque"
import { secretsInUrl } from "#base/secrets"
import { mask } from "#base/text"
import { makeTurns } from "#base/turns"
import { parseUrl } from "#base/url"
import { lease, type Texts } from "./lease.js"
import { lock } from "./lockFile.js"
import { isSameIssue, type Login } from "../Login.js"
import type { Service } from "./Service.js"
import { checkLogin, find, OAuthStoreFailed, parse, print, unavailable } from "./stored.js"

/** Where logins lie. Updates of one `turn`, which errors name, go one at a time in this process, and under `lock` across processes. */
export interface Place {
  readonly turn: string
  readonly get: Effect.Effect<Login | undefined, OAuthStoreFailed>
  readonly set: (login: Login | undefined) => Effect.Effect<void, OAuthStoreFailed>
  readonly lock: Effect.Effect<unknown, OAuthStoreFailed, Scope>
}

export const makeStore = (placeOf: (server: string) => Place): Service => {
  const inTurn = makeTurns()
  return {
    get: (server) => placeOf(server).get,
    update: (server, f) => {
      const { get, lock, set, turn } = placeOf(server)
      return Effect.uninterruptibleMask((restore) =>
        Effect.gen(function* () {
          const before = yield* restore(Effect.andThen(lock, get))
          const after = yield* restore(f(before))
          if (after === before) return after
          yield* checkLogin(turn, after)
          // Where the lock has expired, or there is none, another process may have logged in or out meanwhile.
          const latest = yield* get
          if (!isSameIssue(latest, before)) return latest
          yield* set(after)
          return after
        })
      ).pipe(Effect.scoped, inTurn(turn))
    }
  }
}

export const memory: Effect.Effect<Service> = Effect.sync(() => {
  const logins = new Map<string, Login | undefined>()
  const store = makeStore((server) => ({
    turn: `memory/${digest(server)}`,
    get: Effect.sync(() => logins.get(server)),
    set: (login) => Effect.sync(() => void logins.set(server, login)),
    lock: Effect.void
  }))
  const advice =
    "`OAuthStore.layerMemory` is a new store each time that it is provided: to share one, provide it once, outermost"
  return { ...store, [Opaque]: { advice } }
})

export const taking = (
  location: string,
  take: Effect.Effect<boolean, { readonly message: string }, Scope>
): Place["lock"] =>
  Effect.filterOrFail(
    Effect.mapError(take, unavailable(location)),
    Boolean,
    () => new OAuthStoreFailed({ location, reason: "Locked", description: "stayed locked for two minutes" })
  )

/** A `KeyValueStore` on files writes in place, so a reader may catch a text half written, or still empty. */
const readWhole = (store: Store, key: string, triesLeft = 5): ReturnType<typeof getText> =>
  Effect.flatMap(getText(store, key), (text) =>
    text === undefined || text.trimEnd().endsWith("}") || triesLeft === 0
      ? Effect.succeed(text)
      : Effect.andThen(within(Effect.never, 20), readWhole(store, key, triesLeft - 1))
  )

const textsOf = (store: Store): Texts<{ readonly message: string }> => ({
  get: (key) => getText(store, key),
  set: (key, text) => store.set(key, text),
  remove: (key) => store.remove(key)
})

/** A key is a digest, since a URL may hold a secret. Version 1 had the URL itself, and such a key goes at the next write. */
const onKeyValueStore = (store: Store): Service =>
  makeStore((server) => {
    const name = digest(server)
    const [key, oldKey] = [`effect-mcp-client/oauth/${name}`, `effect-mcp-client/oauth/${server}`]
    // A store's error may quote the old key, or the name of a file that it made of that.
    const failing = Effect.mapError(({ message }: { readonly message: string }) => {
      const url = parseUrl(server)
      return unavailable(key)({ message: mask(message, url ? [server, ...secretsInUrl(url)] : []) })
    })
    // The third read is for a login that moved between the first two.
    const read = Effect.gen(function* () {
      return (yield* readWhole(store, key)) ?? (yield* getText(store, oldKey)) ?? (yield* readWhole(store, key)) ?? ""
    })
    const removeOld = Effect.suspend(() => Effect.when(store.remove(oldKey), store.has(oldKey)))
    return {
      turn: key,
      get: Effect.flatMap(failing(read), (text) => find(key, text, server)),
      set: (login) =>
        failing(
          login
            ? Effect.andThen(store.set(key, print(new Map(), server, login)), Effect.asVoid(removeOld))
            : Effect.andThen(removeOld, store.remove(key))
        ),
      lock: taking(key, lease(textsOf(store), `effect-mcp-client/lease/${name}`))
    }
  })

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
    const take = followLinks(fs, path).pipe(
      Effect.tap((real) => fs.makeDirectory(paths.dirname(real), { recursive: true, mode: 0o700 })),
      Effect.flatMap((real) => lock(fs, `${real}.lock`))
    )
    const write = (text: string) => Effect.mapError(replaceFile(fs, path, text, { secret: true }), unavailable(path))
    const logins = Effect.flatMap(read, (text) => parse(path, text))
    /** Each request reads the file, which seldom changes. */
    let last = { text: "", found: new Map<string, Login | undefined>() }
    const get = (server: string) =>
      Effect.flatMap(read, (text) => {
        const { found } = (last = text === last.text ? last : { text, found: new Map() })
        if (found.has(server)) return Effect.succeed(found.get(server))
        return Effect.tap(find(path, text, server), (login) => Effect.sync(() => login && found.set(server, login)))
      })
    return makeStore((server) => ({
      turn: path,
      get: get(server),
      set: (login) => Effect.flatMap(logins, (all) => write(print(all, server, login))),
      lock: taking(path, take)
    }))
  })
