/** Effect's SQL client and its driver for SQLite, from this major. */
export * as LibsqlClient from "@effect/sql-libsql/LibsqlClient"
export * as SqlClient from "@effect/sql/SqlClient"
