// A program that shares a token file with others. It makes a call for each line on its stdin, and prints the outcome.
import * as NodeContext from "@effect/platform-node/NodeContext"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import { McpClient, OAuth, OAuthLogin, OAuthStore } from "effect-mcp-client"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { createInterface } from "node:readline"

const [url = "", file = ""] = process.argv.slice(2)

const program = Effect.gen(function* () {
  const mcp = yield* McpClient.makeHttp(url, { auth: OAuth.authorizationCode() })
  const lines = Stream.fromAsyncIterable(createInterface({ input: process.stdin }), String)
  const call = Effect.match(mcp.callTool("read"), { onSuccess: () => "ok", onFailure: ({ message }) => message })
  yield* Console.log("connected")
  yield* Stream.runForEach(lines, () => Effect.flatMap(call, Console.log))
})

const Live = Layer.mergeAll(
  Layer.provide(OAuthStore.layerFile(file), NodeContext.layer),
  OAuthLogin.layer({ redirectUri: "http://127.0.0.1/callback", visit: () => Effect.fail("nobody is here to log in") }),
  NodeHttpClient.layerUndici
)

NodeRuntime.runMain(Effect.provide(Effect.scoped(program), Live))
