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
  readonly notes: Entries
  readonly redirectUri: string | URL
  readonly find: (name: string) => Effect.Effect<Remote, InvalidRequest | SqlStoreFailed>
  readonly refusals: Refusals
}

const on = <A, E>(store: Service, { http }: Remote, effect: Effect.Effect<A, E, HttpClient | OAuthStore>) =>
  effect.pipe(Effect.provideService(HttpClient, http), Effect.provideService(OAuthStore, store))

const logoutOf = (name: string) => `logout/${name}`

const expiryOf = ({ oauth }: Remote) =>
  Effect.map(Clock.currentTimeMillis, (now) =>
    Math.min(now + Duration.toMillis(loginTimeoutOf(oauth)), Number.MAX_SAFE_INTEGER)
  )

/** It is noted first. So a login that is being finished meanwhile either is removed here, or finds the note afterwards. */
export const logOut = (
  store: Service,
  notes: Entries,
  remote: Remote
): Effect.Effect<OAuth.LogoutResult, OAuthStoreFailed | SqlStoreFailed> =>
  Effect.gen(function* () {
    const value = print({ id: crypto.randomUUID() })
    yield* notes.set({ key: logoutOf(remote.name), value, expires: yield* expiryOf(remote) })
    return yield* on(store, remote, OAuth.logout(remote.url, remote.oauth))
  })

const unknown = () => invalid("UnknownLogin", "That login has been finished already, or has expired. Begin another.")

export const make = ({
  find,
  notes,
  pendings,
  redirectUri,
  refusals,
  store
}: Parts): Pick<User, "completeLogin" | "login" | "logout"> => ({
  login: (name, options) =>
    Effect.gen(function* () {
      const remote = yield* find(name)
      const after = yield* notes.get(logoutOf(name))
      const expires = yield* expiryOf(remote)
      const scopes = options?.scopes ?? (yield* refusals.get(name))?.scopes ?? remote.oauth.scopes
      const { pending, url } = yield* on(
        store,
        remote,
        OAuth.begin(remote.url, { ...remote.oauth, scopes, redirectUri })
      )
      const value = print({ name, url: remote.url, pending: Redacted.value(pending), after })
      const key = url.searchParams.get("state") ?? ""
      yield* pendings.set({ key, value, expires })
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
        const { after, name, pending, url } = yield* parse<Pending>(entry.value)
        const remote = yield* find(name)
        const hasEnded = Effect.map(notes.get(logoutOf(name)), (latest = after) => latest !== after)
        if (remote.url !== url || (yield* hasEnded)) return yield* unknown()
        yield* on(store, remote, OAuth.complete(pending, callback, remote.oauth))
        if (yield* hasEnded)
          return yield* Effect.andThen(Effect.ignore(on(store, remote, OAuth.logout(url, remote.oauth))), unknown())
        return yield* Effect.as(Effect.ignore(refusals.forget(name)), name)
      })
      // A callback that is wrong, or an issuer that is down, does not use the login up.
      return yield* Effect.onError(complete, () => Effect.ignore(pendings.set(entry)))
    }),
  logout: (name) => Effect.flatMap(find(name), (remote) => logOut(store, notes, remote))
})
