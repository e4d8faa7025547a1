/** What runs in the browser: the package's main entry, as a web application would use it. */
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import * as Socket from "@effect/platform/Socket"
import { McpClient, type McpError, SocketTransport } from "effect-mcp-client"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"

const overHttp = (url: string) =>
  Layer.provide(McpClient.layerHttp(url, { headers: { Authorization: "Bearer in-a-page" } }), FetchHttpClient.layer)

const overWebSocket = (url: string) =>
  McpClient.layer().pipe(
    Layer.provide(SocketTransport.layerWebSocket(url)),
    Layer.provide(Socket.layerWebSocketConstructorGlobal)
  )

const greet = Effect.gen(function* () {
  const mcp = yield* McpClient.McpClient
  const progress: Array<number> = []
  const onProgress = (event: { progress: number }) => Effect.sync(() => progress.push(event.progress))
  const { content } = yield* mcp.callTool("greet", { name: "世界" }, { onProgress })
  return { revision: (yield* mcp.server).protocolVersion, progress, content }
})

const callTool = (url: string) => {
  const client: Layer.Layer<McpClient.McpClient, McpError.McpError> = url.startsWith("ws")
    ? overWebSocket(url)
    : overHttp(url)
  return greet.pipe(
    Effect.provide(client),
    Effect.catchAll((error) => Effect.succeed({ error: error._tag, message: error.message })),
    Effect.runPromise
  )
}

Object.assign(globalThis, { callTool })
