/** A source that a user wrote. Guards judge the tools that it lists, and its own `callTool` runs each of them. */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import { snapshotOf } from "#base/snapshot"
import { isSameDefinition } from "#client/context/definition"
import { ToolChanged } from "effect-mcp-client/McpError"
import type { CallToolResult, JsonObject } from "effect-mcp-client/McpSchema"
import { originOf, statedOriginOf } from "./call.js"
import { handedOver, isCarrier, prepareCarrier } from "./carrier.js"
import { cross } from "./crossing.js"
import { coreOfLeaf, lookUp, withPrepared } from "./leaf.js"
import {
  type Core,
  emptyRoute,
  type Found,
  type Leaf,
  type Listing,
  makeSeen,
  type Options,
  type Prepared,
  type Route,
  type Seen,
  type Tools,
  type Untyped
} from "./route.js"

export interface Foreign {
  readonly name?: string | undefined
  readonly listTools: () => Untyped<Tools>
  readonly watchTools: Stream.Stream<Tools, unknown, unknown>
  readonly callTool: (name: string, args: JsonObject | undefined, options: Options) => Untyped<CallToolResult>
}

const listingOf = (name: string | undefined, tools: Tools, beneath: Seen): Listing => {
  const ours = () => [...beneath.listings.values()]
  const isClaimedBy = (listing: Listing, server: string) =>
    listing.name === undefined
      ? !listing.vouchesFor(server)
      : listing.tools().some((tool) => statedOriginOf(tool)?.server === server)
  return {
    name,
    tools: () => tools,
    instructions: () => new Map(ours().flatMap((listing) => [...listing.instructions()])),
    vouchesFor: (server) =>
      name !== undefined || (ours().length > 0 && !ours().some((one) => isClaimedBy(one, server))),
    beneath
  }
}

/** The call as the one of our sources that listed this tool would prepare it. */
const prepareBeneath = ({ listing, tool }: Found, args: JsonObject, options: Options, route: Route) => {
  for (const [core, tools] of listing.beneath?.entries ?? []) {
    const own = tools.find((one) => one.name === tool.name) ?? tools.find((one) => one.inputSchema === tool.inputSchema)
    if (own) return core.prepare(own.name, args, options, { ...route, expected: undefined, seen: listing.beneath })
  }
  return undefined
}

/**
 * `isWrapper` is false for the host's own tools. Those have only the names that they list, and their definitions say
 * nothing of a tool of the same name that they call.
 */
export const coreOfForeign = (source: Foreign, isWrapper: boolean): Core => {
  const list: Leaf["list"] = ({ guards, looksInside, passed = [] }) => {
    const seen = makeSeen()
    const listed = cross({ guards: [], passed: [...guards, ...passed], seen, looksInside }, undefined, () =>
      source.listTools()
    )
    return Effect.map(listed, (tools) => listingOf(source.name, tools, seen))
  }

  const send: Leaf["send"] = ({ args, expected, found, name }, options, route) => {
    const passed = [...route.guards, ...(route.passed ?? [])]
    const seen = found ? found.listing.beneath : route.seen
    // A list that the source has remembered may be of any age.
    const held = expected && found && !seen?.entries.size ? { ...expected, isStale: true } : expected
    const onward = { ...route, guards: [], passed, seen, expected: isWrapper ? held : undefined }
    // What hooks see is frozen, and the user's code may change what it is given.
    const sent = cross(onward, { name, tool: found?.tool }, () =>
      source.callTool(name, args && Object.isFrozen(args) ? snapshotOf(args) : args, options)
    )
    // A source of ours beneath checks the definition as it sends. Without one, only another listing can tell.
    if (!found || (seen?.entries.size && !expected?.isStale)) return sent
    return Effect.flatMap(list(emptyRoute, options), ({ tools }) =>
      isSameDefinition(
        found.tool,
        tools().find((tool) => tool.name === name)
      )
        ? sent
        : Effect.fail(new ToolChanged(originOf(source, found.tool)))
    )
  }

  const watch = Stream.suspend(() =>
    Stream.map(source.watchTools, (tools) => listingOf(source.name, tools, makeSeen()))
  )
  const leaf: Leaf = { list, watch, send }
  const core = coreOfLeaf(leaf)

  /** The guards cross with the call, to be applied to the inner tool. */
  const prepareCarried = (found: Found, args: JsonObject, options: Options, route: Route): Untyped<Prepared> => {
    const { listing, tool } = found
    const run = (inner?: Prepared) => (given: Options) =>
      cross({ ...route, seen: listing.beneath, expected: inner?.expected() }, { name: tool.name, tool }, () =>
        source.callTool(tool.name, args, given)
      )
    const beneath = prepareBeneath(found, args, options, route)
    return beneath
      ? Effect.map(beneath, (inner) => ({ ...inner, run: run(inner) }))
      : Effect.succeed(prepareCarrier(source, tool, args, route, run()))
  }

  const prepare: Core["prepare"] = (name, args, options, route) =>
    Effect.flatMap(lookUp(leaf, name, options, route), (found) => {
      if (isCarrier(found.tool)) return prepareCarried(found, handedOver(args, route), options, route)
      const isFirst = route.afterHooks === undefined && route.guards.some((guard) => guard.around)
      const afterHooks: Route["afterHooks"] = isFirst ? {} : undefined
      return withPrepared(leaf, found, args, afterHooks ? { ...route, afterHooks } : route, true, (prepared) => {
        const beneath = Effect.suspend(() => {
          const inner = prepareBeneath(found, prepared.call.args, options, { ...route, guards: [] })
          return inner ? Effect.flatMap(inner, ({ asks }) => asks()) : Effect.succeed([])
        })
        const run: Prepared["run"] = (given) =>
          Effect.flatMap(prepared.run(given), (result) => afterHooks?.finish?.(result) ?? Effect.succeed(result))
        return Effect.succeed({ ...prepared, run, asks: () => prepared.asks(beneath) })
      })
    })

  return {
    ...core,
    prepare,
    call: (name, args, options, route) =>
      isWrapper && route.guards.length === 0 && !route.seen?.listings.has(leaf)
        ? core.call(name, args, options, route)
        : Effect.flatMap(prepare(name, args, options, route), ({ run }) => run(options))
  }
}
