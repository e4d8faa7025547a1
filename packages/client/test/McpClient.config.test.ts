import { Config, ConfigProvider, Effect, Layer } from "#test/effect"
import { ChildProcess, HttpClient, HttpClientResponse } from "#test/platform"
import { expect, it } from "#test/vitest"
import * as McpClient from "effect-mcp-client/McpClient"
import * as FakeProcess from "effect-mcp-client/testing/FakeProcess"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"

class Files extends McpClient.Tag("Files")<Files>() {}

const settings = { PROGRAM: "files", URL: "http://127.0.0.1/mcp", KEY: "k-12345", PROTOCOL: "2025-06-18" }
const configured = Effect.provide(ConfigProvider.layer(ConfigProvider.fromUnknown(settings)))

it.effect("takes the command, options and variables from Config, beside plain ones", () =>
  Effect.gen(function* () {
    const server = yield* FakeServer.make({ protocol: "2025-06-18" })
    const processes = yield* FakeProcess.make({ serve: server.transport })
    const layer = Files.layerStdioConfig(
      Config.map(Config.String("PROGRAM"), (file) => ChildProcess.make(file)),
      {
        protocol: Config.Literal("2025-06-18", "PROTOCOL"),
        env: { KEY: Config.Redacted("KEY"), MODE: "plain" }
      }
    )
    expect((yield* Effect.provide(Files, Layer.provide(layer, processes.layer))).name).toBe("Files")
    expect(yield* processes.latest).toMatchObject({
      command: { command: "files" },
      env: { KEY: "k-12345", MODE: "plain" }
    })
    expect((yield* server.received)[0]?.method).toBe("initialize")
  }).pipe(configured)
)

it.effect.each([
  { form: "a record of Configs", headers: { "x-a": Config.Redacted("KEY") } },
  { form: "a Config of a record", headers: Config.all({ "x-a": Config.String("KEY") }) },
  { form: "an Effect", headers: Effect.succeed({ "x-a": "k-12345" }) }
])("takes the URL from Config, and headers as $form", ({ headers }) =>
  Effect.gen(function* () {
    const seen = new Set<string>()
    const http = HttpClient.make((request, url) => {
      seen.add(`${url.href} ${request.headers["x-a"]}`)
      return Effect.succeed(HttpClientResponse.fromWeb(request, new Response(null, { status: 401 })))
    })
    const layer = McpClient.layerHttpConfig(Config.URL("URL"), { headers })
    const error = yield* Layer.launch(layer).pipe(Effect.provideService(HttpClient.HttpClient, http), Effect.flip)
    expect(error._tag).toBe("Unauthorized")
    expect([...seen]).toEqual(["http://127.0.0.1/mcp k-12345"])
  }).pipe(configured)
)

it.effect("names a missing setting, and starts nothing", () =>
  Effect.gen(function* () {
    const processes = yield* FakeProcess.make()
    const layer = McpClient.layerStdioConfig(ChildProcess.make("a"), { env: { KEY: Config.Redacted("ABSENT") } })
    const error = yield* Effect.flip(Layer.launch(Layer.provide(layer, processes.layer)))
    expect([error._tag, String(error as unknown)]).toEqual(["ConfigError", expect.stringMatching(/\bABSENT\b/)])
    expect(yield* processes.started).toEqual([])
  }).pipe(configured)
)
