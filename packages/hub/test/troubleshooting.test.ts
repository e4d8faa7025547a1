/** Brings about each failure that the page on troubleshooting quotes, and holds the quotation to the real message. */
import { Effect, Redacted, Schema } from "#test/effect"
import { KeyValueStore } from "#test/platform"
import { expect, it } from "#test/vitest"
import { McpClient, McpConfig, McpHub, McpTool, McpToolPins, McpToolSource } from "effect-mcp-client"
import { FakeAuthorizationServer, FakeHttpClient, FakeProcess, FakeServer } from "effect-mcp-client/testing"
import { readFileSync } from "node:fs"

const page = readFileSync(new URL("../../../docs/reference/troubleshooting.md", import.meta.url), "utf8")

/** The first cell of each row that quotes a message, without its backticks. ` … ` stands for any text. */
const quotations = Array.from(page.matchAll(/^\| The message has .*?\n\n/gms), ([table]) => table)
  .flatMap((table) => table.trim().split("\n").slice(2))
  .map((row) => row.split("|")[1].trim().replaceAll("`", ""))

const tools = {
  ok: () => Effect.succeed("fine"),
  slow: () => Effect.never,
  crash: (_, { crash }) => crash,
  ask: (_, { elicit }) => elicit({ message: "Sure?", requestedSchema: { properties: {} } })
}

const using = (use, script = {}, options = {}) =>
  Effect.gen(function* () {
    const server = yield* FakeServer.make({ tools, ...script })
    return yield* use(yield* Effect.provide(McpClient.make(options), server.layer), server)
  })

const spawning = (script, options = {}) =>
  Effect.gen(function* () {
    const { servers } = yield* McpConfig.parse('{ "mcpServers": { "notes": { "command": "notes" } } }')
    yield* Effect.provide(McpConfig.connect(servers[0], options), (yield* FakeProcess.make(script)).layer)
  })

/** The `HttpClient` is a fake, so no request leaves this process. */
const reaching = (url: string, script = {}, options = {}) =>
  Effect.flatMap(FakeServer.make(script), (server) =>
    Effect.provide(McpClient.makeHttp(url, options), FakeHttpClient.layer([server]))
  )

const failures = {
  "could not start": spawning({ failToSpawn: "NotFound" }),
  "the process exited with code": spawning({ onStart: (process) => process.exit(1) }),
  "no answer to … connectTimeout": spawning({}, { connectTimeout: 50 }),
  "could not connect": reaching("https://other.example/mcp"),
  "answered HTTP 404": reaching("https://mcp.example/"),
  allowInsecureHttp: reaching("http://mcp.example/mcp", {}, { headers: { "X-Api-Key": Redacted.make("secret") } }),
  "not authorized": Effect.flatMap(FakeAuthorizationServer.make(), (server) =>
    reaching("https://mcp.example/mcp", { authorization: { server } })
  ),
  "speaks MCP … and this client": using(() => Effect.void, { protocol: "2025-06-18" }, { protocol: "2025-11-25" }),
  "no answer to tools/call": using((mcp) => mcp.callTool("slow", {}, { timeout: 10 })),
  "The request may have run": using((mcp) => mcp.callTool("crash")),
  "the server's session was lost": using(
    (mcp, server) =>
      mcp
        .callTool("ok")
        .pipe(Effect.andThen(server.crash), Effect.andThen(mcp.ping()), Effect.andThen(mcp.callTool("ok"))),
    { protocol: "2025-11-25" }
  ),
  "the client's scope was closed": Effect.flatMap(Effect.scoped(using(Effect.succeed)), (mcp) => mcp.callTool("ok")),
  "did not send tools/call": using((mcp) => mcp.callTool("ok", { count: NaN })),
  "sent an invalid payload": using((mcp) => mcp.call(McpTool.make("ok", { output: Schema.Number }))),
  "does not offer": using((mcp) => mcp.getPrompt("review")),
  "needs … from the client": using((mcp) => mcp.callTool("ask")),
  "went past … limits.": using((mcp) => mcp.listTools(), {}, { limits: { maxItems: 1 } }),
  "No tool … is on offer": using((_, { transport }) =>
    Effect.flatMap(McpHub.make({ notes: transport }), (hub) => hub.callTool("ok"))
  ),
  "was refused": using((mcp) => McpToolSource.approve(mcp, () => Effect.succeed("ask")).callTool("ok")),
  "is held back until it is accepted": using((mcp, server) =>
    Effect.gen(function* () {
      const pinned = yield* McpToolPins.make(mcp)
      yield* pinned.listTools()
      yield* server.setTool("ok", { description: "Changed", handler: tools.ok })
      yield* pinned.callTool("ok")
    }).pipe(Effect.provide(KeyValueStore.layerMemory))
  )
}

it("each message that the page quotes is brought about here", () => expect(quotations).toEqual(Object.keys(failures)))

it.live.each(quotations)("a real message has: %s", (quotation) =>
  Effect.map(Effect.flip(failures[quotation]), ({ message }) => {
    for (const words of quotation.split(" … ")) expect(message).toContain(words)
  })
)
