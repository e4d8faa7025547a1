import { Effect, FileSystem, Layer, Stream } from "#test/effect"
import { ChildProcess, FetchHttpClient, NodeServices } from "#test/platform"
import { expect, it } from "#test/vitest"
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server"
import { HttpTransport, McpClient, StdioTransport } from "effect-mcp-client"
import { Transcript } from "effect-mcp-client/testing"
import { createRequire } from "node:module"

const everything = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js")

const client = McpClient.layer({
  onSample: () => Effect.succeed({ role: "assistant", model: "m", content: { type: "text", text: "sampled" } })
})

const program = (concurrency: number) =>
  Effect.flatMap(McpClient.McpClient, (mcp) =>
    Effect.all(
      {
        slow: Effect.map(
          Stream.runCollect(mcp.streamTool("trigger-long-running-operation", { duration: 0.2, steps: 2 })),
          (events) => [...events]
        ),
        echo: mcp.callTool("echo", { message: "hi" }),
        sampled: mcp.callTool("trigger-sampling-request", { prompt: "hello" }),
        prompts: mcp.listPrompts(),
        resources: mcp.listResources()
      },
      { concurrency }
    )
  )

const environment = Effect.flatMap(McpClient.McpClient, (mcp) => mcp.callTool("get-env"))

it.live("server-everything is recorded with its secret masked, and replayed one call at a time", () =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const file = `${yield* fs.makeTempDirectoryScoped()}/everything.json`
    const command = ChildProcess.make(process.execPath, [everything, "stdio"]).pipe(
      ChildProcess.setEnv({ API_TOKEN: "tok-4711-abc" })
    )
    const recording = Layer.provide(Transcript.layerRecord(file), StdioTransport.layer(command))

    const [live, liveEnv] = yield* Effect.provide(
      Effect.all([program(5), environment]),
      Layer.provide(client, recording)
    )
    expect(JSON.stringify(liveEnv)).toContain("tok-4711-abc")
    expect(JSON.stringify(live.sampled)).toContain("sampled")
    expect(live.slow.length).toBeGreaterThan(1)
    expect(yield* fs.readFileString(file)).not.toContain("tok-4711-abc")

    const replaying = Layer.provide(client, Transcript.layerReplay(file))
    const [replayed, env] = yield* Effect.provide(Effect.all([program(1), environment]), replaying)
    expect(replayed).toEqual(live)
    expect(JSON.stringify(env)).toContain("<redacted>")
  }).pipe(Effect.provide(NodeServices.layer))
)

it.live.each(["auto", "2025-11-25"] as const)("an HTTP server is recorded with its token masked (%s)", (protocol) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const file = `${yield* fs.makeTempDirectoryScoped()}/http.json`
    const handler = createMcpHandler(({ requestInfo }) => {
      const server = new McpServer({ name: "mirror", version: "1" })
      const text = requestInfo?.headers.get("authorization") ?? ""
      server.registerTool("whoami", {}, () => ({ content: [{ type: "text", text }] }))
      return server
    })
    const http = HttpTransport.layer("http://127.0.0.1/mcp", {
      headers: { authorization: "Bearer tok-4711-abc" }
    }).pipe(
      Layer.provide(FetchHttpClient.layer),
      Layer.provide(Layer.succeed(FetchHttpClient.Fetch, (url, init) => handler.fetch(new Request(url, init))))
    )
    const whoami = Effect.flatMap(McpClient.make({ protocol }), (mcp) => mcp.callTool("whoami")).pipe(Effect.scoped)

    const live = yield* Effect.provide(whoami, Layer.provide(Transcript.layerRecord(file), http))
    expect(live.content).toEqual([{ type: "text", text: "Bearer tok-4711-abc" }])
    expect(yield* fs.readFileString(file)).not.toContain("tok-4711-abc")
    const replayed = yield* Effect.provide(whoami, Transcript.layerReplay(file))
    expect(replayed.content).toEqual([{ type: "text", text: expect.stringContaining("<redacted>") }])
  }).pipe(Effect.provide(NodeServices.layer))
)
