/** Removing an owner. Each step may be repeated, so a removal that failed or was cut short is finished by another. */
import * as Effect from "#effect/Effect"
import { HttpClient } from "#effect/http/HttpClient"
import * as Option from "#effect/Option"
import { parseUrl } from "#base/url"
import type { LogoutOptions } from "#oauth/options"
import type { Service } from "#oauth/stores/Service"
import { type OAuthStoreFailed, parse } from "#oauth/stores/stored"
import { forgetStore } from "#oauth/stores/unsaved"
import { end, loginKeyOf, logout } from "#oauth/tokens/logout"
import type { Encrypted } from "./keyring.js"
import { makeLogins, storeNameOf } from "./logins.js"
import { run, SqlStoreFailed } from "./SqlStoreFailed.js"
import { placeOf, type Row, type Tables } from "./tables.js"

/** The options of `remove`. */
export interface RemoveOptions {
  /**
   * Gives the secret or key of a client that was registered beforehand, which it takes to revoke that server's tokens.
   * There are none by default.
   */
  readonly client?: ((server: URL) => Omit<LogoutOptions, "account"> | undefined) | undefined
  /** Whether to revoke the owner's tokens. Defaults to `true`. */
  readonly revoke?: boolean | undefined
}

/** The client that reaches a server, in place of the one in the context. */
type HttpFor = (server: URL) => HttpClient

const unavailable = (cause: OAuthStoreFailed) =>
  new SqlStoreFailed({ reason: "Unavailable", description: cause.description, cause })

/** The key of each login that can be read. A damaged row has no tokens to revoke, and one under another key may have. */
const keysOf = ({ keyring, sql }: Tables, hash: string): Effect.Effect<ReadonlyArray<string>, SqlStoreFailed> =>
  Effect.gen(function* () {
    const rows = yield* run(sql<Row & Encrypted>`
      SELECT * FROM effect_mcp_client_entries WHERE owner = ${hash} AND kind = 'login' AND ciphertext IS NOT NULL`)
    const texts = yield* Effect.forEach(rows, (row) =>
      Effect.catch(keyring.decrypt(placeOf(row), row), (error) =>
        error.reason === "Damaged" ? Effect.succeed("") : Effect.fail(error)
      )
    )
    const tables = yield* Effect.forEach(texts, (text) => Effect.mapError(parse("a row", text), unavailable))
    return tables.flatMap((logins) => [...logins.keys()])
  })

/** Gives why some tokens could not be revoked, if another try may work. */
const revoke = (
  logins: Service,
  key: string,
  options: RemoveOptions,
  httpFor: HttpFor | undefined
): Effect.Effect<Array<string>, OAuthStoreFailed> =>
  Effect.gen(function* () {
    const server = parseUrl(key)
    if (server !== undefined) server.hash = ""
    const http = (server && httpFor?.(server)) ?? Option.getOrUndefined(yield* Effect.serviceOption(HttpClient))
    if (http === undefined) return ["no `HttpClient` was provided"]
    const client = server && options.client?.(server)
    const result = yield* Effect.provideService(logout(logins, key, client ?? {}), HttpClient, http)
    return result._tag === "Forgotten" && result.canRetry ? [result.reason] : []
  })

export const remove = (
  tables: Tables,
  owner: string,
  options: RemoveOptions,
  httpFor?: HttpFor
): Effect.Effect<void, SqlStoreFailed> =>
  Effect.gen(function* () {
    const { sql } = tables
    const hash = yield* tables.ownerOf(owner)
    const keys = options.revoke === false ? Effect.succeed([]) : keysOf(tables, hash)
    const eachLogin = <A>(f: (logins: Service, key: string) => Effect.Effect<A, OAuthStoreFailed>) =>
      Effect.flatMap(keys, (stored) => {
        const logins = makeLogins(tables, owner)
        return Effect.forEach(new Set(stored.map(loginKeyOf)), (key) => Effect.mapError(f(logins, key), unavailable))
      })

    // A refresh that is under way can still store its tokens now, so that those are the ones revoked.
    yield* eachLogin(end)
    yield* run(sql`DELETE FROM effect_mcp_client_entries WHERE owner = ${hash} AND kind = 'owner'`)
    forgetStore(storeNameOf(tables, owner))
    yield* run(sql`DELETE FROM effect_mcp_client_entries WHERE owner = ${hash} AND kind NOT IN ('login', 'owner')`)
    yield* eachLogin(end)
    const [reason] = (yield* eachLogin((logins, key) => revoke(logins, key, options, httpFor))).flat()
    if (reason !== undefined) {
      const description = `has removed the owner, but could not revoke all their tokens: ${reason}`
      return yield* new SqlStoreFailed({ reason: "NotRevoked", description })
    }
    yield* run(sql`DELETE FROM effect_mcp_client_entries WHERE owner = ${hash}`)
  }).pipe(tables.outside)
