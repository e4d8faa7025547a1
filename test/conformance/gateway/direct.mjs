// Serves `offers.mjs` on loopback, with sessions before 2026-07-28, and prints its URL.
import {
  localhostHostValidation,
  localhostOriginValidation,
  NodeStreamableHTTPServerTransport,
  toNodeHandler
} from "@modelcontextprotocol/node"
import { createMcpHandler } from "@modelcontextprotocol/server"
import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import { make } from "./offers.mjs"

const handler = createMcpHandler(() => make(handler.notify))
const [stateless, sessions] = [toNodeHandler(handler), new Map()]
const guards = [localhostHostValidation(), localhostOriginValidation()]

const open = async () => {
  const transport = new NodeStreamableHTTPServerTransport({
    sessionIdGenerator: () => crypto.randomUUID(),
    onsessioninitialized: (id) => void sessions.set(id, transport),
    onsessionclosed: (id) => void sessions.delete(id)
  })
  await make(handler.notify).connect(transport)
  return transport
}

const server = createServer(async (request, response) => {
  if (!guards.every((passes) => passes(request, response))) return
  const body = request.method === "POST" ? await json(request).catch(() => null) : undefined
  const id = request.headers["mcp-session-id"]
  const opens = body?.method === "initialize" && request.headers["mcp-protocol-version"] !== "2026-07-28"
  if (id === undefined && !opens) return stateless(request, response, body)
  const transport = opens ? await open() : sessions.get(id)
  return transport ? transport.handleRequest(request, response, body) : response.writeHead(404).end()
})
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/mcp`))
