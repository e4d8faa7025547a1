/** The tools of all of a hub's servers as one source, and the routing of each call to its server. */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import { isSameDefinition } from "#client/context/definition"
import { coreOfLeaf } from "#tools/calls/leaf"
import {
  guarded,
  isSameList,
  type Leaf,
  type Listing,
  type Options,
  type Outgoing,
  type Route,
  type Servers,
  type Untyped
} from "#tools/calls/route"
import { mayBelongTo } from "#tools/modelName"
import { coreOf, type McpToolSource, sourceOf } from "#tools/source"
import type { McpClient } from "effect-mcp-client/McpClient"
import { ToolChanged, UnknownTool } from "effect-mcp-client/McpError"
import type { CallToolResult } from "effect-mcp-client/McpSchema"
import type { Changes } from "./changes.js"
import { listed, type Members, named, withoutOrphans } from "./lists.js"
import type { Member } from "./member.js"
import type { Policy } from "./policy.js"
import { holdingsOf } from "./reads.js"
import type { HubError, Tool } from "./types.js"
import { borrow, withinLimits } from "./waiting.js"

type Found = readonly [Member, Tool]

const method = "tools/call"

const known = (members: Members, name: string): Found | undefined => {
  for (const member of members.values()) {
    const tool = member.catalog.tools?.get(name)
    if (tool !== undefined) return [member, tool]
  }
  return undefined
}

/** Starts and asks the servers that an unknown name points to. */
const search = (members: Members, name: string): Effect.Effect<Found, HubError> =>
  Effect.gen(function* () {
    let failure: HubError = new UnknownTool({ tool: name })
    for (const [server, member] of members) {
      if (!mayBelongTo(name, server)) continue
      yield* Effect.andThen(member.restored, member.dropOrphan)
      const started = known(members, name) || !member.mayHaveMore() ? undefined : yield* Effect.result(member.start)
      if (started?._tag === "Failure") failure = started.failure
      const found = known(members, name)
      if (found) return found
    }
    return yield* failure
  })

export const make = (members: Members, changes: Changes, policy: Policy): McpToolSource<Tool, HubError, never> => {
  const toolsNow = (): ReadonlyArray<Tool> => {
    const tools = new Map<string, Tool>()
    for (const member of members.values()) {
      for (const [name, tool] of member.catalog.tools ?? []) {
        if (!tools.has(name) && policy.permits(member, tool.originalName, name)) tools.set(name, tool)
      }
    }
    return [...tools.values()]
  }

  const offersNow: Servers["offers"] = () =>
    new Map(
      [...members].flatMap(([server, { catalog }]) => {
        const offers = catalog.offers()
        return offers ? [[server, offers] as const] : []
      })
    )

  const live: Listing = {
    name: undefined,
    tools: toolsNow,
    instructions: () =>
      new Map(
        [...members].flatMap(([server, { catalog }]) =>
          catalog.snapshot ? [[server, catalog.snapshot.instructions ?? ""] as const] : []
        )
      ),
    ownerOf: (server) => {
      const { current, id } = members.get(server)?.catalog.owner ?? {}
      return current ?? Effect.succeed(id)
    },
    loginOf: (server) => members.get(server)?.catalog.owner?.login,
    vouchesFor: (server) => members.has(server)
  }
  const listingOf = (tools: ReadonlyArray<Tool>): Listing => ({ ...live, tools: () => tools })

  /** Goes on with a tool once it is found. The search counts against the limits of the call. */
  const locate = <A>(
    name: string,
    found: Found | undefined,
    options: Options,
    use: (found: Found, options: Options) => Untyped<A>
  ): Untyped<A> => {
    if (found) {
      const isPermitted = policy.permits(found[0], found[1].originalName, name)
      return isPermitted ? use(found, options) : Effect.fail(new UnknownTool({ tool: name }))
    }
    const server = [...members.keys()].find((server) => mayBelongTo(name, server)) ?? name
    return withinLimits(server, method, options, (served) =>
      Effect.flatMap(search(members, name), (late) => locate(name, late, served(), use))
    )
  }

  /** The server may have started or changed since the tool was looked up, so this compares it with the catalog again. */
  const sendOn = (
    client: McpClient,
    [member, tool]: Found,
    call: Outgoing,
    options: Options,
    route: Route
  ): Untyped<CallToolResult> => {
    const { args, checkAgain, expected, name } = call
    const withFresh = (): Untyped<CallToolResult> => {
      const fresh = member.catalog.tools?.get(name)
      if (!checkAgain) return Effect.fail(new ToolChanged({ server: tool.server, tool: tool.originalName }))
      if (!fresh) return Effect.fail(new UnknownTool({ tool: name }))
      return Effect.flatMap(checkAgain({ tool: fresh, listing: live }), () =>
        sendOn(client, [member, fresh], { name, args, expected: { tool: fresh, isStale: false } }, options, route)
      )
    }
    if (expected && !isSameDefinition(expected.tool, member.catalog.tools?.get(name))) return withFresh()
    const { ask, awareness, send, toolCallId } = route
    const sent = coreOf(client).call(tool.originalName, args, options, {
      guards: [],
      expected,
      send,
      ask,
      toolCallId,
      awareness
    })
    return expected
      ? Effect.catchIf(
          sent,
          (error) => error instanceof ToolChanged,
          () => Effect.flatMap(member.relist(client, options?.timeout), withFresh)
        )
      : sent
  }

  const leaf: Leaf = {
    list: () => Effect.map(listed(members), () => listingOf(toolsNow())),
    watch: withoutOrphans(
      members,
      Stream.map(
        changes.watch(
          () => {
            // On each look, so that a lazy server that is added later is listed too.
            members.forEach((member) => member.ensureListed(false))
            return { tools: toolsNow(), offers: JSON.stringify([...offersNow()]) }
          },
          (a, b) => isSameList(a.tools, b.tools) && a.offers === b.offers
        ),
        ({ tools }) => listingOf(tools)
      )
    ),
    find: (name, options) =>
      locate(name, known(members, name), options, ([, tool]) => Effect.succeed({ tool, listing: live })),
    send: (call, given, route) => {
      // This leaf found it, so it is one of the hub's. Its server is looked up again, since it may have been replaced.
      const tool = call.found?.tool as Tool | undefined
      const member = tool && members.get(tool.server)
      return locate(call.name, member ? [member, tool] : known(members, call.name), given, (found, options) =>
        borrow(found[0], method, options, (client, left) => sendOn(client, found, call, left, route))
      )
    }
  }

  const servers: Servers = {
    offers: offersNow,
    permits: (server, name) => {
      const member = members.get(server)
      return member !== undefined && policy.permits(member, name, name)
    },
    reach: (server, options) => {
      const member = members.get(server)
      if (member === undefined) return Effect.succeed(live)
      const started = Effect.suspend(() => (member.catalog.snapshot ? Effect.void : member.start))
      return withinLimits(server, "resources/read", options, () =>
        Effect.as(Effect.all([member.restored, member.dropOrphan, started]), live)
      )
    },
    holdings: (server) => Effect.flatMap(named(members, server), holdingsOf),
    use: (server, options, f) =>
      Effect.flatMap(named(members, server), (member) => borrow(member, "resources/read", options, f))
  }
  const core = { ...coreOfLeaf(leaf), base: { leaf, servers, guards: [] } }
  return sourceOf(undefined, policy.guard ? guarded(core, policy.guard) : core)
}
