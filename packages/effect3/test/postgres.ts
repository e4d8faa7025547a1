/** It is apart from `sql.ts`, whose SQLite has native code and so cannot be bundled. */
export * as PgClient from "@effect/sql-pg/PgClient"
