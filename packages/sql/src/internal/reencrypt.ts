/** Moves every row to the current key, while replicas go on reading and writing. */
import * as Effect from "#effect/Effect"
import * as Option from "#effect/Option"
import type { Encrypted } from "./keyring.js"
import { run, type SqlStoreFailed } from "./SqlStoreFailed.js"
import { at, placeOf, type Row, storePlace, type Tables } from "./tables.js"

/** What `reencrypt` did, in rows. */
export interface Reencrypted {
  /** How many rows were encrypted again under the first key. */
  readonly rewritten: number
  /** How many rows are damaged, or under a key that is not among `keys`. They are left as they are. */
  readonly unreadable: number
}

const pageSize = 50

export const reencrypt = ({ keyring, sql }: Tables): Effect.Effect<Reencrypted, SqlStoreFailed> =>
  Effect.gen(function* () {
    const recrypt = (place: string, old: Encrypted) =>
      Effect.flatMap(keyring.decrypt(place, old), (text) => keyring.encrypt(place, text))
    const pageAfter = (last: Row | undefined) =>
      run(sql<Row & Encrypted>`
        SELECT * FROM effect_mcp_client_entries
        WHERE (owner, kind, name) > (${last?.owner ?? ""}, ${last?.kind ?? ""}, ${last?.name ?? ""})
          AND keyid <> ${keyring.current}
        ORDER BY owner, kind, name LIMIT ${sql.literal(String(pageSize))}`)
    const counts = { rewritten: 0, unreadable: 0 }
    for (let page = yield* pageAfter(undefined); page.length > 0; page = yield* pageAfter(page.at(-1))) {
      for (const row of page) {
        const next = Option.getOrUndefined(yield* Effect.option(recrypt(placeOf(row), row)))
        if (next === undefined) {
          counts.unreadable++
          continue
        }
        // A row that was written meanwhile holds something newer, and stays.
        const written = yield* run(sql`
          UPDATE effect_mcp_client_entries SET keyid = ${next.keyid}, ciphertext = ${next.ciphertext}
          WHERE ${at(sql, row)} AND ciphertext = ${row.ciphertext} RETURNING name`)
        counts.rewritten += written.length
      }
    }
    // This comes last, so that a replica without the old key cannot start until the rows have been moved.
    for (const store of yield* run(sql<Encrypted>`SELECT * FROM effect_mcp_client_store`)) {
      const next = yield* recrypt(storePlace, store)
      yield* run(sql`UPDATE effect_mcp_client_store SET keyid = ${next.keyid}, ciphertext = ${next.ciphertext}`)
    }
    return counts
  })
