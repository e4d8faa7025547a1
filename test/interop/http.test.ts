/// <reference types="node" />
import { Effect, Schedule, Stream } from "#test/effect"
import { nodeClient } from "#test/httpClients"
import { FetchHttpClient } from "#test/platform"
import { describe, expect, itWith } from "#test/vitest"
import * as McpClient from "effect-mcp-client/McpClient"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { fileURLToPath } from "node:url"
import { proxy } from "../httpServer.js"

const near = (path: string) => new URL(path, import.meta.url)
const everything = "../../node_modules/@modelcontextprotocol/server-everything/dist/index.js"

const textOf = ({ content }: McpSchema.CallToolResult) =>
  content.map((block) => (block.type === "text" ? block.text : "")).join("\n")

/** Starts a server program on a free port of loopback. */
const launch = (program: string, argument: string) =>
  Effect.gen(function* () {
    const args = ["--import", near("../pinToLoopback.mjs").href, fileURLToPath(near(program)), argument]
    const child = yield* Effect.acquireRelease(
      Effect.sync(() => spawn(process.execPath, args, { env: { PORT: "0" }, stdio: ["ignore", "pipe", "ignore"] })),
      (child) => Effect.promise(async () => child.kill("SIGKILL") && (await once(child, "exit")))
    )
    let output = ""
    child.stdout.on("data", (part) => (output += part))
    const printed = (pattern: RegExp) =>
      Effect.retry(
        Effect.suspend(() => Effect.fromNullishOr(pattern.exec(output))),
        Schedule.spaced(10)
      )
    const [address] = yield* printed(/127\.0\.0\.1:\d+(?=\n)/)
    return { origin: `http://${address}`, printed }
  })

describe.each([
  ["Node's client", nodeClient],
  ["fetch", FetchHttpClient.layer]
] as const)("over %s", (_, client) => {
  const it = itWith(client)

  it.live.each([
    { mode: "streamableHttp", path: "/mcp" },
    { mode: "sse", path: "/sse" }
  ])("server-everything in mode $mode works from its URL alone", ({ mode, path }) =>
    Effect.gen(function* () {
      const { origin } = yield* launch(everything, mode)
      const mcp = yield* McpClient.makeHttp(origin + path, {
        roots: [{ uri: "file:///projects/kite" }],
        onSample: () => Effect.succeed({ role: "assistant", model: "m", content: { type: "text", text: "a haiku" } })
      })
      expect((yield* mcp.server).protocolVersion).toBe("2025-11-25")
      expect((yield* mcp.listTools()).map(({ name }) => name)).toContain("echo")
      const messages = Array.from({ length: 32 }, (_, index) => `世界 ${index}`)
      const echoes = yield* Effect.forEach(messages, (message) => mcp.callTool("echo", { message }), {
        concurrency: 32
      })
      expect(echoes.map(textOf)).toEqual(messages.map((message) => `Echo: ${message}`))
      const events = yield* Stream.runCollect(
        mcp.streamTool("trigger-long-running-operation", { duration: 0.1, steps: 2 })
      )
      expect([...events].map(({ _tag }) => _tag)).toEqual(["Progress", "Progress", "Done"])
      expect(textOf(yield* mcp.callTool("trigger-sampling-request", { prompt: "Write" }))).toContain("a haiku")
      expect(textOf(yield* mcp.callTool("get-roots-list"))).toContain("file:///projects/kite")
      const [resource] = yield* mcp.listResources()
      expect((yield* mcp.readResource(resource?.uri ?? "")).contents).toHaveLength(1)
    })
  )

  it.live("a client outlives the replacement of server-everything, which answers a lost session with 400", () =>
    Effect.gen(function* () {
      const servers = yield* Effect.replicateEffect(launch(everything, "streamableHttp"), 2, { concurrency: 2 })
      const mcp = yield* McpClient.makeHttp(`${yield* proxy(() => servers[0]?.origin)}/mcp`)
      expect(textOf(yield* mcp.callTool("echo", { message: "before" }))).toBe("Echo: before")
      servers.shift()
      expect(textOf(yield* mcp.callTool("echo", { message: "after" }))).toBe("Echo: after")
    })
  )

  it.live("two 2026-07-28 replicas behind a round-robin proxy serve one client", () =>
    Effect.gen(function* () {
      const replicas = yield* Effect.forEach(["a", "b"], (name) => launch("servers/replica.mjs", name), {
        concurrency: 2
      })
      let turn = 0
      const origin = yield* proxy(() => replicas[turn++ % 2]?.origin)
      const mcp = yield* McpClient.makeHttp(`${origin}/mcp`, {
        onElicit: () => Effect.succeed({ action: "accept", content: {} })
      })
      expect((yield* mcp.server).protocolVersion).toBe("2026-07-28")
      yield* mcp.listTools()

      // The SDK refuses a call whose Mcp-Param-Region header does not match its argument.
      const answers = yield* Effect.replicateEffect(mcp.callTool("where", { region: "Zürich" }), 2)
      expect(answers.map(textOf).toSorted()).toEqual(["Zürich by a", "Zürich by b"])
      expect(textOf(yield* mcp.callTool("ask"))).toMatch(/^(a asked, b heard|b asked, a heard)$/)

      yield* Stream.runHead(mcp.streamTool("hang"))
      yield* Effect.raceAll(replicas.map(({ printed }) => printed(/cancelled/)))
    })
  )
})
