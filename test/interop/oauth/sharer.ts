// A program that shares a token file with others. It makes a call for each line on its stdin, and prints the outcome.
import { Effect, Layer, Stream } from "#test/effect"
import { nodeClient } from "#test/httpClients"
import { NodeServices } from "#test/platform"
import { runMain } from "#test/program"
import { McpClient, OAuth, OAuthLogin, OAuthStore } from "effect-mcp-client"
import { createInterface } from "node:readline"

const [url = "", file = ""] = process.argv.slice(2)

const print = (line: string) => Effect.sync(() => console.log(line))

const program = Effect.gen(function* () {
  const mcp = yield* McpClient.makeHttp(url, { auth: OAuth.authorizationCode() })
  const lines = Stream.fromAsyncIterable(createInterface({ input: process.stdin }), String)
  const call = Effect.match(mcp.callTool("read"), { onSuccess: () => "ok", onFailure: ({ message }) => message })
  yield* print("connected")
  yield* Stream.runForEach(lines, () => Effect.flatMap(call, print))
})

const Live = Layer.mergeAll(
  Layer.provide(OAuthStore.layerFile(file), NodeServices.layer),
  OAuthLogin.layer({ redirectUri: "http://127.0.0.1/callback", visit: () => Effect.fail("nobody is here to log in") }),
  nodeClient
)

runMain(Effect.provide(Effect.scoped(program), Live))
