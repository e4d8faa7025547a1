// A server of 2025-11-25 on stdio, for `comparison.test.ts`. Its argument names the one thing that is odd about it.
import { spawn } from "node:child_process"
import { createInterface } from "node:readline"

const [oddity] = process.argv.slice(2)

if (oddity === "banner") console.log("Server ready")

const child = oddity === "child" ? spawn("sleep", ["60"], { stdio: "ignore" }) : undefined

const tools = ["ok", "exit"].map((name) => ({ name, inputSchema: { type: "object" } }))

const results = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "compared", version: "1" }
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools: oddity === "invalid" ? [...tools, { name: "bad", inputSchema: 7 }] : tools }),
  "tools/call": () => ({ content: [{ type: "text", text: `${child?.pid}` }] })
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) continue
  if (params?.name === "exit") {
    process.stderr.write("out of cheese\n", () => process.exit(37))
    continue
  }
  const reply = method in results ? { result: results[method]() } : { error: { code: -32601, message: "Not found" } }
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }))
}
process.exit(0)
