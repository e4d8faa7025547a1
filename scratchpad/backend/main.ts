/**
 * A chat back end with a page, on Effect 4, to copy as a template. `npm run backend` starts it on loopback, with SQLite in a
 * temporary folder and with demonstration servers. `settings.ts` has what a real one sets, such as PostgreSQL.
 */
import { NodeClusterSocket, NodeCrypto, NodeHttpServer, NodeRuntime, NodeServices } from "@effect/platform-node"
import { LibsqlClient } from "@effect/sql-libsql"
import { PgClient } from "@effect/sql-pg"
import { Console, Effect, FileSystem, Layer, Option, type Redacted } from "effect"
import { McpApps } from "effect-mcp-client/v4"
import { PublicHttp } from "effect-mcp-client/v4/node"
import { McpUsers, SqlStore } from "effect-mcp-client/v4/sql"
import { ClusterWorkflowEngine, type MessageStorage, RunnerAddress, type Sharding, SingleRunner } from "effect/cluster"
import { HttpRouter, HttpServer } from "effect/http"
import type { SqlClient } from "effect/sql"
import { createServer } from "node:http"
import * as ScriptedModel from "../scriptedModel.js"
import * as Demo from "./demo.js"
import * as Routes from "./routes.js"
import { settings } from "./settings.js"
import * as Workflow from "./workflow.js"

const onSqlite = Layer.unwrap(
  Effect.gen(function* () {
    const folder = yield* (yield* FileSystem.FileSystem).makeTempDirectoryScoped()
    return SingleRunner.layer({ runnerStorage: "memory" }).pipe(
      Layer.provide(NodeCrypto.layerDigest),
      Layer.provideMerge(LibsqlClient.layer({ url: `file:${folder}/backend.db` }))
    )
  })
)

/** Any number of replicas share the database. When one is lost, the others take over its turns within seconds. */
const onPostgres = (url: Redacted.Redacted, host: string, port: number) =>
  NodeClusterSocket.layer({
    shardingConfig: {
      runnerAddress: Option.some(RunnerAddress.make(host, port)),
      shardLockRefreshInterval: "2 seconds",
      shardLockExpiration: "10 seconds",
      entityMessagePollInterval: "2 seconds"
    }
  }).pipe(Layer.provideMerge(PgClient.layer({ url })))

const Backend = Layer.unwrap(
  Effect.gen(function* () {
    const { cluster, database, key, ...given } = yield* settings
    const listening = HttpServer.formatAddress((yield* HttpServer.HttpServer).address)
    const origin = given.origin ?? listening
    // Cookies do not tell ports apart, so views need another host's name.
    const viewOrigin = given.viewOrigin ?? listening.replace("127.0.0.1", "localhost")
    const demo = given.servers === undefined ? yield* Demo.start : undefined

    const Users = McpUsers.layer({
      redirectUri: `${origin}/callback`,
      servers: given.servers ?? demo?.shared,
      hub: { client: { capabilities: McpApps.capabilities } }
    }).pipe(
      Layer.provide([SqlStore.layer({ keys: [key] }), PublicHttp.layer({ allow: demo ? [demo.origin] : given.allow })])
    )

    const Cluster: Layer.Layer<
      Sharding.Sharding | MessageStorage.MessageStorage | SqlClient.SqlClient,
      Error,
      FileSystem.FileSystem
    > = database ? onPostgres(database, cluster.host, cluster.port) : onSqlite
    const greeting = `Open ${origin}${demo ? `, and add the server ${demo.toAdd}` : ""}`
    return HttpRouter.serve(Routes.layer({ origin, viewOrigin, suggestion: demo?.toAdd }), {
      disableLogger: true,
      disableListenLog: true
    }).pipe(
      Layer.tap(() => Console.log(greeting)),
      Layer.provide(Workflow.layer),
      Layer.provide([ClusterWorkflowEngine.layer, Users, ScriptedModel.layer(Demo.script)]),
      Layer.provide(Cluster)
    )
  })
)

const Listener = Layer.unwrap(
  Effect.map(settings, ({ host, port }) => NodeHttpServer.layer(createServer, { host, port }))
)

Backend.pipe(Layer.provide([Listener, NodeServices.layer]), Layer.launch, NodeRuntime.runMain)
