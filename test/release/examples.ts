/** Runs each program in `scratchpad/`. It must print something and end by itself. */
import assert from "node:assert/strict"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { root, run, tool } from "./steps.js"

for (const name of readdirSync(join(root, "scratchpad")).filter((name) => name.endsWith(".ts"))) {
  const output = run(root, tool("tsx"), `scratchpad/${name}`)
  assert.notEqual(output.trim(), "", `${name} printed nothing`)
  console.log(`scratchpad/${name}\n${output.replace(/^/gm, "  ")}`)
}
