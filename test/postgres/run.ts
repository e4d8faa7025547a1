/** Runs the SQL store's tests on PostgreSQL. Its argument is the folder that holds `initdb` and `pg_ctl`. */
import assert from "node:assert/strict"
import { spawnSync } from "node:child_process"
import { root, tool } from "../release/steps.js"
import { startPostgres } from "./server.js"

assert.ok(process.argv[2], "Name the folder of PostgreSQL's programs.")
const postgres = await startPostgres(process.argv[2])
const { status } = spawnSync(tool("vitest"), ["run", "packages/sql/test"], {
  cwd: root,
  env: { ...process.env, POSTGRES_URL: postgres.url },
  stdio: "inherit"
})
postgres.stop()
process.exitCode = status ?? 1
