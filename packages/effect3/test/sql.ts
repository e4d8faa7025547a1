/** Effect's SQL client and two of its drivers, from this major. */
export * as LibsqlClient from "@effect/sql-libsql/LibsqlClient"
export * as PgClient from "@effect/sql-pg/PgClient"
export * as SqlClient from "@effect/sql/SqlClient"
