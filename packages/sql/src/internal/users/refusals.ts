/** What each server has last refused a user for. It is stored, since only one replica has seen it, and that only for a moment. */
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import { HttpClient } from "#effect/http/HttpClient"
import { isOffered } from "#oauth/grants/webLogin"
import type { Unauthorized } from "effect-mcp-client/McpError"
import type { Entries } from "../entries.js"
import type { SqlStoreFailed } from "../SqlStoreFailed.js"
import { parse, print, type Refusal } from "./records.js"
import type { Remote } from "./servers.js"

export interface Refusals {
  readonly note: (remote: Remote, error: Unauthorized) => Effect.Effect<void>
  readonly get: (name: string) => Effect.Effect<Refusal | undefined, SqlStoreFailed>
  readonly forget: (name: string) => Effect.Effect<void, SqlStoreFailed>
}

/** A refusal may be a passing fault of the server's, so it counts for this many milliseconds. */
const lifetime = 3_600_000

const keyOf = (name: string) => `refusal/${name}`

export const make = (entries: Entries): Refusals => ({
  note: (remote, { needsLogin, scopes, status }) =>
    Effect.gen(function* () {
      if (status !== 401 && !needsLogin) return
      const offered = Effect.provideService(isOffered(remote.url, remote.oauth), HttpClient, remote.http)
      const wants = !remote.hasKey && ((yield* remote.wants) === "oauth" || (yield* offered)) ? "oauth" : "key"
      const expires = (yield* Clock.currentTimeMillis) + lifetime
      yield* entries.set({ key: keyOf(remote.name), value: print({ wants, scopes, expires }), expires })
    }).pipe(Effect.ignore),
  get: (name) =>
    Effect.gen(function* () {
      const text = yield* entries.get(keyOf(name))
      const refusal = text === undefined ? undefined : yield* parse<Refusal>(text)
      return refusal && refusal.expires > (yield* Clock.currentTimeMillis) ? refusal : undefined
    }),
  forget: (name) => entries.remove(keyOf(name))
})
