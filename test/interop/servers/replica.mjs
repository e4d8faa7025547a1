// One replica of a 2026-07-28 server on the official SDK, over HTTP on loopback. Its argument is its name.
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server"
import { once } from "node:events"
import { createServer } from "node:http"
import { Readable } from "node:stream"
import { pipeline } from "node:stream/promises"
import { z } from "zod"

const replica = process.argv[2]
const text = (value) => ({ content: [{ type: "text", text: value }] })

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "replicated", version: "1.0.0" })
  const tool = (name, run, inputSchema = z.object({})) => server.registerTool(name, { inputSchema }, run)
  const regional = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) })
  tool("where", ({ region }) => text(`${region} by ${replica}`), regional)
  tool("ask", (_, { mcpReq }) => {
    const answer = mcpReq.inputResponses?.form
    if (answer) return text(`${answer.content.asker} asked, ${replica} heard`)
    const requestedSchema = { type: "object", properties: { asker: { type: "string", default: replica } } }
    return inputRequired({ inputRequests: { form: inputRequired.elicit({ message: "Who asks?", requestedSchema }) } })
  })
  tool("hang", async (_, { mcpReq }) => {
    const aborted = once(mcpReq.signal, "abort")
    const { progressToken } = mcpReq._meta
    await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress: 0 } })
    await aborted
    console.log("cancelled")
    return text("too late")
  })
  return server
})

const server = createServer(async (incoming, outgoing) => {
  const gone = new AbortController()
  outgoing.on("close", () => gone.abort())
  const { headers, method, url } = incoming
  const body = method === "POST" ? Readable.toWeb(incoming) : undefined
  const request = new Request(`http://127.0.0.1${url}`, { method, headers, body, duplex: "half", signal: gone.signal })
  const response = await handler.fetch(request)
  outgoing.writeHead(response.status, Object.fromEntries(response.headers))
  await pipeline(response.body ?? [], outgoing).catch(() => {})
})
server.listen(0, "127.0.0.1", () => console.log(`listening on 127.0.0.1:${server.address().port}`))
