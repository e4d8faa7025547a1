/** Consumes `tick` into a file, one number on each line, and keeps its place in a folder. */
import { Effect } from "#test/effect"
import { nodeClient } from "#test/httpClients"
import { KeyValueStore, NodeServices } from "#test/platform"
import { runMain } from "#test/program"
import { McpClient, McpEvents } from "effect-mcp-client"
import { appendFileSync } from "node:fs"
import { join } from "node:path"
import { serve } from "./replicas/ipc.mjs"
import { heap } from "./resources.mjs"

const [url, folder] = process.argv.slice(2)
let last = -1

const handler = ({ data }) =>
  Effect.sync(() => appendFileSync(join(folder, "handled"), `${(last = data?.n ?? "gap")}\n`))

Effect.gen(function* () {
  const client = yield* McpClient.makeHttp(url)
  serve({ heap, last: () => last })
  return yield* McpEvents.consume(client, "tick", { region: "eu" }, handler, { key: "soak" })
}).pipe(
  Effect.scoped,
  Effect.provide(KeyValueStore.layerFileSystem(join(folder, "store"))),
  Effect.provide([NodeServices.layer, nodeClient]),
  runMain
)
