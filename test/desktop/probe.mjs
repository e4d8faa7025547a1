// A server that tries what it is told to, and says how that went. With `stubborn` it outlives its stdin.
import * as fs from "node:fs"
import { createInterface } from "node:readline"

const [habit, lastWords] = process.argv.slice(2)
console.error("probe is up")
if (habit === "stubborn") setInterval(() => {}, 1000)
if (habit === "stubborn") process.on("SIGTERM", () => lastWords && process.exit(fs.writeFileSync(lastWords, "SIGTERM")))

const tools = {
  fetch: async ({ url }) => (await fetch(url)).text(),
  read: ({ path }) => fs.readFileSync(path, "utf8"),
  write: ({ path }) => fs.writeFileSync(path, "written") ?? "written",
  env: ({ name }) => process.env[name] ?? "unset",
  args: () => JSON.stringify(process.argv.slice(2)),
  exit: ({ code }) => process.exit(code)
}
const results = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "probe", version: "1" }
  }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": async ({ arguments: args, name }) => {
    const text = await Promise.try(tools[name], args).catch(() => "refused")
    return { content: [{ type: "text", text }] }
  }
}
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) continue
  const reply = results[method] ? { result: await results[method](params) } : { error: { code: -32601, message: "No" } }
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }))
}
