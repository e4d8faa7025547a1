/** A new database for each test: a SQLite file, or one on the server at `POSTGRES_URL`. */
import { Context, Effect, Layer, Redacted } from "#test/effect"
import { PgClient } from "#test/postgres"
import { LibsqlClient, SqlClient } from "#test/sql"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"

const server = process.env["POSTGRES_URL"]

const connect = (layer) => Effect.map(Layer.build(layer), (context) => Context.get(context, SqlClient.SqlClient))

/** With one connection, whatever held it during a refresh would stop all other statements. */
const postgres = (url: string, options = {}) =>
  connect(PgClient.layer({ url: Redacted.make(url), maxConnections: 1, ...options }))

/** Gives a function that connects to it. */
export const database = Effect.gen(function* () {
  if (server === undefined) {
    const folder = mkdtempSync(join(tmpdir(), "sql-store-"))
    yield* Effect.addFinalizer(() => Effect.sync(() => rmSync(folder, { recursive: true })))
    return (options = {}) => connect(LibsqlClient.layer({ url: pathToFileURL(join(folder, "db")).href, ...options }))
  }
  const name = `test_${crypto.randomUUID().replaceAll("-", "")}`
  yield* Effect.scoped(Effect.flatMap(postgres(server), (sql) => sql.unsafe(`CREATE DATABASE ${name}`)))
  return (options = {}) => postgres(new URL(name, server).href, options)
})
