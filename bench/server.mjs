// The echo server that every client is measured against. It does as little as it can, so that it is not the limit.
// With --http it listens on loopback and prints its port. With --stateless it speaks 2026-07-28.
import { createServer } from "node:http"

const stateless = process.argv.includes("--stateless")
const capabilities = { tools: {} }
const serverInfo = { name: "echo", version: "1.0.0" }

const tool = (name) => ({
  name,
  description: "Searches the records of one project, and returns those that match the query and the filters.",
  inputSchema: {
    type: "object",
    properties: {
      text: { type: "string", description: "What to look for" },
      limit: { type: "integer", minimum: 1, maximum: 100, description: "How many records to return" },
      order: { type: "string", enum: ["newest", "oldest"] }
    }
  },
  annotations: { readOnlyHint: true }
})

const toolCount = Number(process.env.TOOLS ?? 2)
const texts = new Map()
const once = (key, make) => texts.get(key) ?? texts.set(key, make()).get(key)

const resultOf = ({ method, params }) => {
  switch (method) {
    case "tools/call": {
      const { bytes, text } = params.arguments
      if (bytes === undefined) return `{"content":[{"type":"text","text":${JSON.stringify(text)}}]}`
      return once(bytes, () => Buffer.from(`{"content":[{"type":"text","text":"${"x".repeat(bytes)}"}]}`))
    }
    case "tools/list":
      return once(method, () => {
        const tools = Array.from({ length: toolCount }, (_, n) => tool(["echo", "big"][n] ?? `tool_${n}`))
        return Buffer.from(JSON.stringify({ tools }))
      })
    case "initialize":
      return JSON.stringify({ protocolVersion: params.protocolVersion, capabilities, serverInfo })
    case "server/discover":
      return stateless ? JSON.stringify({ supportedVersions: ["2026-07-28"], capabilities }) : undefined
    default:
      return undefined
  }
}

/** The pieces of the reply, or none for a notification. */
const reply = (line) => {
  const message = JSON.parse(line)
  if (message.id === undefined) return []
  const head = `{"jsonrpc":"2.0","id":${JSON.stringify(message.id)},`
  const result = resultOf(message)
  if (result === undefined) return [`${head}"error":{"code":-32601,"message":"Method not found"}}\n`]
  return typeof result === "string" ? [`${head}"result":${result}}\n`] : [`${head}"result":`, result, "}\n"]
}

if (process.argv.includes("--http")) {
  const server = createServer((request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end()
    let body = ""
    request.setEncoding("utf8").on("data", (chunk) => (body += chunk))
    request.on("end", () => {
      const text = reply(body).join("")
      if (text === "") return response.writeHead(202).end()
      response
        .writeHead(200, { "content-type": "application/json", "content-length": Buffer.byteLength(text) })
        .end(text)
    })
  })
  server.listen(0, "127.0.0.1", () => console.log(server.address().port))
  process.stdin.resume().on("end", () => process.exit())
} else {
  let rest = ""
  process.stdin.setEncoding("utf8").on("data", (chunk) => {
    const lines = (rest + chunk).split("\n")
    rest = lines.pop()
    const pieces = lines.flatMap(reply)
    if (pieces.some((piece) => typeof piece !== "string")) for (const piece of pieces) process.stdout.write(piece)
    else if (pieces.length > 0) process.stdout.write(pieces.join(""))
  })
}
