/**
 * One owner's rows, as whoever opened them sees them. An owner has a row with a random id, which a removal deletes. What
 * first used the rows before that reads and writes nothing after it, since each of its statements looks for that id.
 */
import * as Effect from "#effect/Effect"
import type { SqlClient } from "#effect/sql/SqlClient"
import type { Encrypted } from "./keyring.js"
import { run, SqlStoreFailed } from "./SqlStoreFailed.js"
import { at, placeOf, type Row, type Tables } from "./tables.js"

export type Condition = ReturnType<SqlClient["and"]>

export interface Owner {
  readonly hash: string
  /** Holds until the owner is removed. */
  readonly isPresent: Condition
  /** Fails once the owner has been removed. */
  readonly check: Effect.Effect<void, SqlStoreFailed>
  readonly rowOf: (kind: Row["kind"], key: string) => Effect.Effect<Row>
  /** What a row holds. One that only holds a lease has nothing. */
  readonly read: (row: Row) => Effect.Effect<(Encrypted & { readonly text: string }) | undefined, SqlStoreFailed>
}

/** Runs one operation of a store on its owner's rows. An owner who has none is made, or with `mayCreate: false` is `Removed`. */
export type WithOwner = <A, E>(
  f: (owner: Owner) => Effect.Effect<A, E>,
  mayCreate?: boolean
) => Effect.Effect<A, E | SqlStoreFailed>

const open = (
  { keyring, ownerOf, rowOf, sql }: Tables,
  name: string,
  mayCreate: boolean
): Effect.Effect<Owner, SqlStoreFailed> =>
  Effect.gen(function* () {
    const hash = yield* ownerOf(name)
    const own = sql`effect_mcp_client_entries own WHERE own.owner = ${hash} AND own.kind = 'owner'`
    const current = run(sql<{ readonly holder: string }>`SELECT own.holder FROM ${own}`)
    const made = run(sql<{ readonly holder: string }>`
      INSERT INTO effect_mcp_client_entries (owner, kind, name, holder) VALUES (${hash}, 'owner', '', ${crypto.randomUUID()})
      ON CONFLICT (owner, kind, name) DO UPDATE SET name = '' RETURNING holder`)
    const description = "has removed this owner since it was opened"
    const removed = Effect.suspend(() => new SqlStoreFailed({ reason: "Removed", description }))
    const id = ((yield* current)[0] ?? (yield* mayCreate ? made : removed)[0])?.holder ?? ""
    const isPresent = sql.and([sql`EXISTS (SELECT 1 FROM ${own} AND own.holder = ${id})`])
    return {
      hash,
      isPresent,
      check: Effect.flatMap(current, ([now]) => (now?.holder === id ? Effect.void : removed)),
      rowOf: (kind, key) => rowOf(name, kind, key),
      read: (row) =>
        Effect.flatMap(
          run(sql<Encrypted>`
            SELECT keyid, ciphertext FROM effect_mcp_client_entries
            WHERE ${at(sql, row)} AND ciphertext IS NOT NULL AND ${isPresent}`),
          ([found]) =>
            found === undefined
              ? Effect.succeed(undefined)
              : Effect.map(keyring.decrypt(placeOf(row), found), (text) => ({ ...found, text }))
        )
    }
  })

/** It runs no statement until its first operation. */
export const withOwner = (tables: Tables, name: string): WithOwner => {
  let opened: Owner | undefined
  const owner = (mayCreate: boolean) =>
    Effect.suspend(() =>
      opened ? Effect.succeed(opened) : Effect.map(open(tables, name, mayCreate), (made) => (opened ??= made))
    )
  return (f, mayCreate = true) => tables.outside(Effect.flatMap(owner(mayCreate), f))
}
