/** The servers that `write.ts` stores things about, and that the tests meet again. The samples hold their data. */
import { Effect, Layer, Redacted } from "#test/effect"
import { HttpClient } from "#test/platform"
import { McpClient, McpConfig, McpHub, McpLargeResults, OAuth, type OAuthStore, PublicAddress } from "effect-mcp-client"
import { McpUsers, SqlStore } from "effect-mcp-client/sql"
import { FakeAuthorizationServer, FakeHttpClient, FakeServer } from "effect-mcp-client/testing"

export const search = {
  name: "search",
  title: "Search",
  description: "Finds notes, also in 日本語.",
  inputSchema: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
  annotations: { readOnlyHint: true }
} as const

export const book = { name: "book", description: "Books a table.", inputSchema: { type: "object" } } as const

export const form = {
  message: "How many?",
  requestedSchema: { type: "object", properties: { guests: { type: "number" } }, required: ["guests"] }
} as const

export const notesServer = (options: FakeServer.Options = {}) =>
  FakeServer.make({
    url: "https://notes.example/mcp",
    instructions: "Search before you write.",
    tools: {
      search: {
        ...search,
        handler: ({ query }, { progress }) => Effect.as(progress({ progress: 1 }), `Found ${String(query)}`)
      },
      book: { ...book, handler: (_, { elicit }) => Effect.as(elicit(form), "Booked") }
    },
    prompts: { greet: () => Effect.succeed("Hello") },
    resources: { "notes://today": "Nothing yet" },
    resourceTemplates: { "notes://day/{date}": () => Effect.succeed("Nothing then") },
    ...options
  })

/** Keeps its state in `requestState`, as a real server does, so that another instance can finish the call. */
export const bookingServer = FakeServer.make({
  tools: {},
  handlers: {
    "tools/call": (params) =>
      Effect.succeed(
        params.requestState === undefined
          ? {
              resultType: "input_required",
              requestState: "table 7",
              inputRequests: { party: { method: "elicitation/create", params: form }, where: { method: "roots/list" } }
            }
          : { resultType: "complete", content: [], structuredContent: { ...params, _meta: undefined } }
      )
  }
})

/** A server that wants a login. Its issuer numbers its clients and tokens, so the same steps give the same tokens. */
export const protectedServer = Effect.gen(function* () {
  const issuer = yield* FakeAuthorizationServer.make()
  const server = yield* FakeServer.make({
    url: "https://mail.example/mcp",
    authorization: { server: issuer, scopes: ["mail"] },
    tools: { whoami: (_, { user }) => Effect.succeed(user) }
  })
  const { url } = server
  const online = Effect.provide(FakeHttpClient.layer([server]))
  const begin = online(OAuth.begin(url, { redirectUri: "https://app.example/callback" }))
  const complete = (begun: { readonly url: string | URL; readonly pending: string | Redacted.Redacted }) =>
    online(Effect.flatMap(issuer.authorize(begun.url, "ada"), (callback) => OAuth.complete(begun.pending, callback)))
  const whoami = McpClient.makeHttp(url, { auth: OAuth.stored() }).pipe(
    Effect.flatMap((mcp) => mcp.callTool("whoami")),
    Effect.scoped,
    online
  )
  return { issuer, server, begin, complete, logIn: Effect.flatMap(begin, complete), whoami }
})

/** A login with every field that the fake issuer leaves out, under a name with an account. */
export const fullLogin = {
  key: "https://files.example/mcp#work",
  login: {
    issuer: "https://id.example",
    tokenEndpoint: "https://id.example/token",
    revocationEndpoint: "https://id.example/revoke",
    resource: "https://files.example/mcp",
    scopes: ["read", "write"],
    client: {
      id: "registered",
      source: "registration",
      authMethod: "client_secret_basic",
      secret: "made-up-secret",
      terms: { redirectUri: "http://127.0.0.1/callback", scopes: ["read", "write"], expiresAt: 4102444800000 }
    },
    dpopKey: { x: "made-up-x", y: "made-up-y", d: "made-up-d" },
    accessToken: "made-up-access",
    tokenType: "DPoP",
    refreshToken: "made-up-refresh",
    renewAt: 4102444800000,
    settings: { scope: "read write" }
  } satisfies OAuthStore.Login
}

export const sqlKeys = [Redacted.make(btoa("a key that only the samples use."))]

/** One server under three names: with a key, from a config, and with no key. */
export const hubServers = (notes: FakeServer.FakeServer) =>
  Effect.map(McpConfig.parse(JSON.stringify({ mcpServers: { configured: { url: notes.url } } })), (config) => ({
    keyed: { connect: notes.transport, key: { region: "eu", token: Redacted.make("made-up-token") } },
    ...McpHub.serversOf(config),
    bare: notes.transport
  }))

/** A server with events and a long result, and a client of it. */
export const newsServer = Effect.gen(function* () {
  const server = yield* FakeServer.make({
    url: "https://news.example/mcp",
    events: { story: {} },
    tools: { archive: () => Effect.succeed(`${"Old news.\n".repeat(200)}The last story.`) }
  })
  const mcp = yield* Effect.provide(McpClient.makeHttp(server.url), FakeHttpClient.layer([server]))
  const publish = (...numbers) => Effect.forEach(numbers, (n) => server.emit("story", { n }))
  return { server, mcp, publish, long: McpLargeResults.make(mcp, { key: "chat", maxLength: 1000 }) }
})

export const hookUrl = "https://app.example/hooks"

/** A back end whose calls all wait for approval. `mail` is everyone's, and users may add `notes`. */
export const backEnd = Effect.gen(function* () {
  const [{ issuer, server: mail }, notes] = [yield* protectedServer, yield* notesServer()]
  const web = Layer.succeed(HttpClient.HttpClient, FakeHttpClient.make([mail, notes]))
  const users = yield* McpUsers.make({
    redirectUri: "https://app.example/callback",
    servers: { mail: { url: mail.url } },
    hub: { approve: () => Effect.succeed("ask" as const) }
  }).pipe(
    Effect.provide(Layer.provide(PublicAddress.layerBehindProxy(), web)),
    Effect.provideService(SqlStore.SqlStore, yield* SqlStore.make({ keys: sqlKeys }))
  )
  return { issuer, notes, users }
})
