// How long a call through a session takes beside `--version`, which is the cost of starting the command at all.
// Usage, after a build: node bench/session.mjs [pairs]
import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

const target = 1.25
const pairs = Number(process.argv[2] ?? 40)

const inRepo = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url))
const server = ["--", process.execPath, inRepo("node_modules/@modelcontextprotocol/server-everything/dist/index.js")]
const state = mkdtempSync(join(tmpdir(), "effect-mcp-bench-"))

const time = (...args) => {
  const start = performance.now()
  execFileSync(process.execPath, [inRepo("packages/cli/dist/bundle/bin.js"), ...args], {
    env: { ...process.env, XDG_STATE_HOME: state }
  })
  return performance.now() - start
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]
const call = (...where) => time("call", "echo", "message=hello", ...where)

try {
  time("session", "start", "bench", "--idle-timeout", "1m", ...server)
  // The two of a pair run back to back and take turns to go first, so that other load on the machine falls on both.
  const runs = Array.from({ length: pairs }, (_, index) =>
    index % 2 === 0
      ? { version: time("--version"), session: call("--session", "bench") }
      : { session: call("--session", "bench"), version: time("--version") }
  )
  const ratio = median(runs.map(({ session, version }) => session / version))
  console.log(`--version               ${median(runs.map(({ version }) => version)).toFixed(0)} ms`)
  console.log(`call through a session  ${median(runs.map(({ session }) => session)).toFixed(0)} ms`)
  console.log(`call without one        ${median([1, 2, 3].map(() => call(...server))).toFixed(0)} ms`)
  console.log(`median ratio of ${pairs} pairs: ${ratio.toFixed(2)} (target: at most ${target})`)
  if (ratio > target) process.exitCode = 1
} finally {
  time("session", "stop", "bench")
  rmSync(state, { recursive: true })
}
