/** Settings that only PostgreSQL has. */
import { getText } from "#major/keyValueStore"
import { Deferred, Effect, Fiber, Redacted } from "#test/effect"
import { SqlClient } from "#test/sql"
import { describe, expect, it } from "#test/vitest"
import { SqlStore } from "effect-mcp-client/sql"
import { readFileSync } from "node:fs"
import { database } from "./database.js"

const keys = [Redacted.make(Buffer.alloc(32, 1).toString("base64"))]
const concurrently = (effects) => Effect.all(effects, { concurrency: "unbounded" })

const setup = Effect.gen(function* () {
  const connect = yield* database
  const sql = yield* connect()
  const [{ name }] = yield* sql`SELECT current_database() AS name`
  return {
    sql,
    set: (setting) => sql.unsafe(`ALTER DATABASE ${String(name)} SET ${setting}`),
    replica: Effect.flatMap(connect(), (own) =>
      Effect.provideService(SqlStore.make({ keys }), SqlClient.SqlClient, own)
    ),
    schemas: sql`SELECT DISTINCT schemaname AS name FROM pg_tables WHERE tablename LIKE 'effect_mcp_client%'`
  }
})

describe.runIf(process.env["POSTGRES_URL"])("PostgreSQL", () => {
  it.live.each(["repeatable read", "serializable"])("at %s, lets replicas meet on a row", (level) =>
    Effect.gen(function* () {
      const { replica, set } = yield* setup
      yield* set(`default_transaction_isolation = '${level}'`)
      const stores = yield* concurrently(Array(4).fill(replica))
      yield* stores[0].values("ada").set("count", "0")
      const round = (store) =>
        Effect.all([
          store.values("ada").set("key", "value"),
          store.values("ada").modify("count", (n) => `${Number(n) + 1}`),
          store.logins("ada").update("https://notes.example/mcp", Effect.succeed)
        ])
      yield* concurrently(stores.map((store) => Effect.all(Array(5).fill(round(store)))))
      expect(yield* getText(stores[0].values("ada"), "count")).toBe("20")
    })
  )

  it.live("runs a statement again that a cancel has hit", () =>
    Effect.gen(function* () {
      const { replica, sql } = yield* setup
      const values = (yield* replica).values("ada")
      yield* values.set("key", "value")
      const cancel = sql`SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`
      const start = yield* Deferred.make()
      const reading = yield* Effect.forkChild(Effect.andThen(Deferred.await(start), getText(values, "key")))
      yield* sql.withTransaction(
        Effect.all([
          sql`LOCK effect_mcp_client_entries`,
          Deferred.succeed(start, 0),
          Effect.repeat(Effect.delay(cancel, 10), { until: (hit) => hit.length > 0 })
        ])
      )
      expect(yield* Fiber.join(reading)).toBe("value")
    })
  )

  it.live("makes no tables where a read of them fails", () =>
    Effect.gen(function* () {
      const { replica, schemas, set, sql } = yield* setup
      yield* replica
      yield* Effect.all([sql`CREATE SCHEMA app`, set("search_path = app, public"), set("lock_timeout = '50ms'")])
      const [locked, done] = [yield* Deferred.make(), yield* Deferred.make()]
      const hold = Effect.all([sql`LOCK effect_mcp_client_store`, Deferred.succeed(locked, 0), Deferred.await(done)])
      const maintenance = yield* Effect.forkChild(sql.withTransaction(hold))
      yield* Deferred.await(locked)
      expect((yield* Effect.flip(replica)).message).toContain("lock timeout")
      yield* Effect.andThen(Deferred.succeed(done, 0), Fiber.join(maintenance))
      expect(yield* schemas).toEqual([{ name: "public" }])
    })
  )

  it.live("migrates tables where they are, further down the search path", () =>
    Effect.gen(function* () {
      const { replica, schemas, set, sql } = yield* setup
      yield* Effect.all([sql`CREATE SCHEMA "Our Data"`, sql`SET search_path = "Our Data"`])
      const dump = readFileSync(new URL("samples/version-1.sql", import.meta.url), "utf8")
      for (const statement of dump.trim().split("\n")) yield* sql.unsafe(statement)
      yield* set(`search_path = public, "Our Data"`)
      expect(yield* getText((yield* replica).values("ada"), "colour")).toBe("green")
      expect(yield* schemas).toEqual([{ name: "Our Data" }])
    })
  )
})
