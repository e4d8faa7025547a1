/** Each user's hub and stores. They are built at the user's first request, and dropped half an hour after the last. */
import { KeyValueStore } from "@effect/platform"
import { Effect, Layer, LayerMap } from "effect"
import { McpClient, McpHub, OAuth } from "effect-mcp-client"
import { SqlStore } from "effect-mcp-client/sql"
import { Servers } from "./Servers.js"

const hub = Effect.gen(function* () {
  const { urls } = yield* Servers
  const clients = [...urls].map(([name, url]) => [name, McpClient.makeHttp(url, { auth: OAuth.stored() })] as const)
  const catalogStore = yield* KeyValueStore.KeyValueStore
  return yield* McpHub.make(Object.fromEntries(clients), { lazy: true, idleTimeout: "1 minute", catalogStore })
})

export class Users extends LayerMap.Service<Users>()("Users", {
  // The Layers are made here, for each user. One that was a constant would be built once, and shared by all.
  lookup: (user: string) => Layer.provideMerge(Layer.scoped(McpHub.McpHub, hub), SqlStore.layerOwner(user)),
  idleTimeToLive: "30 minutes"
}) {}
