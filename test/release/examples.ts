/** Runs each program in `scratchpad/`. It must print something and end by itself, but for the back end. `test/desktop` drives the agent. */
import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { root, run, tool } from "./steps.js"

const programs = readdirSync(join(root, "scratchpad")).filter(
  (name) => name.endsWith(".ts") && !/^(agent|scriptedModel)\./.test(name)
)

for (const name of [...programs, "grpc/main.ts", "graphql/main.ts"]) {
  const output = run(root, tool("tsx"), `scratchpad/${name}`)
  assert.notEqual(output.trim(), "", `${name} printed nothing`)
  console.log(`scratchpad/${name}\n${output.replace(/^/gm, "  ")}`)
}

const backend = spawn(process.execPath, ["--import=tsx", "scratchpad/backend/main.ts"], {
  cwd: root,
  env: { PORT: "0" },
  stdio: ["ignore", "pipe", "inherit"]
})
try {
  const [greeting] = await once(backend.stdout, "data", { signal: AbortSignal.timeout(60_000) })
  const [origin] = /http:\/\/[\d.]+:\d+/.exec(greeting)
  const ask = async (user: string, path: string, body?: string) =>
    (await fetch(origin + path, { headers: { cookie: `user=${user}` }, ...(body && { method: "POST", body }) })).text()
  const whoami = (user: string) => ask(user, "/tools/notes__whoami", "{}")
  assert.match(await ask("ada", "/"), /log in at \/login\/notes/)
  assert.match(await ask("ada", "/login/notes"), /"tools":\["notes__whoami"\]/)
  assert.match(await whoami("bob"), /Unauthorized/)
  await ask("bob", "/login/notes")
  for (const user of ["ada", "bob"]) assert.match(await whoami(user), new RegExp(`knows you as ${user}`))
  assert.match(await ask("ada", "/logout/notes", "{}"), /Revoked/)
  assert.match(await whoami("ada"), /Unauthorized/)
  console.log("scratchpad/backend\n  two users logged in and called as themselves, and one logged out")
} finally {
  backend.kill()
}
