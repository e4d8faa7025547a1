/** One user's logins, which begin in one request and finish in another. */
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import { HttpClient } from "#effect/http/HttpClient"
import * as Redacted from "#effect/Redacted"
import { loginTimeoutOf } from "#oauth/grants/person"
import * as OAuth from "effect-mcp-client/OAuth"
import { OAuthStore, type OAuthStoreFailed, type Service } from "effect-mcp-client/OAuthStore"
import type { Entries } from "../entries.js"
import type { SqlStoreFailed } from "../SqlStoreFailed.js"
import { parse, type Pending, print } from "./records.js"
import type { Refusals } from "./refusals.js"
import type { Remote } from "./servers.js"
import { invalid, type InvalidRequest, type User } from "./types.js"

/** One more takes the place of the oldest. */
const maxPending = 10

export interface Parts {
  readonly store: Service
  readonly pendings: Entries
  readonly redirectUri: string | URL
  readonly find: (name: string) => Effect.Effect<Remote, InvalidRequest | SqlStoreFailed>
  readonly refusals: Refusals
}

const on = <A, E>(store: Service, { http }: Remote, effect: Effect.Effect<A, E, HttpClient | OAuthStore>) =>
  effect.pipe(Effect.provideService(HttpClient, http), Effect.provideService(OAuthStore, store))

/** Pending logins go first, so that none can bring the login back. */
export const logOut = (
  store: Service,
  pendings: Entries,
  remote: Remote
): Effect.Effect<OAuth.LogoutResult, OAuthStoreFailed | SqlStoreFailed> =>
  Effect.gen(function* () {
    for (const { key, value } of yield* pendings.list)
      if ((yield* parse<Pending>(value)).name === remote.name) yield* pendings.remove(key)
    return yield* on(store, remote, OAuth.logout(remote.url, remote.oauth))
  })

const unknown = () => invalid("UnknownLogin", "That login has been finished already, or has expired. Begin another.")

export const make = ({
  find,
  pendings,
  redirectUri,
  refusals,
  store
}: Parts): Pick<User, "completeLogin" | "login" | "logout"> => ({
  login: (name, options) =>
    Effect.gen(function* () {
      const remote = yield* find(name)
      const scopes = options?.scopes ?? (yield* refusals.get(name))?.scopes ?? remote.oauth.scopes
      const { pending, url } = yield* on(
        store,
        remote,
        OAuth.begin(remote.url, { ...remote.oauth, scopes, redirectUri })
      )
      const value = print({ name, url: remote.url, pending: Redacted.value(pending) })
      const expires = (yield* Clock.currentTimeMillis) + Duration.toMillis(loginTimeoutOf(remote.oauth))
      const key = url.searchParams.get("state") ?? ""
      yield* pendings.set({ key, value, expires: Math.min(expires, Number.MAX_SAFE_INTEGER) })
      const others = (yield* pendings.list).filter((other) => other.key !== key)
      for (const old of others.slice(0, 1 - maxPending)) yield* pendings.remove(old.key)
      return url
    }),
  completeLogin: (callback) =>
    Effect.gen(function* () {
      const [, query = ""] = /\?([^#]*)/.exec(String(callback)) ?? []
      const entry = yield* pendings.take(new URLSearchParams(query).get("state") ?? "")
      if (entry === undefined) return yield* unknown()
      const complete = Effect.gen(function* () {
        const { name, pending, url } = yield* parse<Pending>(entry.value)
        const remote = yield* find(name)
        if (remote.url !== url) return yield* unknown()
        yield* on(store, remote, OAuth.complete(pending, callback, remote.oauth))
        return yield* Effect.as(Effect.ignore(refusals.forget(name)), name)
      })
      // A callback that is wrong, or an issuer that is down, does not use the login up.
      return yield* Effect.onError(complete, () => Effect.ignore(pendings.set(entry)))
    }),
  logout: (name) => Effect.flatMap(find(name), (remote) => logOut(store, pendings, remote))
})
