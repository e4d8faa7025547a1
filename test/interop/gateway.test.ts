import { Effect, Layer, Redacted } from "#test/effect"
import { ChildProcess, FetchHttpClient, HttpServer, NodeHttpServer, NodeServices } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import * as V2 from "@modelcontextprotocol/client"
import { Client } from "@modelcontextprotocol/sdk/client/index.js"
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js"
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js"
import { McpClient, McpHub } from "effect-mcp-client"
import { McpGateway } from "effect-mcp-client/gateway"
import { FakeServer } from "effect-mcp-client/testing"
import { createServer, request } from "node:http"
import { fileURLToPath } from "node:url"
import { reference } from "./stdio.js"

const headers = { authorization: "Bearer open-sesame" }
const local = (program) =>
  McpClient.makeStdio(ChildProcess.make(process.execPath, [fileURLToPath(new URL(program, import.meta.url))]), {
    capabilities: McpGateway.capabilities,
    logLevel: "info"
  })

const listen = (servers, options = {}) =>
  Effect.gen(function* () {
    const gateway = yield* McpGateway.make(yield* Effect.provide(McpHub.make(servers), NodeServices.layer))
    const node = createServer()
    const services = yield* Layer.build(NodeHttpServer.layer(() => node, { port: 0, host: "127.0.0.1" }))
    yield* Effect.provide(
      HttpServer.serveEffect(gateway.http({ token: Redacted.make("open-sesame"), ...options })),
      services
    )
    yield* Effect.addFinalizer(() => Effect.sync(() => node.closeAllConnections()))
    return new URL(`http://127.0.0.1:${node.address().port}/mcp`)
  })

const officials = {
  "1.x": (url, answer) => {
    const client = new Client({ name: "a", version: "1" }, { capabilities: { elicitation: {} } })
    client.setRequestHandler(ElicitRequestSchema, answer)
    return [client, new StreamableHTTPClientTransport(url, { requestInit: { headers } })]
  },
  "2.x": (url, answer) => {
    const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode: "auto" } }
    const client = new V2.Client({ name: "b", version: "1" }, options)
    client.setRequestHandler("elicitation/create", answer)
    return [client, new V2.StreamableHTTPClientTransport(url, { requestInit: { headers } })]
  }
}

describe("a gateway over HTTP", () => {
  it.live("serves real servers of both eras to the official clients, side by side", () =>
    Effect.gen(function* () {
      const url = yield* listen({ old: local(reference("everything")), new: local("servers/workshop.mjs") })
      const visit = async ([name, open]) => {
        const [client, transport] = open(url, () => ({ action: "accept", content: { name } }))
        await client.connect(transport)
        const call = async (tool, args) => (await client.callTool({ name: tool, arguments: args })).content[0].text
        expect((await client.listTools()).tools.map((tool) => tool.name)).toEqual(
          expect.arrayContaining(["old__echo", "new__add"])
        )
        expect(await call("old__echo", { message: name })).toBe(`Echo: ${name}`)
        expect(await call("new__order", {})).toContain(name)
        expect((await client.readResource({ uri: "note://today" })).contents).toHaveLength(1)
        expect((await client.getPrompt({ name: "new__plan", arguments: { wood: "oak" } })).messages).toHaveLength(1)
        await client.close()
      }
      yield* Effect.promise(() => Promise.all(Object.entries(officials).map(visit)))
    })
  )

  it.live("wants its token, its own host and origin, a bounded body and few sessions", () =>
    Effect.gen(function* () {
      const { transport } = yield* FakeServer.make({ tools: { hi: () => Effect.succeed("hi") } })
      const url = yield* listen({ a: transport }, { maxSessions: 1, maxBodyBytes: 1000 })
      const initialize = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params: {} })
      const post = (more, body = initialize) =>
        Effect.promise(
          () =>
            new Promise((resolve) => {
              const all = { ...headers, "content-type": "application/json", ...more }
              const sent = request(url, { method: "POST", headers: all, agent: false }, (response) =>
                resolve(response.resume())
              )
              sent.write(body)
              sent.end()
            })
        )
      for (const [status, more, body] of [
        [401, { authorization: "Bearer open-sesam" }],
        [403, { host: "other.example" }],
        [403, { origin: "http://127.0.0.1:1" }],
        [415, { "content-type": "text/plain" }],
        [413, { "content-length": 2000 }, "x".repeat(2000)],
        [413, {}, "x".repeat(2000)],
        [400, {}, "{"],
        [200, { origin: url.origin }]
      ])
        expect([more, (yield* post(more, body)).statusCode]).toEqual([more, status])
      const first = (yield* post({})).headers["mcp-session-id"]
      const connect = McpClient.makeHttp(url, { headers, protocol: "2025-11-25" })
      const mcp = yield* Effect.provide(connect, FetchHttpClient.layer)
      expect((yield* mcp.callTool("a__hi")).content[0].text).toBe("hi")
      expect((yield* post({ "mcp-session-id": first })).statusCode).toBe(404)
    })
  )
})
