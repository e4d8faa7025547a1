/** Serves the server at a URL, reached on one revision, through a gateway on loopback, and prints its own URL. */
import { Effect } from "#test/effect"
import { FetchHttpClient, HttpServer, NodeHttpServer } from "#test/platform"
import { runMain } from "#test/program"
import { McpClient } from "effect-mcp-client"
import { McpGateway } from "effect-mcp-client/gateway"
import { createServer } from "node:http"

const [url, protocol] = process.argv.slice(2)
const node = createServer()

Effect.gen(function* () {
  const gateway = yield* McpGateway.make(
    yield* McpClient.makeHttp(url, { capabilities: McpGateway.capabilities, logLevel: "info", protocol })
  )
  yield* HttpServer.serveEffect(gateway.http({ token: false }))
  console.log(`http://127.0.0.1:${node.address().port}/mcp`)
  return yield* Effect.never
}).pipe(
  Effect.scoped,
  Effect.provide([FetchHttpClient.layer, NodeHttpServer.layer(() => node, { port: 0, host: "127.0.0.1" })]),
  runMain
)
