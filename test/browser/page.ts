/** What runs in the browser: the package's main entry, as a web application would use it. */
import * as Effect from "#effect/Effect"
import * as FetchHttpClient from "#effect/http/FetchHttpClient"
import * as Socket from "#effect/socket/Socket"
import { McpClient, SocketTransport } from "effect-mcp-client"

const overHttp = (url: string) =>
  Effect.provide(McpClient.makeHttp(url, { headers: { Authorization: "Bearer in-a-page" } }), FetchHttpClient.layer)

const overWebSocket = (url: string) =>
  McpClient.make().pipe(
    Effect.provide(SocketTransport.layerWebSocket(url)),
    Effect.provide(Socket.layerWebSocketConstructorGlobal)
  )

const greet = (mcp: McpClient.McpClient) =>
  Effect.gen(function* () {
    const progress: Array<number> = []
    const onProgress = (event: { progress: number }) => Effect.sync(() => progress.push(event.progress))
    const { content } = yield* mcp.callTool("greet", { name: "世界" }, { onProgress })
    return { revision: (yield* mcp.server).protocolVersion, progress, content }
  })

const callTool = (url: string) =>
  new Promise((resolve) =>
    Effect.flatMap(url.startsWith("ws") ? overWebSocket(url) : overHttp(url), greet).pipe(
      Effect.scoped,
      Effect.match({
        onSuccess: resolve,
        onFailure: (error) => resolve({ error: error._tag, message: error.message })
      }),
      Effect.runFork
    )
  )

Object.assign(globalThis, { callTool })
