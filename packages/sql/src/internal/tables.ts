/**
 * The two tables, in SQL that PostgreSQL and SQLite share. A row is found by keyed hashes of its owner and its key, since
 * a server's URL may hold a secret. The hashes have a key of their own, which is kept encrypted in the one row of
 * `effect_mcp_client_store`. So a row keeps its name, and its lease, while the keys that encrypt it are rotated.
 */
import * as Effect from "#effect/Effect"
import type * as Redacted from "#effect/Redacted"
import type { SqlClient } from "#effect/sql/SqlClient"
import { type InTurn, makeTurns } from "#base/turns"
import { type Encrypted, type Keyring, makeHash, makeKeyring, randomKey } from "./keyring.js"
import { makeOutside, type Outside } from "./outside.js"
import { run, SqlStoreFailed } from "./SqlStoreFailed.js"

/** Version 1 had no `expires`, and only rows of logins and values. */
const version = 2

/** The primary key of a row of `effect_mcp_client_entries`. */
export interface Row {
  readonly owner: string
  readonly kind: "login" | "value" | "servers" | "pending" | "waiting"
  readonly name: string
}

export interface Tables {
  readonly sql: SqlClient
  readonly keyring: Keyring
  /** Tells this opening of the tables from any other in the process. */
  readonly id: string
  readonly outside: Outside
  /** By the name of a row. Changes within one process queue here, and do not poll the database. */
  readonly inTurn: InTurn
  readonly ownerOf: (owner: string) => Effect.Effect<string>
  readonly rowOf: (owner: string, kind: Row["kind"], key: string) => Effect.Effect<Row>
}

export const storePlace = "effect_mcp_client_store"

export const placeOf = (row: Row): string => `${row.owner}/${row.kind}/${row.name}`

/** The condition that picks one row. */
export const at = (sql: SqlClient, row: Row): ReturnType<SqlClient["and"]> =>
  sql.and([sql`owner = ${row.owner}`, sql`kind = ${row.kind}`, sql`name = ${row.name}`])

/** The schema in which statements find the tables, as SQL writes its name. There is none before they are made. */
const schemaOf = (sql: SqlClient) => {
  type Found = { readonly name: string }
  const found = sql.onDialectOrElse({
    sqlite: () => sql<Found>`SELECT 'main' AS name FROM sqlite_master WHERE name = 'effect_mcp_client_store'`,
    orElse: () =>
      sql<Found>`SELECT relnamespace::regnamespace::text AS name FROM pg_class WHERE oid = to_regclass('effect_mcp_client_store')`
  })
  return Effect.map(run(found), ([row]) => row?.name)
}

const read = (sql: SqlClient) =>
  Effect.map(
    run(sql<Encrypted & { readonly version: number | bigint }>`SELECT * FROM effect_mcp_client_store`),
    ([row]) => row
  )

/** On PostgreSQL, the slower of two that create a table at once fails, and by then the table is there. */
const twice = <A, E>(effect: Effect.Effect<A, E>) => Effect.catch(effect, () => effect)

/**
 * Makes the tables, or brings them from version 1. Each statement may be repeated, and the last marks the tables as
 * made, so a replica may die between any two. They go beside the first of them: elsewhere, they could hide the real ones.
 */
const create = (sql: SqlClient, keyring: Keyring, schema: string | undefined) =>
  Effect.gen(function* () {
    const table = (name: string) => sql.literal(`${schema === undefined ? "" : `${schema}.`}effect_mcp_client_${name}`)
    yield* twice(
      run(sql`
      CREATE TABLE IF NOT EXISTS ${table("store")} (
        id INTEGER PRIMARY KEY, version INTEGER NOT NULL, keyid TEXT NOT NULL, ciphertext TEXT NOT NULL
      )`)
    )
    yield* twice(
      run(sql`
      CREATE TABLE IF NOT EXISTS ${table("entries")} (
        owner TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, keyid TEXT, ciphertext TEXT, holder TEXT, pulse TEXT,
        PRIMARY KEY (owner, kind, name)
      )`)
    )
    // SQLite has no IF NOT EXISTS for a column.
    yield* Effect.catch(run(sql`ALTER TABLE ${table("entries")} ADD COLUMN expires BIGINT`), (error) =>
      Effect.mapError(run(sql`SELECT expires FROM ${table("entries")} LIMIT 0`), () => error)
    )
    const { ciphertext, keyid } = yield* keyring.encrypt(storePlace, randomKey())
    yield* run(sql`
      INSERT INTO effect_mcp_client_store (id, version, keyid, ciphertext)
      VALUES (1, ${version}, ${keyid}, ${ciphertext})
      ON CONFLICT (id) DO UPDATE SET version = excluded.version WHERE effect_mcp_client_store.version = 1`)
  })

/** Makes the tables if they are not there. Where they are, it only reads, and so needs no right to create any. */
export const open = (
  sql: SqlClient,
  keys: ReadonlyArray<Redacted.Redacted<string>>
): Effect.Effect<Tables, SqlStoreFailed> =>
  Effect.gen(function* () {
    const keyring = yield* makeKeyring(keys)
    const schema = yield* schemaOf(sql)
    const found = schema === undefined ? undefined : yield* read(sql)
    const isOlder = Number(found?.version) === 1
    // A replica that cannot open the tables is not to change them.
    if (found !== undefined && isOlder) yield* keyring.decrypt(storePlace, found)
    const store =
      found === undefined || isOlder ? yield* Effect.andThen(create(sql, keyring, schema), read(sql)) : found
    if (store === undefined || Number(store.version) !== version) {
      const description = `has tables of version ${store?.version}, and this program reads up to version ${version}`
      return yield* new SqlStoreFailed({ reason: "UnknownVersion", description })
    }
    const hash = yield* Effect.flatMap(keyring.decrypt(storePlace, store), makeHash)
    // JSON keeps apart what UTF-8 would not, such as two lone surrogates.
    const ownerOf = (owner: string) => hash(JSON.stringify([owner]))
    return {
      sql,
      keyring,
      id: crypto.randomUUID(),
      outside: makeOutside(sql),
      inTurn: makeTurns(),
      ownerOf,
      rowOf: (owner: string, kind: Row["kind"], key: string) =>
        Effect.zipWith(ownerOf(owner), hash(JSON.stringify([owner, kind, key])), (owner, name) => ({
          owner,
          kind,
          name
        }))
    }
  }).pipe(makeOutside(sql))
