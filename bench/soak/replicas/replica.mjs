/** One replica of a back end, built as docs/sql.md says. It never drops a user, so that idle ones can be weighed. */
import { getText } from "#major/keyValueStore"
import { Effect, Layer, LayerMap, Redacted } from "#test/effect"
import { nodeClient, setHeader } from "#test/httpClients"
import { HttpClient, KeyValueStore } from "#test/platform"
import { runMain } from "#test/program"
import { PgClient } from "#test/postgres"
import { McpClient, McpHub, OAuth } from "effect-mcp-client"
import { SqlStore } from "effect-mcp-client/sql"
import { heap } from "../resources.mjs"
import { serve } from "./ipc.mjs"

const { database, key, name, urls } = JSON.parse(process.argv[2])

const hub = Effect.flatMap(KeyValueStore.KeyValueStore, (catalogStore) => {
  const servers = Object.entries(urls).map(([server, url]) => [server, McpClient.makeHttp(url, { auth: OAuth.stored() })])
  return McpHub.make(Object.fromEntries(servers), { lazy: true, idleTimeout: "2 seconds", catalogStore })
})

const lookup = (user) =>
  Layer.provideMerge(Layer.unwrap(Effect.map(hub, (hub) => Layer.succeed(McpHub.McpHub, hub))), SqlStore.layerOwner(user))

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
  const users = yield* LayerMap.make(lookup, { idleTimeToLive: "1 hour" })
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

const Named = Layer.effect(HttpClient.HttpClient, Effect.map(HttpClient.HttpClient, HttpClient.mapRequest(setHeader("x-replica", name))))

program.pipe(
  Effect.scoped,
  Effect.provide(Layer.provide(SqlStore.layer({ keys: [Redacted.make(key)] }), PgClient.layer({ url: Redacted.make(database) }))),
  Effect.provide(Layer.provide(Named, nodeClient)),
  runMain
)
