/** One owner's texts of one kind. A row holds its key beside its text, since its name is only a hash of the key. */
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import { within } from "#base/grace"
import { type Encrypted, wrongKey } from "./keyring.js"
import type { Owner, WithOwner } from "./owner.js"
import { maxAttempts, run, SqlStoreFailed } from "./SqlStoreFailed.js"
import { at, placeOf, type Row, type Tables } from "./tables.js"

type Stored<A, E = never> = Effect.Effect<A, E | SqlStoreFailed>

export interface Entry {
  readonly key: string
  readonly value: string
  /** In milliseconds since 1970. After that it is not listed or taken, and is swept. */
  readonly expires?: number | undefined
}

export interface Entries {
  readonly get: (key: string) => Stored<string | undefined>
  readonly set: (entry: Entry) => Stored<void>
  /** Atomic, and so `f` may run more than once. Nothing is written if it gives nothing. */
  readonly change: <E>(
    key: string,
    f: (value: string | undefined) => Effect.Effect<string | undefined, E>
  ) => Stored<string | undefined, E>
  readonly remove: (key: string) => Stored<void>
  /** Removes an entry, and gives it to one caller only. */
  readonly take: (key: string) => Stored<Entry | undefined>
  readonly list: Stored<ReadonlyArray<Entry>>
  readonly size: Stored<number>
  readonly clear: Stored<void>
}

/** Text that decrypts was written here, so it needs no check. */
const entryOf = (text: string): Entry => JSON.parse(text)

export const makeEntries = ({ inTurn, keyring, sql }: Tables, withOwner: WithOwner, kind: Row["kind"]): Entries => {
  const withRow = <A, E>(key: string, f: (row: Row, owner: Owner) => Stored<A, E>) =>
    withOwner((owner) => Effect.flatMap(owner.rowOf(kind, key), (row) => f(row, owner)))
  const owned = ({ hash, isPresent }: Owner) =>
    sql`effect_mcp_client_entries WHERE owner = ${hash} AND kind = ${kind} AND ${isPresent}`
  const live = (owner: Owner) =>
    Effect.map(Clock.currentTimeMillis, (now) => ({
      rows: sql`${owned(owner)} AND (expires IS NULL OR expires > ${sql.literal(now.toFixed())})`
    }))
  const decrypt = (rows: ReadonlyArray<Row & Encrypted>) =>
    Effect.forEach(rows, (row) => Effect.map(keyring.decrypt(placeOf(row), row), entryOf))

  /** Says whether it wrote. A row that is there is replaced if `mayReplace`, and it is under a key that we have. */
  const insert = (row: Row, owner: Owner, entry: Entry, mayReplace: boolean) =>
    Effect.gen(function* () {
      const { ciphertext, keyid } = yield* keyring.encrypt(placeOf(row), JSON.stringify(entry))
      const expires = sql.literal(entry.expires?.toFixed() ?? "NULL")
      const replace = sql`UPDATE SET keyid = excluded.keyid, ciphertext = excluded.ciphertext, expires = excluded.expires
        WHERE effect_mcp_client_entries.keyid IN ${sql.in(keyring.ids)}`
      const written = yield* run(sql`
        INSERT INTO effect_mcp_client_entries (owner, kind, name, keyid, ciphertext, expires)
        SELECT ${row.owner}, ${row.kind}, ${row.name}, ${keyid}, ${ciphertext}, ${expires} WHERE ${owner.isPresent}
        ON CONFLICT (owner, kind, name) DO ${mayReplace ? replace : sql.literal("NOTHING")}
        RETURNING name`)
      // On PostgreSQL, a removal that runs beside this statement neither stops it nor sees its row.
      const undo = run(sql`DELETE FROM effect_mcp_client_entries WHERE ${at(sql, row)} AND ciphertext = ${ciphertext}`)
      yield* Effect.tapError(owner.check, ({ reason }) => (reason === "Removed" ? undo : Effect.void))
      return written.length > 0
    })

  /** A nonce makes each ciphertext unique, so it tells whether anyone has written since the read. */
  const update = (row: Row, owner: Owner, entry: Entry, read: Encrypted) =>
    Effect.gen(function* () {
      const { ciphertext, keyid } = yield* keyring.encrypt(placeOf(row), JSON.stringify(entry))
      const written = yield* run(sql`
        UPDATE effect_mcp_client_entries SET keyid = ${keyid}, ciphertext = ${ciphertext}
        WHERE ${at(sql, row)} AND ciphertext = ${read.ciphertext} AND ${owner.isPresent} RETURNING name`)
      return written.length > 0
    })

  const change: Entries["change"] = (key, f) =>
    withRow(key, (row, owner) =>
      Effect.gen(function* () {
        for (let attempt = 1; attempt <= maxAttempts; attempt++) {
          const found = yield* owner.read(row)
          const value = yield* f(found && entryOf(found.text).value)
          if (value === undefined) return value
          const entry = { key, value }
          if (yield* found ? update(row, owner, entry, found) : insert(row, owner, entry, false)) return value
          yield* within(Effect.never, Math.random() * attempt)
        }
        const description = `had the row ${placeOf(row)} changed by others ${maxAttempts} times in a row`
        return yield* new SqlStoreFailed({ reason: "Unavailable", description })
      }).pipe(inTurn(row.name))
    )

  return {
    get: (key) => withRow(key, (row, { read }) => Effect.map(read(row), (found) => found && entryOf(found.text).value)),
    set: (entry) =>
      withRow(entry.key, (row, owner) =>
        Effect.flatMap(insert(row, owner, entry, true), (isWritten) =>
          isWritten ? Effect.void : wrongKey(placeOf(row))
        )
      ),
    change,
    remove: (key) =>
      withRow(key, (row, owner) => Effect.asVoid(run(sql`DELETE FROM ${owned(owner)} AND name = ${row.name}`))),
    take: (key) =>
      withRow(key, (row, owner) =>
        live(owner).pipe(
          Effect.flatMap(({ rows }) =>
            run(sql<Row & Encrypted>`
              DELETE FROM ${rows} AND name = ${row.name} AND keyid IN ${sql.in(keyring.ids)}
              RETURNING owner, kind, name, keyid, ciphertext`)
          ),
          Effect.flatMap(decrypt),
          Effect.map(([entry]) => entry)
        )
      ),
    list: withOwner((owner) =>
      live(owner).pipe(
        Effect.flatMap(({ rows }) =>
          run(sql<Row & Encrypted>`SELECT owner, kind, name, keyid, ciphertext FROM ${rows} ORDER BY expires`)
        ),
        Effect.flatMap(decrypt)
      )
    ),
    size: withOwner((owner) =>
      live(owner).pipe(
        Effect.flatMap(({ rows }) => run(sql<{ readonly size: unknown }>`SELECT COUNT(*) AS size FROM ${rows}`)),
        Effect.map(([found]) => Number(found?.size))
      )
    ),
    clear: withOwner((owner) => Effect.asVoid(run(sql`DELETE FROM ${owned(owner)}`)))
  }
}

/** Deletes the expired entries of all owners. */
export const sweep = ({ outside, sql }: Tables): Stored<unknown> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) =>
    outside(run(sql`DELETE FROM effect_mcp_client_entries WHERE expires <= ${sql.literal(now.toFixed())}`))
  )
