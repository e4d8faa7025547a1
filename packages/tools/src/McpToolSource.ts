/**
 * One interface for whatever lists tools and runs them. A client and a hub are sources as they stand. A wrapper takes a
 * source and gives one, so wrappers stack in any order, and whatever consumes tools takes any source.
 *
 * ```ts
 * const readOnly = McpToolSource.filter(hub, (tool) => tool.annotations?.readOnlyHint === true)
 * ```
 *
 * A hub has each definition in memory. Over a client, a whole stack of wrappers lists the tools once for each call,
 * which costs a request unless the server allows caching.
 *
 * A wrapper of your own is any object with the three members, such as `{ ...hub, callTool }`. Write out its type as
 * `McpToolSource.McpToolSource<Tool, CallError, ListError, Services>`, because the compiler cannot infer the errors of
 * a generic `callTool`. Its `callTool` runs for each call. The definition that hooks have judged passes through it in
 * the fiber's context, and the client or hub beneath holds the call to that definition. If a wrapper hands a call to
 * `call_tool` or `run_code` to another fiber, as a queue does, the hooks outside it cannot follow, and the call is
 * refused.
 */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { matches } from "#base/wildcard"
import type { CallOptions } from "effect-mcp-client/McpClient"
import type { CallRefused, ToolChanged, UnknownTool } from "effect-mcp-client/McpError"
import type { CallToolResult, JsonObject, Tool } from "effect-mcp-client/McpSchema"
import type { Call } from "./internal/calls/call.js"
import { enter } from "./internal/calls/crossing.js"
import { coreOfForeign, type Foreign } from "./internal/calls/foreign.js"
import { filterGuard } from "./internal/calls/guardedClient.js"
import * as Merge from "./internal/calls/merge.js"
import { type Guard, guarded, type Verdict } from "./internal/calls/route.js"
import { coreOf, type McpToolSource, sourceOf } from "./internal/source.js"

export { CallRefused, ToolChanged, UnknownTool } from "effect-mcp-client/McpError"
export type { Call } from "./internal/calls/call.js"
export { AmbiguousTool } from "./internal/calls/merge.js"
export type { Verdict } from "./internal/calls/route.js"
export type { McpToolSource } from "./internal/source.js"

/** A guard's callbacks take any tool, and are given only those of the source that they were written for. */
const withGuard = <T extends Tool, E, ListE, R>(source: Foreign, guard: unknown): McpToolSource<T, E, ListE, R> =>
  sourceOf(source.name, guarded(coreOf(source), guard as Guard))

/** Lists only the tools that pass. A call to any other fails with `UnknownTool`, and is not sent. */
export const filter = <T extends Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>,
  predicate: (tool: NoInfer<T>) => boolean
): McpToolSource<T, E | ListE | UnknownTool | ToolChanged, ListE, R> =>
  // It is given only the tools of this source.
  withGuard(source, filterGuard(predicate as (tool: Tool) => boolean))

/**
 * Asks the hook before each call, with the caller's services. Only `true` lets the call through.
 *
 * `"ask"` pauses a call that can wait for a person. Any other answer, or a failure of the hook, makes the call fail with
 * `CallRefused`, and a model is shown the `reason`. If the tool changes after the hook has seen it, the call fails with
 * `ToolChanged`.
 *
 * A call is looked up once. Filters and pins check that definition, and then the hooks see it, from the outermost in. A
 * hook is given `{ tool, origin, args, id, toolCallId }`. The `origin` has the tool's server and that server's own name
 * for it. The `id` is a digest of the server, the definition and the arguments, and `toolCallId` is the id that a model
 * gave the call.
 *
 * After hooks that took a second or more, the server is asked for its tools again, which also finds a change that it
 * has not announced.
 */
export const approve = <T extends Tool, E = never, ListE = never, R = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  hook: (call: Call<NoInfer<T>>) => Effect.Effect<Verdict, unknown, R2>
): McpToolSource<T, E | ListE | UnknownTool | CallRefused | ToolChanged, ListE, R | R2> =>
  withGuard(source, { judge: hook })

/** Some tools. In a name, `*` stands for any text, and one that is left out is `*`. */
export interface Rule {
  /** Their server's name in the hub, or a client's `name`. */
  readonly server?: string | undefined
  /** That server's own name for them. */
  readonly tool?: string | undefined
}

/** Which calls run, wait or are refused. Where rules disagree, the strictest wins. */
export interface Rules {
  /** The calls that run with nobody asked. There are none by default. */
  readonly always?: ReadonlyArray<Rule> | undefined
  /** The calls that a person is asked about, as they are about any that no rule covers. There are none by default. */
  readonly ask?: ReadonlyArray<Rule> | undefined
  /** The calls that are refused. There are none by default. */
  readonly never?: ReadonlyArray<Rule> | undefined
}

/**
 * A hook for `approve`, or for a hub's option of that name. `confirm` is how a person is asked. Without it, the hook says
 * `"ask"`.
 *
 * ```ts
 * McpToolSource.rules({ always: [{ server: "files", tool: "read_*" }], never: [{ tool: "delete_*" }] })
 * ```
 */
