/** The three stores. */
import * as Effect from "#effect/Effect"
import * as FileSystem from "#effect/FileSystem"
import * as Path from "#effect/Path"
import * as KeyValueStore from "#effect/persistence/KeyValueStore"
import * as Semaphore from "#effect/Semaphore"
import { getText } from "#major/keyValueStore"
import { followLinks, replaceFile } from "#base/files"
import { secretsInPath } from "#base/secrets"
import { mask } from "#base/text"
import { parseUrl, showUrl } from "#base/url"
import { lock, when } from "./lockFile.js"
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
  const turns = new Map<string, Semaphore.Semaphore>()
  return {
    get,
    update: (server, f) =>
      Effect.suspend(() => {
        const turn = turns.get(server) ?? Semaphore.makeUnsafe(1)
        turns.set(server, turn)
        return Effect.uninterruptibleMask((restore) =>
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
        ).pipe(turn.withPermits(1))
      })
  }
}

export const memory: Effect.Effect<Service> = Effect.sync(() => {
  const logins = new Map<string, Login | undefined>()
  return serialized(
    (server) => Effect.sync(() => logins.get(server)),
    (server, login) => Effect.sync(() => void logins.set(server, login))
  )
})

export const keyValue: Effect.Effect<Service, never, KeyValueStore.KeyValueStore> = Effect.map(
  KeyValueStore.KeyValueStore,
  (store) => {
    const keyOf = (server: string) => `effect-mcp-client/oauth/${server}`
    const locationOf = (server: string) => {
      const url = parseUrl(server)
      return keyOf(url ? mask(showUrl(url), secretsInPath(url)) : server)
    }
    return serialized(
      (server) =>
        getText(store, keyOf(server)).pipe(
          Effect.mapError(unavailable(locationOf(server))),
          Effect.flatMap((text) => Effect.fromResult(parse(locationOf(server), text ?? ""))),
          Effect.flatMap((logins) => Effect.fromResult(find(locationOf(server), logins, server)))
        ),
      (server, login) =>
        Effect.mapError(
          login === undefined ? store.remove(keyOf(server)) : store.set(keyOf(server), print(new Map(), server, login)),
          unavailable(locationOf(server))
        )
    )
  }
)

export const file = (given: string): Effect.Effect<Service, never, FileSystem.FileSystem | Path.Path> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const paths = yield* Path.Path
    const path = paths.resolve(given)
    const read = fs.readFileString(path).pipe(
      when("NotFound", ""),
      Effect.mapError(unavailable(path)),
      Effect.flatMap((text) => Effect.fromResult(parse(path, text)))
    )
    const unlocked = serialized(
      (server) => Effect.flatMap(read, (logins) => Effect.fromResult(find(path, logins, server))),
      (server, login) =>
        Effect.flatMap(read, (logins) =>
          Effect.mapError(replaceFile(fs, path, print(logins, server, login), { secret: true }), unavailable(path))
        )
    )
    const locked = followLinks(fs, path).pipe(
      Effect.tap((real) => fs.makeDirectory(paths.dirname(real), { recursive: true, mode: 0o700 })),
      Effect.flatMap((real) => lock(fs, `${real}.lock`)),
      Effect.mapError(unavailable(path)),
      Effect.filterOrFail(
        Boolean,
        () => new OAuthStoreFailed({ location: path, reason: "Locked", description: "stayed locked for two minutes" })
      )
    )
    const turn = yield* Semaphore.make(1)
    return {
      get: unlocked.get,
      update: (server, f) => Effect.andThen(locked, unlocked.update(server, f)).pipe(Effect.scoped, turn.withPermits(1))
    }
  })
