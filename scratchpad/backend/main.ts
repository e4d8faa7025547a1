/**
 * A web back end with a hub for each user, on SQLite: `npm run backend [-- SERVER_URL ...]`. It is a demonstration, and
 * believes whoever a request says that it is from: see `currentUser` in `routes.ts`.
 *
 * For several replicas, put `PgClient.layer` in the place of `LibsqlClient.layer`.
 */
import { HttpServer } from "@effect/platform"
import { NodeHttpServer, NodeRuntime } from "@effect/platform-node"
import { LibsqlClient } from "@effect/sql-libsql"
import { Config, Console, Effect, Layer, Redacted } from "effect"
import { SqlStore } from "effect-mcp-client/sql"
import { randomBytes } from "node:crypto"
import { createServer } from "node:http"
import { routes } from "./routes.js"
import { layerFake, layerRemote } from "./Servers.js"
import { Users } from "./Users.js"

/** With a `STORE_KEY`, logins are kept in `backend.db`. Without one, the database is in memory. */
const Store = Config.redacted("STORE_KEY").pipe(
  Config.map((key) => ({ key, url: "file:backend.db" })),
  Config.withDefault({ key: Redacted.make(randomBytes(32).toString("base64")), url: ":memory:" }),
  Effect.map(({ key, url }) => Layer.provide(SqlStore.layer({ keys: [key] }), LibsqlClient.layer({ url }))),
  Layer.unwrapEffect
)

const greeting = (origin: string) => `Listening at ${origin}. It believes any cookie, so keep it to this machine.
Open ${origin}/as/ada in a browser, or try:

  curl -b user=ada ${origin}/
  curl -b user=ada -L ${origin}/login/notes
  curl -b user=ada -d '{}' ${origin}/tools/notes__whoami
  curl -b user=bob -d '{}' ${origin}/tools/notes__whoami
  curl -b user=ada -X POST ${origin}/logout/notes`

const serve = HttpServer.addressFormattedWith((origin) =>
  Effect.andThen(HttpServer.serveEffect(routes(origin)), Console.log(greeting(origin)))
)

const Listener = NodeHttpServer.layerConfig(createServer, {
  host: Config.succeed("127.0.0.1"),
  port: Config.withDefault(Config.integer("PORT"), 3000)
})

const urls = process.argv.slice(2)

Layer.scopedDiscard(serve).pipe(
  Layer.provide([Users.Default, Listener]),
  Layer.provide([Store, urls.length > 0 ? layerRemote(urls) : layerFake]),
  Layer.launch,
  NodeRuntime.runMain
)
