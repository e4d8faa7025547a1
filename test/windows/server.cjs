// An MCP server whose one tool tells how it was started. With STAY set, it outlasts the end of its input.
if (process.env.STAY) setTimeout(() => {}, 120_000)

const { argv, env, pid } = process
const results = {
  initialize: {
    protocolVersion: "2025-06-18",
    serverInfo: { name: "self", version: "1" },
    capabilities: { tools: {} }
  },
  "tools/list": { tools: [{ name: "self", inputSchema: { type: "object" } }] },
  "tools/call": { content: [], structuredContent: { args: argv.slice(2), cwd: process.cwd(), env: { ...env }, pid } }
}

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { id, method } = JSON.parse(line)
    const outcome = method in results ? { result: results[method] } : { error: { code: -32601, message: "Unknown" } }
    if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...outcome })}\r\n`)
  })
