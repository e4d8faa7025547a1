/** One owner's `KeyValueStore`. A row holds its key beside its value, since its name is only a hash of the key. */
import * as Effect from "#effect/Effect"
import { makeStringStore, type Store } from "#major/keyValueStore"
import { type Encrypted, wrongKey } from "./keyring.js"
import { run } from "./SqlStoreFailed.js"
import { at, placeOf, readText, type Row, type Tables } from "./tables.js"

/** Text that decrypts was written by `set`, so it needs no check. */
const entryOf = (text: string): { readonly key: string; readonly value: string } => JSON.parse(text)

export const makeValues = (tables: Tables, owner: string): Store => {
  const { keyring, sql } = tables
  const rowOf = (key: string) => tables.rowOf(owner, "value", key)
  const owned = () =>
    Effect.map(tables.ownerOf(owner), (hash) => sql`effect_mcp_client_entries WHERE owner = ${hash} AND kind = 'value'`)
  return makeStringStore({
    get: (key) =>
      rowOf(key).pipe(
        Effect.flatMap((row) => readText(tables, row)),
        Effect.map((text) => text && entryOf(text).value)
      ),
    set: (key, value) =>
      Effect.gen(function* () {
        const row = yield* rowOf(key)
        const { ciphertext, keyid } = yield* keyring.encrypt(placeOf(row), JSON.stringify({ key, value }))
        const written = yield* run(sql`
          INSERT INTO effect_mcp_client_entries (owner, kind, name, keyid, ciphertext)
          VALUES (${row.owner}, ${row.kind}, ${row.name}, ${keyid}, ${ciphertext})
          ON CONFLICT (owner, kind, name) DO UPDATE SET keyid = excluded.keyid, ciphertext = excluded.ciphertext
          WHERE effect_mcp_client_entries.keyid IN ${sql.in(keyring.ids)}
          RETURNING name`)
        if (written.length === 0) return yield* wrongKey(placeOf(row))
      }),
    remove: (key) =>
      Effect.asVoid(
        Effect.flatMap(rowOf(key), (row) => run(sql`DELETE FROM effect_mcp_client_entries WHERE ${at(sql, row)}`))
      ),
    clear: () => Effect.asVoid(Effect.flatMap(owned(), (rows) => run(sql`DELETE FROM ${rows}`))),
    size: () =>
      owned().pipe(
        Effect.flatMap((rows) => run(sql<{ readonly size: unknown }>`SELECT COUNT(*) AS size FROM ${rows}`)),
        Effect.map(([found]) => Number(found?.size))
      ),
    keys: () =>
      owned().pipe(
        Effect.flatMap((rows) => run(sql<Row & Encrypted>`SELECT * FROM ${rows}`)),
        Effect.flatMap((rows) => Effect.forEach(rows, (row) => keyring.decrypt(placeOf(row), row))),
        Effect.map((texts) => texts.map((text) => entryOf(text).key))
      )
  })
}
