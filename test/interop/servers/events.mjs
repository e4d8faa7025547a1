// The official SDK's events. `tick` is read from a log file, so it outlasts the process. With `--http PORT` it prints its URL.
import { toNodeHandler } from "@modelcontextprotocol/node"
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server"
import { EventsExtension } from "@modelcontextprotocol/server/ext/events"
import { nodeWebhookSender } from "@modelcontextprotocol/server/ext/events/node"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { statSync } from "node:fs"
import { createServer } from "node:http"
import { parseArgs } from "node:util"
import * as z from "zod"

const text = { type: "string" }
const { http, log, trust } = parseArgs({ options: { http: text, log: text, trust: text } }).values

const events = new EventsExtension({
  checkIntervalMs: 50,
  defaultNextPollMs: 1000,
  ...(trust && {
    webhookTtlMs: 3000,
    webhookSender: nodeWebhookSender(),
    trustedOrigins: [trust],
    getPrincipal: () => "ada"
  })
})

// The log has one byte for each event.
events.registerEvent("tick", {
  inputSchema: z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) }),
  payloadSchema: z.object({ n: z.number(), region: z.string() }),
  check: ({ maxEvents = 500 }, { region }, cursor) => {
    const { size } = statSync(log)
    const from = cursor === null ? size : Number(cursor)
    const to = Math.min(size, from + maxEvents)
    const page = Array.from({ length: to - from }, (_, at) => ({
      eventId: `e${from + at}`,
      data: { n: from + at, region }
    }))
    return { events: page, cursor: String(to), hasMore: to < size }
  }
})

const make = () => new McpServer({ name: "clock", version: "1.0.0" }, { extensions: [events] })

if (http === undefined) serveStdio(make)
else {
  const handle = toNodeHandler(createMcpHandler(make))
  const server = createServer((request, response) =>
    request.url === "/cut" ? server.closeAllConnections() : void handle(request, response)
  )
  server.listen(Number(http), "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/mcp`))
}
