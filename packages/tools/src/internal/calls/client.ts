/** A client as the bottom of a stack of sources. */
import * as Effect from "#effect/Effect"
import { constTrue } from "#effect/Function"
import * as Stream from "#effect/Stream"
import { Opaque } from "#base/opaque"
import { currentOwner } from "#client/context/owner"
import { sendAndWait } from "#client/toolMembers"
import type { Internals, McpClient } from "#client/types"
import { offersOf } from "../resources/holdings.js"
import { coreOfLeaf } from "./leaf.js"
import type { Core, Leaf, Listing, Servers, Tools } from "./route.js"

const cores = new WeakMap<Internals, Core>()

export const coreOfClient = (mcp: McpClient): Core => {
  const { name, [Opaque]: client, watchTools } = mcp
  const known = cores.get(client)
  if (known) return known
  const instructions = () => new Map([[name, client.supervisor.latest().server.instructions ?? ""]])
  const ownerOf = (server: string) =>
    server === name ? currentOwner(client.context.transport) : Effect.succeed(undefined)
  const listingOf = (tools: Tools): Listing => ({
    name,
    tools: () => tools,
    instructions,
    ownerOf,
    loginOf: (server) => (server === name ? client.context.transport.login : undefined),
    vouchesFor: constTrue
  })
  const leaf: Leaf = {
    list: (_, options) => Effect.map(client.listTools(options), listingOf),
    watch: Stream.map(watchTools, listingOf),
    send: ({ args, expected, name }, options, { awareness, send = sendAndWait }) =>
      send(client, { name, args, expected, awareness }, options)
  }
  const servers: Servers = {
    offers: () => new Map([[name, offersOf(client.supervisor.latest().server.capabilities)]]),
    use: (_, options, f) => f(mcp, options)
  }
  const core = { ...coreOfLeaf(leaf), base: { leaf, servers, guards: [] } }
  cores.set(client, core)
  return core
}
