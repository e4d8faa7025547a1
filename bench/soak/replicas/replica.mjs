/** One replica of a back end, as in docs/guides/users.md. It never drops a user, so that idle ones can be weighed. */
import { effectContext } from "#effect/Layer"
import { getText } from "#major/keyValueStore"
import { Context, Effect, Layer, LayerMap, Redacted } from "#test/effect"
import { nodeClient, setHeader } from "#test/httpClients"
import { HttpClient, KeyValueStore } from "#test/platform"
import { runMain } from "#test/program"
import { PgClient } from "#test/postgres"
import { McpClient, McpHub, OAuth, OAuthStore } from "effect-mcp-client"
import { SqlStore } from "effect-mcp-client/sql"
import { heap } from "../resources.mjs"
import { serve } from "./ipc.mjs"

const { database, key, name, urls } = JSON.parse(process.argv[2])

const servers = Object.fromEntries(
  Object.entries(urls).map(([server, url]) => [server, McpClient.makeHttp(url, { auth: OAuth.stored() })])
)

/** On a busy machine, a listing has to wait longer than usual to be sure of every server. */
const options = { lazy: true, idleTimeout: "2 seconds", startupWait: "1 minute" }

const servicesOf = (user) =>
  Effect.gen(function* () {
    const store = yield* SqlStore.SqlStore
    const [logins, catalogStore] = [store.logins(user), store.values(user)]
    const stores = Context.add(Context.make(OAuthStore.OAuthStore, logins), KeyValueStore.KeyValueStore, catalogStore)
    const hub = yield* Effect.provide(McpHub.make(servers, { ...options, catalogStore }), stores)
    return Context.add(stores, McpHub.McpHub, hub)
  })

const routes = {
  begin: (_, server) =>
    Effect.gen(function* () {
      const { pending, url } = yield* OAuth.begin(urls[server], { redirectUri: "https://app.example/callback" })
      yield* (yield* KeyValueStore.KeyValueStore).set("pending", Redacted.value(pending))
      return url.href
    }),
  complete: (_, callback) =>
    Effect.gen(function* () {
      const values = yield* KeyValueStore.KeyValueStore
      const pending = yield* getText(values, "pending")
      yield* values.remove("pending")
      return yield* Effect.as(OAuth.complete(pending, callback), "logged in")
    }),
  list: () => Effect.flatMap(McpHub.McpHub, (hub) => Effect.map(hub.listTools(), (tools) => tools.length)),
  call: (user, server) =>
    Effect.flatMap(McpHub.McpHub, (hub) =>
      Effect.map(hub.callTool(`${server}__whoami`, { user }), (result) => result.content[0].text)
    )
}

const program = Effect.gen(function* () {
  const users = yield* LayerMap.make((user) => effectContext(servicesOf(user)), { idleTimeToLive: "1 hour" })
  const asUser = (route) => (user, argument) =>
    route(user, argument).pipe(
      Effect.provide(users.get(user)),
      Effect.provide(services),
      Effect.catch((error) => Effect.succeed(error.needsLogin ? "needs a login" : error.message)),
      Effect.runPromise
    )
  const services = yield* Effect.context()
  serve({ ...Object.fromEntries(Object.entries(routes).map(([name, route]) => [name, asUser(route)])), heap })
  return yield* Effect.never
})

const Named = Layer.effect(
  HttpClient.HttpClient,
  Effect.map(HttpClient.HttpClient, HttpClient.mapRequest(setHeader("x-replica", name)))
)

program.pipe(
  Effect.scoped,
  Effect.provide(
    Layer.provide(SqlStore.layer({ keys: [Redacted.make(key)] }), PgClient.layer({ url: Redacted.make(database) }))
  ),
  Effect.provide(Layer.provide(Named, nodeClient)),
  runMain
)
