/** The shape of a tool source, and what its wrappers and consumers need to know of one. */
import * as Effect from "#effect/Effect"
import type { Stream } from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { childOf } from "#base/json"
import { Opaque } from "#base/opaque"
import { type Expected, heedsExpected, isDefinitionChanged, isSameDefinition } from "#client/context/definition"
import type { CallOptions } from "effect-mcp-client/McpClient"
import type { CallToolResult, JsonObject, Tool } from "effect-mcp-client/McpSchema"
import { UnknownTool } from "./errors.js"

/**
 * Anything that lists tools and runs them. `T` is the type of its tools. A call fails with `E` and needs the services
 * `R`, and a listing fails with `ListE`.
 */
export interface McpToolSource<out T extends Tool = Tool, out E = never, out ListE = E, out R = never> {
  /** The server's label in errors, for a source of one server. In any other, each tool has a `server` of its own. */
  readonly name?: string | undefined
  /** The tools of this moment. */
  readonly listTools: () => Effect.Effect<ReadonlyArray<T>, NoInfer<ListE>>
  /** The current tools, then the list after each change. */
  readonly watchTools: Stream<ReadonlyArray<T>, ListE>
  /** Runs a tool by the name that it is listed under. */
  readonly callTool: <E2 = never, R2 = never>(
    name: string,
    args?: JsonObject,
    options?: CallOptions<E2, R2>
  ) => Effect.Effect<CallToolResult, NoInfer<E | E2>, NoInfer<R | R2>>
  /** Never present. It shows the compiler how a call fails, which it cannot read from a generic `callTool`. */
  readonly "~call"?: Effect.Effect<CallToolResult, E, R>
}

export const isSameList = (a: ReadonlyArray<Tool>, b: ReadonlyArray<Tool>): boolean =>
  a.length === b.length && a.every((tool, at) => tool === b[at])

/**
 * Looks at once, and gives a plain success for a tool that is at hand, so that a stack of wrappers costs its fiber few
 * steps. A hub may have to start a server to find a tool, which counts against the limits in `options`.
 */
type Finder<T, E> = (name: string, options: CallOptions<unknown, unknown> | undefined) => Effect.Effect<T, E>

/** Keyed by `listTools`, so that a user's copy of a source that lists other tools does not inherit the finder. */
const finders = new WeakMap<object, Finder<unknown, unknown>>()

/**
 * Gives a source a way to find one tool that costs less than listing them all. `inner` is the source that it passes
 * its calls on to, with their options.
 */
export const withFinder = <T extends Tool, E, ListE, R>(
  find: Finder<T, E>,
  source: McpToolSource<T, E, ListE, R>,
  inner?: { readonly listTools: object }
): McpToolSource<T, E, ListE, R> => {
  if (inner === undefined || heedsExpected.has(inner.listTools)) heedsExpected.add(source.listTools)
  finders.set(source.listTools, find)
  return source
}

/** Tools that a finder gave from memory, while their server was stopped. It may list them otherwise once it runs. */
export const unconfirmed: WeakSet<Tool> = new WeakSet()

/** Call it inside a running step, as it may look at once. */
export const findTool = <T extends Tool, E, ListE, R>(
  source: McpToolSource<T, E, ListE, R>,
  name: string,
  options: CallOptions<unknown, unknown> | undefined
): Effect.Effect<T, E | ListE | UnknownTool> =>
  // `withFinder` has checked these types.
  (finders.get(source.listTools) as Finder<T, E> | undefined)?.(name, options) ??
  Effect.flatMap(source.listTools(), (tools) => {
    const tool = tools.find((other) => other.name === name)
    return tool === undefined ? Effect.fail(new UnknownTool({ tool: name })) : Effect.succeed(tool)
  })

/**
 * Calls a tool only if its definition is still this one when the call is sent, after any start, queue or restart.
 * A source that is not this library's own cannot say, so its list is looked at once more.
 */
export const callExactly = <T extends Tool, E, ListE, R, E2, R2, Changed>(
  source: McpToolSource<T, E, ListE, R>,
  expected: Expected & { readonly tool: T },
  args: JsonObject | undefined,
  options: CallOptions<E2, R2> | undefined,
  changed: () => Changed
): Effect.Effect<CallToolResult, E | ListE | E2 | UnknownTool | Changed, R | R2> => {
  const { isStale, tool } = expected
  const outer = options?.[Opaque]
  if (outer && !isSameDefinition(outer.tool, tool)) return Effect.fail(changed())
  if (!heedsExpected.has(source.listTools)) {
    return Effect.filterOrFail(
      findTool(source, tool.name, options),
      (now) => isSameDefinition(tool, now),
      changed
    ).pipe(Effect.flatMap(() => source.callTool(tool.name, args, options)))
  }
  const held = { [Opaque]: { tool, isStale: isStale || outer?.isStale === true } }
  const call = source.callTool<E2, R2>(tool.name, args, Object.assign({}, options, held))
  return Effect.catchIf(call, isDefinitionChanged, () => Effect.fail(changed()))
}

export interface Origin {
  readonly server: string
  /** The server's own name for the tool. */
  readonly tool: string
}

/** Where a tool says that it comes from, as those of a hub do. */
export const statedOriginOf = (tool: Tool): Origin | undefined => {
  const [server, name] = [childOf(tool, "server"), childOf(tool, "originalName") ?? tool.name]
  return typeof server === "string" && typeof name === "string" ? { server, tool: name } : undefined
}

/** A source's own name comes first, so that a server cannot pass its tool off as another's. */
export const originOf = (source: { readonly name?: string | undefined }, tool: Tool): Origin =>
  (source.name === undefined && statedOriginOf(tool)) || { server: source.name ?? "tools", tool: tool.name }
