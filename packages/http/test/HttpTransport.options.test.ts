import { Context, Effect, Layer } from "#test/effect"
import { nodeClient } from "#test/httpClients"
import { FetchHttpClient } from "#test/platform"
import { describe, expect, it, itWith } from "#test/vitest"
import * as HttpTransport from "effect-mcp-client/HttpTransport"
import * as Peer from "effect-mcp-client/jsonrpc/Peer"
import * as McpClient from "effect-mcp-client/McpClient"
import * as OAuth from "effect-mcp-client/OAuth"
import { inspect } from "node:util"
import { said, serve, serveStateless, writeEvent } from "./server.js"

class Token extends Context.Service<Token, { value: string }>()("Token") {}

describe("options", () => {
  const it = itWith(nodeClient)

  it.live("reuses its sockets for replies that come as streams", () =>
    Effect.gen(function* () {
      const sockets = new Set()
      const server = yield* serve({
        "tools/call": ({ reply, response }) => {
          sockets.add(response.socket)
          writeEvent(response, reply(said("ok")))
          setImmediate(() => response.end())
        }
      })
      const mcp = yield* McpClient.makeHttp(server.url)
      yield* Effect.replicateEffect(mcp.callTool("echo"), 50)
      expect(sockets.size).toBeLessThan(10)
    })
  )

  it.live("runs a headers Effect for each request, and shows one user nothing cached for another", () =>
    Effect.gen(function* () {
      const token = { value: "alice" }
      const server = yield* serveStateless({
        "tools/list": ({ headers, json, reply }) =>
          json(
            reply({
              tools: [{ name: headers.authorization, inputSchema: { type: "object" } }],
              ttlMs: 600_000,
              cacheScope: "private"
            })
          )
      })
      const headers = Effect.map(Token, ({ value }) => ({ Authorization: value }))
      const mcp = yield* Effect.provideService(McpClient.makeHttp(server.url, { headers }), Token, token)
      expect(yield* Effect.replicateEffect(mcp.listTools(), 2)).toMatchObject([
        [{ name: "alice" }],
        [{ name: "alice" }]
      ])
      token.value = "bob"
      expect(yield* mcp.listTools()).toMatchObject([{ name: "bob" }])
      expect(server.of("tools/list")).toHaveLength(2)
    })
  )

  it.live("fails as Unauthorized when the headers Effect fails", () =>
    Effect.gen(function* () {
      const server = yield* serve()
      const error = yield* Effect.flip(McpClient.makeHttp(server.url, { headers: Effect.fail("the vault is sealed") }))
      expect(error).toMatchObject({ _tag: "Unauthorized", cause: "the vault is sealed" })
      expect(server.visits).toEqual([])
    })
  )

  it.live.each([{ "X-Key": "hush\r\nX-Other: 1" }, { "X-Key": "hush 世界" }, { "X-Key: hush": "" }])(
    "refuses the header %j without quoting it",
    (headers) =>
      Effect.gen(function* () {
        const server = yield* serve()
        const error = yield* Effect.flip(McpClient.makeHttp(server.url, { headers }))
        expect(error._tag).toBe("ConnectionFailed")
        expect(error.message).toContain("X-Key")
        expect(inspect(error)).not.toContain("hush")
        expect(server.visits).toEqual([])
      })
  )

  it.live("sends a password in the URL as Basic, and leaves it and the query out of the name", () =>
    Effect.gen(function* () {
      const server = yield* serve()
      const mcp = yield* McpClient.makeHttp(`${server.url.replace("//", "//me:p%40ss@")}?a=b%20c#top`)
      expect(mcp.name).toBe(server.url)
      expect(server.visits[0]).toMatchObject({
        path: "/mcp?a=b%20c",
        headers: { authorization: `Basic ${btoa("me:p@ss")}` }
      })
    })
  )

  it.live.each(["", "example.test/mcp", "localhost:3000", "file:///mcp", "ws://me:hush@example.test?key=hush"])(
    "refuses the URL %j",
    (url) =>
      Effect.map(Effect.flip(HttpTransport.make(url)), (error) => {
        expect(error.message).toContain("http:// or https://")
        expect(error.message).not.toContain("hush")
      })
  )

  it.live("carries plain JSON-RPC for a Peer", () =>
    Effect.gen(function* () {
      const server = yield* serve({ add: ({ json, reply }) => json(reply(3)) })
      const transport = yield* Layer.build(HttpTransport.layer(server.url))
      const peer = yield* Effect.provide(Peer.make(), transport)
      expect(yield* peer.request("add", [1, 2])).toBe(3)
    })
  )
})

it.live("keeps the options that the Layer of FetchHttpClient was given", () =>
  Effect.gen(function* () {
    const server = yield* serve()
    const init = Layer.succeed(FetchHttpClient.RequestInit, { headers: { "x-from": "layer" } })
    yield* Effect.provide(McpClient.makeHttp(server.url), Layer.provide(FetchHttpClient.layer, init))
    expect(server.visits.map(({ headers }) => headers["x-from"])).toEqual(["layer", "layer", "layer", "layer"])
  })
)

it.live("keeps the options of the fetch client's own Layer in a login", () =>
  Effect.gen(function* () {
    const server = yield* serveStateless({
      "server/discover": ({ status }) => status(401),
      GET: ({ status }) => status(503)
    })
    const init = Layer.succeed(FetchHttpClient.RequestInit, { headers: { "x-from": "layer" } })
    const connect = McpClient.makeHttp(server.url, { auth: OAuth.clientCredentials({ clientId: "mine" }) })
    yield* Effect.flip(Effect.provide(connect, Layer.provide(FetchHttpClient.layer, init)))
    expect(server.of("GET").map(({ headers }) => headers["x-from"])).toEqual(["layer", "layer"])
  })
)

const identityProvider = { issuer: "https://sso.example", clientId: "mine" }

it.live.each([
  ["oauth-client-credentials", OAuth.clientCredentials({ clientId: "mine" })],
  ["enterprise-managed-authorization", OAuth.tokenExchange({ clientId: "mine", identityProvider, idToken: "id" })],
  [undefined, OAuth.deviceCode()]
] as const)("declares the extension that a grant belongs to, in each request: %s", ([extension, auth]) =>
  Effect.gen(function* () {
    const server = yield* serveStateless()
    const transport = HttpTransport.layer(server.url, { auth })
    const mcp = yield* Effect.provide(
      McpClient.make({ capabilities: { extensions: { "x/own": {} } } }),
      yield* Layer.build(transport)
    )
    yield* mcp.listTools()
    const declared = server.visits.map(({ message }) =>
      Object.keys(message.params._meta["io.modelcontextprotocol/clientCapabilities"].extensions)
    )
    const expected = [...["tasks", extension].filter(Boolean).map((name) => `io.modelcontextprotocol/${name}`), "x/own"]
    expect(declared).toEqual([expected, expected])
  }).pipe(Effect.provide(nodeClient))
)
