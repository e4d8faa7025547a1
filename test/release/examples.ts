/** Runs each program in `scratchpad/`. It must print something and end by itself. The agent and the back end have tests of their own. */
import assert from "node:assert/strict"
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