export const rules =
  <E = never, R = never>(
    { always = [], ask = [], never = [] }: Rules,
    confirm: (call: Call) => Effect.Effect<Verdict, E, R> = () => Effect.succeed("ask")
  ): ((call: Call) => Effect.Effect<Verdict, E, R>) =>
  (call) => {
    const covers = ({ server = "*", tool = "*" }: Rule) =>
      matches(server, "*", call.origin.server) && matches(tool, "*", call.origin.tool)
    if (never.some(covers)) return Effect.succeed({ reason: "a rule forbids it." })
    return always.some(covers) && !ask.some(covers) ? Effect.succeed(true) : confirm(call)
  }

/**
 * Runs the hook in place of each call, for an audit log, a rate limit or redaction. `run` goes on with the call, with
 * other arguments if it is given any, and hooks further in see those. A call that pauses interrupts the hook.
 *
 * ```ts
 * McpToolSource.around(hub, (call, run) => Effect.tap(run(), () => Effect.log(`${call.tool.name} ran`)))
 * ```
 */
export const around = <T extends Tool, E = never, ListE = never, R = never, E2 = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  hook: (
    call: Call<NoInfer<T>>,
    run: (
      args?: JsonObject
    ) => Effect.Effect<CallToolResult, NoInfer<E | ListE> | UnknownTool | ToolChanged, NoInfer<R>>
  ) => Effect.Effect<CallToolResult, E2, R2>
): McpToolSource<T, E | ListE | UnknownTool | ToolChanged | E2, ListE, R | R2> => withGuard(source, { around: hook })

/** A call that has been looked up. It fails with `E` and needs the services `R`. */
export interface Prepared<T extends Tool = Tool, E = never, R = never> extends Call<T> {
  /** Passes the hooks, and runs this definition with these arguments. It fails with `ToolChanged` if it cannot. */
  readonly run: <E2 = never, R2 = never>(
    options?: CallOptions<E2, R2>
  ) => Effect.Effect<CallToolResult, E | NoInfer<E2>, R | NoInfer<R2>>
}

/** Looks a call up without running it. It passes filters and pins now, and `approve` and `around` when it is run. */
export const prepare = <T extends Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>,
  name: string,
  args?: JsonObject
): Effect.Effect<Prepared<T, E | ListE | UnknownTool | ToolChanged, R>, E | ListE | UnknownTool> => {
  const core = coreOf(source)
  return enter(core, name, (route) =>
    Effect.map(core.prepare(name, args, undefined, route), ({ call, run }) => {
      const prepared: Prepared<Tool, unknown, unknown> = {
        ...call,
        run: (options) => Effect.suspend(() => run(options))
      }
      // The call is to a tool of this source, and fails as the source's calls do.
      return prepared as Prepared<T, E, R>
    })
  )
}

/** The host's own tools. A call fails with `E` and needs the services `R`, and a listing fails with `ListE`. */
export interface Options<T extends Tool = Tool, E = never, ListE = never, R = never> {
  /** Their label in errors, and their server in pins and in a call's `id`. */
  readonly name: string
  /** The tools of this moment. */
  readonly listTools: () => Effect.Effect<ReadonlyArray<T>, ListE>
  /** Runs a tool. It is given only names that are listed. */
  readonly callTool: (name: string, args: JsonObject, options?: CallOptions) => Effect.Effect<CallToolResult, E, R>
  /** The current tools, then the list after each change. By default, they are listed once and do not change. */
  readonly watchTools?: Stream.Stream<ReadonlyArray<T>, ListE> | undefined
}

/**
 * A source of the host's own tools, to `merge` with those of servers.
 *
 * ```ts
 * const host = McpToolSource.make({
 *   name: "host",
 *   listTools: () => Effect.succeed([{ name: "ping", inputSchema: { type: "object" } }]),
 *   callTool: () => Effect.succeed({ content: [{ type: "text", text: "pong" }] })
 * })
 * ```
 */
export const make = <T extends Tool, E = never, ListE = never, R = never>(
  options: Options<T, E, ListE, R>
): McpToolSource<T & Tool, E | ListE | UnknownTool | ToolChanged, ListE, R> => {
  const listed = Effect.suspend(() => options.listTools())
  const source: Foreign = {
    name: options.name,
    listTools: () => listed,
    watchTools: options.watchTools ?? Stream.concat(Stream.fromEffect(listed), Stream.fromEffect(Effect.never)),
    // The caller's own errors and services pass through the host's code unseen.
    callTool: (name, args, given) => options.callTool(name, args ?? {}, given as CallOptions | undefined)
  }
  return sourceOf(options.name, coreOfForeign(source, false))
}

/** @inline */
type AnySource = McpToolSource<Tool, unknown, unknown, unknown>

/** @inline */
type Parts<S> =
  S extends McpToolSource<infer T, infer E, infer ListE, infer R>
    ? { readonly tool: T; readonly error: E; readonly listError: ListE; readonly needs: R }
    : never

/**
 * The tools of several sources as one, in their order. A name that two of them have is listed by neither: a warning is
 * logged, and a call to it fails with `AmbiguousTool`.
 */
export const merge = <const Sources extends readonly [AnySource, ...ReadonlyArray<AnySource>]>(
  ...sources: Sources
): McpToolSource<
  Parts<Sources[number]>["tool"],
  Parts<Sources[number]>["error" | "listError"] | UnknownTool | ToolChanged | Merge.AmbiguousTool,
  Parts<Sources[number]>["listError"],
  Parts<Sources[number]>["needs"]
> => sourceOf(undefined, Merge.merge(sources.map(coreOf)))
