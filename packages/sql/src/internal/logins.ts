/** One owner's `OAuthStore`. An update holds the row's lease from before it reads until after it writes. */
import * as Effect from "#effect/Effect"
import { within } from "#base/grace"
import { Opaque } from "#base/opaque"
import { parseUrl } from "#base/url"
import type { Login } from "#oauth/Login"
import { checkLogin, find, OAuthStoreFailed, print } from "#oauth/stores/stored"
import type { OwnService } from "#oauth/stores/Service"
import { lease, type Lease } from "./lease.js"
import { type Owner, type WithOwner, withOwner } from "./owner.js"
import { SqlStoreFailed } from "./SqlStoreFailed.js"
import { placeOf, type Row, type Tables } from "./tables.js"

const writeGrace = "10 seconds"
const writePause = "500 millis"

/** Only the origin is named, since the rest of a URL may hold a secret. */
const locationOf = (server: string) => `effect_mcp_client_entries (${parseUrl(server)?.origin ?? "a server"})`

const failed = (server: string, reason: OAuthStoreFailed["reason"], description: string) =>
  new OAuthStoreFailed({ location: locationOf(server), reason, description })

const failedBy = (server: string, { description, reason }: SqlStoreFailed) =>
  failed(
    server,
    reason === "Damaged" || reason === "InTransaction" || reason === "Removed" ? reason : "Unavailable",
    description
  )

const read = (owner: Owner, row: Row, server: string) =>
  Effect.flatMap(owner.read(row), (found) => find(locationOf(server), found?.text ?? "", server))

/** Keeps trying while it holds the lease: once that is given up, another replica would spend the old token again. */
const write = ({ keyring }: Tables, row: Row, held: Lease, server: string, login: Login | undefined) =>
  Effect.gen(function* () {
    yield* checkLogin(locationOf(server), login)
    const encrypted = login && (yield* keyring.encrypt(placeOf(row), print(new Map(), server, login)))
    let failure: OAuthStoreFailed | undefined = failed(server, "Unavailable", `did not answer within ${writeGrace}`)
    const attempt: Effect.Effect<void> = Effect.matchEffect(held.write(encrypted), {
      onSuccess: (isWritten) => {
        failure = isWritten ? undefined : failed(server, "Locked", "was taken over or emptied during an update")
        return Effect.void
      },
      onFailure: (error) => {
        failure = failedBy(server, error)
        return error.reason === "Removed" ? Effect.void : Effect.delay(attempt, writePause)
      }
    })
    yield* within(attempt, writeGrace)
    if (failure !== undefined) return yield* Effect.fail(failure)
  })

export const storeNameOf = (tables: Tables, owner: string): string => tables.id + JSON.stringify(owner)

export const makeLogins = (tables: Tables, name: string, operate: WithOwner = withOwner(tables, name)): OwnService => {
  const withRow = <A, E>(server: string, f: (owner: Owner, row: Row) => Effect.Effect<A, E | SqlStoreFailed>) =>
    Effect.mapError(
      operate((owner) => Effect.flatMap(owner.rowOf("login", server), (row) => f(owner, row))),
      (error: E | SqlStoreFailed): E | OAuthStoreFailed =>
        error instanceof SqlStoreFailed ? failedBy(server, error) : error
    )
  return {
    get: (server) => withRow<Login | undefined, OAuthStoreFailed>(server, (owner, row) => read(owner, row, server)),
    update: <E>(server: string, f: (login: Login | undefined) => Effect.Effect<Login | undefined, E>) =>
      withRow<Login | undefined, E | OAuthStoreFailed>(server, (owner, row) =>
        Effect.gen(function* () {
          const held = yield* lease(tables.sql, owner, row)
          if (held === undefined) return yield* failed(server, "Locked", "stayed locked for two minutes")
          const before = yield* read(owner, row, server)
          return yield* Effect.uninterruptibleMask((restore) =>
            Effect.tap(restore(f(before)), (after) =>
              after === before ? Effect.void : write(tables, row, held, server, after)
            )
          )
        }).pipe(Effect.scoped, tables.inTurn(row.name))
      ),
    [Opaque]: { name: storeNameOf(tables, name) }
  }
}
