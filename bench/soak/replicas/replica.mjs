/** One replica of a back end on `McpUsers`. */
import { Effect, Layer, Redacted } from "#test/effect"
import { nodeClient, setHeader } from "#test/httpClients"
import { HttpClient } from "#test/platform"
import { runMain } from "#test/program"
import { PgClient } from "#test/postgres"
import { McpUsers, SqlStore } from "effect-mcp-client/sql"
import { setTimeout } from "node:timers/promises"
import { heap } from "../resources.mjs"
import { serve } from "./ipc.mjs"

const { database, key, name, urls } = JSON.parse(process.argv[2])

const options = {
  redirectUri: "https://app.example/callback",
  servers: Object.fromEntries(Object.entries(urls).map(([server, url]) => [server, { url }])),
  // On a busy machine, a listing has to wait longer than usual to be sure of every server.
  hub: { idleTimeout: "2 seconds", startupWait: "1 minute" }
}

const routes = {
  begin: ({ login }, server) => Effect.map(login(server), ({ href }) => href),
  complete: ({ completeLogin }, callback) => Effect.as(completeLogin(callback), "logged in"),
  list: ({ hub }) => Effect.map(hub.listTools(), (tools) => tools.length),
  call: ({ hub }, server, user) =>
    Effect.map(hub.callTool(`${server}__whoami`, { user }), ({ content }) => content[0].text)
}

/** Effect's `HttpClient` holds something of each response until its finalizer has run, some time after a collection. */
const settledHeap = async () => {
  heap()
  await setTimeout(500)
  return heap()
}

const program = Effect.gen(function* () {
  const users = yield* McpUsers.make(options)
  const asUser = (route) => (id, argument) =>
    Effect.flatMap(users.get(id), (user) => route(user, argument, id)).pipe(
      Effect.scoped,
      Effect.catch((error) => Effect.succeed(error.needsLogin ? "needs a login" : error.message)),
      Effect.runPromise
    )
  serve({
    ...Object.fromEntries(Object.entries(routes).map(([name, route]) => [name, asUser(route)])),
    heap: settledHeap
  })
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
