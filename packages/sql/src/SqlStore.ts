/**
 * The logins and values of many owners, encrypted, in a PostgreSQL or SQLite database that replicas share. Build `layer`
 * once for the program, and `layerOwner` for each user. It does not speak MySQL or SQL Server.
 */
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import * as Layer from "#effect/Layer"
import { KeyValueStore } from "#effect/persistence/KeyValueStore"
import type * as Redacted from "#effect/Redacted"
import { SqlClient } from "#effect/sql/SqlClient"
import type { Store } from "#major/keyValueStore"
import { Opaque } from "#base/opaque"
import * as OAuthStore from "effect-mcp-client/OAuthStore"
import { makeLogins } from "./internal/logins.js"
import { withOwner } from "./internal/owner.js"
import { remove, type RemoveOptions } from "./internal/remove.js"
import { reencrypt, type Reencrypted } from "./internal/reencrypt.js"
import { SqlStoreFailed } from "./internal/SqlStoreFailed.js"
import { open, type Tables } from "./internal/tables.js"
import { makeValues } from "./internal/values.js"

export { type Reencrypted, type RemoveOptions, SqlStoreFailed }

/** The options of `make` and `layer`. */
export interface Options {
  /**
   * The encryption keys, each of 32 random bytes in base64. The first encrypts, and all of them decrypt, so rotate by
   * putting a new key first.
   */
  readonly keys: ReadonlyArray<Redacted.Redacted<string>>
}

/**
 * The open store. An owner is any text that stands for one user.
 *
 * The store fails with `SqlStoreFailed`. The `KeyValueStore` has that error as the `cause` of its own, and the
 * `OAuthStore` fails with an `OAuthStoreFailed` that has the same description.
 *
 * | `reason` | Meaning |
 * | --- | --- |
 * | `InvalidKey` | `keys` is empty, or one of them is not 32 bytes in base64 |
 * | `WrongKey` | The store or a row is under a key that is not in `keys`. It is not overwritten |
 * | `UnknownVersion` | A later release made the tables |
 * | `Damaged` | A row was altered or moved. The message names it as `owner/kind/name` |
 * | `InTransaction`  | It was used inside a transaction, and got no connection of its own |
 * | `Removed` | The owner was removed after this store of theirs was first used |
 * | `NotRevoked` | `remove` could not revoke some tokens, and keeps them for another try |
 * | `Unavailable` | A statement failed, and `cause` is the `SqlError` |
 */
export interface Service {
  /**
   * One owner's logins. Each is refreshed by one replica at a time.
   *
   * If the database fails during a refresh, that replica keeps the new tokens in memory for all requests of their
   * owner. It saves them once the database is back and the owner has a client open there. Until then, another replica
   * may send the used refresh token, and the user may have to log in again.
   *
   * The holder renews its lease every two seconds. After ten seconds without a renewal, another replica takes the lease
   * and the first one's write is refused. Their clocks need not agree. Over a plain `KeyValueStore`, two replicas that
   * ask at the same moment can both lose, and one of them then gets the lease after those ten seconds.
   */
  readonly logins: (owner: string) => OAuthStore.Service
  /**
   * One owner's values, such as a hub's catalog and a pending login. Its `modify` is atomic.
   *
   * So is `modifyUint8Array`, and both may run their function more than once. Effect's schema stores have a `modify` of
   * their own, which is a `get` and a `set`.
   */
  readonly values: (owner: string) => Store
  /**
   * Deletes an owner's logins and values, and revokes their tokens through the `HttpClient` in the context. Whatever
   * `logins` or `values` gave, and has been used, is empty and takes no writes from then on, on every replica. After
   * `NotRevoked` the owner is gone all the same, and another call tries again.
   *
   * Its `client` option supplies the secret of a client that you registered yourself.
   */
  readonly remove: (owner: string, options?: RemoveOptions) => Effect.Effect<void, SqlStoreFailed>
  /** Encrypts under the first key all that is under another. It is safe to run beside replicas, and to run again. */
  readonly reencrypt: Effect.Effect<Reencrypted, SqlStoreFailed>
  readonly [Opaque]: Tables
}

/** The store of all owners. */
export class SqlStore extends Context.Service<SqlStore, Service>()("effect-mcp-client/SqlStore") {}

/**
 * Opens the store, and makes its tables if they are not there. Any number of replicas may do so at once.
 *
 * ```ts
 * const store = yield* SqlStore.make({ keys: [key] })
 * yield* store.values("ada").set("theme", "dark")
 * ```
 *
 * Once the tables exist, it needs no right to create any. It finds them anywhere on the `search_path`, and works at any
 * isolation level. Statement timeouts are those of your driver.
 */
export const make = (options: Options): Effect.Effect<Service, SqlStoreFailed, SqlClient> =>
  Effect.gen(function* () {
    const sql = (yield* SqlClient).withoutTransforms()
    const tables = yield* open(sql, options.keys)
    return {
      logins: (owner) => makeLogins(tables, owner),
      values: (owner) => makeValues(tables, withOwner(tables, owner)),
      remove: (owner, how = {}) => remove(tables, owner, how),
      reencrypt: tables.outside(reencrypt(tables)),
      [Opaque]: tables
    }
  })

/**
 * Opens the store as `make` does, and provides it as `SqlStore`.
 *
 * ```ts
 * const Store = Layer.provide(SqlStore.layer({ keys: [key] }), PgClient.layer({ url: databaseUrl }))
 * ```
 */
export const layer = (options: Options): Layer.Layer<SqlStore, SqlStoreFailed, SqlClient> =>
  Layer.effect(SqlStore, make(options))

/**
 * One owner's `OAuthStore` and `KeyValueStore`. Building it runs no statement, and each call gives a Layer of its own.
 *
 * ```ts
 * const result = yield* Effect.provide(OAuth.logout(url), SqlStore.layerOwner("ada"))
 * ```
 */
export const layerOwner = (owner: string): Layer.Layer<OAuthStore.OAuthStore | KeyValueStore, never, SqlStore> =>
  Layer.effectContext(
    Effect.map(SqlStore, (store) =>
      Context.add(Context.make(OAuthStore.OAuthStore, store.logins(owner)), KeyValueStore, store.values(owner))
    )
  )
