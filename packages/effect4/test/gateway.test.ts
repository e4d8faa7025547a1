import { Effect, Layer } from "#test/effect"
import { FetchHttpClient, HttpServer, NodeHttpServer } from "#test/platform"
import { expect, it } from "#test/vitest"
import { McpHub } from "effect-mcp-client"
import { McpGateway } from "effect-mcp-client/gateway"
import { FakeServer } from "effect-mcp-client/testing"
import { McpClient, McpProtocol } from "effect/ai"
import { createServer } from "node:http"

it.live.each([McpProtocol.v2025_11_25, McpProtocol.v2026_07_28])(
  "Effect's own client calls through a gateway, in era %#",
  (protocol) =>
    Effect.gen(function* () {
      const { transport } = yield* FakeServer.make({ tools: { echo: ({ text }) => Effect.succeed(text) } })
      const gateway = yield* McpGateway.make(yield* McpHub.make({ a: transport }))
      const node = createServer()
      const services = yield* Layer.build(NodeHttpServer.layer(() => node, { port: 0, host: "127.0.0.1" }))
      yield* Effect.provide(HttpServer.serveEffect(gateway.http({ token: false })), services)
      const url = `http://127.0.0.1:${node.address().port}/mcp`
      const layer = McpClient.layerHttp({ name: "own", version: "1", protocol, url })
      const result = yield* Effect.gen(function* () {
        const mcp = yield* McpClient.McpClient
        const [tool] = yield* mcp.listTools()
        return yield* mcp.callTool({ tool, arguments: { text: "hi" } })
      }).pipe(Effect.provide(Layer.provide(layer, FetchHttpClient.layer)))
      expect(result.content).toMatchObject([{ text: "hi" }])
    })
)
