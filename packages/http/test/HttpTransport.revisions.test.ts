import { Effect } from "#test/effect"
import { FetchHttpClient } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import * as McpClient from "effect-mcp-client/McpClient"
import { said, serve, serveSse, serveStateless, type Visit, writeEvent } from "./server.js"

const connect = (url: string, options: McpClient.HttpOptions = {}) =>
  Effect.provide(McpClient.makeHttp(url, options), FetchHttpClient.layer)

const refuse =
  (code: number, message: string, data?: unknown) =>
  ({ json, message: { id } }: Visit) =>
    json({ jsonrpc: "2.0", id, error: { code, message, data } }, 400)

describe("a 2026-07-28 server that goes back to a handshake revision", () => {
  const rollBack = (refusal: (visit: Visit) => void) =>
    Effect.gen(function* () {
      let isNew = true
      const result = { supportedVersions: ["2026-07-28"], capabilities: { tools: {} }, tools: [], ...said("new") }
      const server = yield* serve({
        "*": (visit) => {
          if (isNew) return visit.json(visit.reply(result))
          return visit.headers["mcp-method"] === undefined ? visit.usual() : refusal(visit)
        }
      })
      const mcp = yield* connect(server.url, { reconnect: false })
      expect(yield* mcp.callTool("a")).toMatchObject(said("new"))
      isNew = false
      return { mcp, server }
    })

  it.live.each([
    ["lists its revisions", refuse(-32022, "no", { supported: ["2025-06-18"] })],
    ["refuses in plain text", ({ status }: Visit) => status(400, {}, "Bad Request: Unsupported protocol version")]
  ] as const)("is greeted, and sent the call again, where it %s", ([, refusal]) =>
    Effect.gen(function* () {
      const { mcp, server } = yield* rollBack(refusal)
      expect(yield* mcp.callTool("a")).toMatchObject(said("ok"))
      expect((yield* mcp.server).protocolVersion).toBe("2025-06-18")
      expect(server.of("initialize")).toHaveLength(1)
    })
  )

  it.live.each(["callTool", "ping"] as const)(
    "is greeted at the next call where %s meets an error of the server's own",
    (member) =>
      Effect.gen(function* () {
        const { mcp, server } = yield* rollBack(refuse(-32000, "Bad Request: No valid session ID provided"))
        const error = yield* Effect.flip(member === "ping" ? mcp.ping() : mcp.callTool("a"))
        expect(error).toMatchObject({ _tag: "RemoteError", code: -32000 })
        expect(server.of("initialize")).toEqual([])
        expect(yield* mcp.callTool("a")).toMatchObject(said("ok"))
      })
  )

  it.live("is not suspected where the 400 is about a tool's arguments", () =>
    Effect.gen(function* () {
      const server = yield* serveStateless({ "tools/call": refuse(-32602, "sessionId is required") })
      const mcp = yield* connect(server.url)
      expect(yield* Effect.flip(mcp.callTool("a"))).toMatchObject({ _tag: "RemoteError", code: -32602 })
      yield* mcp.listTools()
      expect([server.of("server/discover").length, server.of("tools/call").length]).toEqual([1, 1])
    })
  )
})

it.live.each([
  ["2025-06-18", "2025-06-18"],
  ["2024-11-05", undefined]
] as const)("over HTTP+SSE, each message after agreeing on %s has the version header %s", ([protocolVersion, header]) =>
  Effect.gen(function* () {
    const server = yield* serveSse({
      initialize: ({ reply, response }) => writeEvent(response, reply({ protocolVersion, capabilities: { tools: {} } }))
    })
    const mcp = yield* connect(server.url, { mode: "sse" })
    yield* mcp.callTool("a")
    expect(server.visits.map(({ headers, what }) => [what, headers["mcp-protocol-version"]])).toEqual([
      ["GET", undefined],
      ["initialize", undefined],
      ["notifications/initialized", header],
      ["tools/call", header]
    ])
  })
)
