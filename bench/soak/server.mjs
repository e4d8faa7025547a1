// A server that misbehaves on request. Each tool is a way to do so.
import { once } from "node:events"
import { createInterface } from "node:readline"

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
const text = (text) => ({ content: [{ type: "text", text }] })
const lines = createInterface({ input: process.stdin })

const tools = {
  echo: (args, answer) => answer(text(args.text)),
  // It ignores cancellation, so its answer may come after the caller has gone.
  late: (args, answer) => setTimeout(() => answer(text(args.text)), args.millis),
  never: () => {},
  crash: () => process.exit(3),
  deaf: (_, answer) => {
    lines.pause()
    setTimeout(() => process.exit(), 120_000)
    answer(text("deaf"))
  },
  flood: async ({ count }, answer) => {
    for (let n = 0; n < count; n++) {
      const params = { level: "info", data: `${n} ${"x".repeat(200)}` }
      if (!send({ method: "notifications/message", params })) await once(process.stdout, "drain")
    }
    answer(text("flooded"))
  }
}

lines.on("line", (line) => {
  const { id, method, params } = JSON.parse(line)
  const answer = (result) => send({ id, result })
  if (method === "tools/call") tools[params.name](params.arguments, answer)
  else if (method === "tools/list") answer({ tools: [{ name: "echo", inputSchema: { type: "object" } }] })
  else if (method === "initialize") {
    answer({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "soak", version: "1" } })
  } else if (id !== undefined) send({ id, error: { code: -32601, message: "Method not found" } })
})
