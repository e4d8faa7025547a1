/**
 * The contract between sources. A wrapper does no work of its own: it adds a `Guard` to the `Route` and passes it on. The
 * `Leaf` at the bottom looks the tool up once, applies every guard to that one definition, and sends the call held to it.
 *
 * A hub is a leaf inside one wrapper of its own, for its `approve` option. The other ways to a tool change only the
 * ends of a call's path:
 *
 * - **Streams, typed calls, `request`, tasks and paused calls** put a function on the route that replaces the client's
 *   own call. A paused call also puts one there for a hook that says `"ask"`. Either can keep its step aside and
 *   interrupt the call (`pause.ts`).
 *
 * - **The clients of `hub.use` and `McpConfig.connect`** are made by `guardedClient.ts`, which puts guards on that one
 *   road.
 * - **Search and code mode** pass the route on to the inner tool. Their own tools are carriers (`carrier.ts`), which no
 *   guard judges.
 * - **The reading tools** of `McpResourceTools` are carriers too (`tools`: `resources/`). The leaf beneath lists a copy
 *   of each for each server, which guards judge like that server's own tools. A call finds its server, and then runs
 *   that copy. For this, a client or a hub, alone or under guards, has a `base` in its `Core`: its leaf, its servers
 *   and those guards.
 * - **`McpLargeResults`** shortens a result after all hooks have seen it. Where hooks stand above a user's source, it
 *   leaves that step on the route for them. A script asks on the route for its results whole.
 * - **A user's source** is a leaf to the wrappers outside it (`foreign.ts`): guards judge what it lists, and its own
 *   `callTool` runs. That often calls a client or a hub, which is a second leaf. The judged definition and the listings
 *   reach that one in the fiber's context (`crossing.ts`), so it lists nothing twice and still holds the call. If the
 *   source uses nothing of ours, it is listed again before the call is sent.
 */
import type { Effect } from "#effect/Effect"
import type { Stream } from "#effect/Stream"
import type { Expected } from "#client/context/definition"
import type { Awareness } from "#client/features/sessionState"
import type { Send } from "#client/toolMembers"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type { CallToolResult, JsonObject, Tool } from "effect-mcp-client/McpSchema"
import type { Holdings, Offers } from "../resources/holdings.js"
import type { Call, Origin } from "./call.js"

/** A guard runs inside sources whose types know nothing of it, so errors and services get their types at the top. */
export type Untyped<A> = Effect<A, unknown, unknown>

export type Options = CallOptions<unknown, unknown> | undefined

export type Tools = ReadonlyArray<Tool>

/** What an `approve` hook says of a call. Only `true` lets it through. */
export type Verdict = boolean | "ask" | { readonly reason: string }

export interface Guard {
  /** Picks the tools that may be shown. `all` are the guards that stand over this listing. */
  readonly admit?: (tools: Tools, listing: Listing, all: ReadonlyArray<Guard>) => Untyped<Tools>
  /** Whether a server's instructions may not be shown, once `admit` has seen its listing. */
  readonly withholds?: (server: string, instructions: string) => boolean
  /** Emits when `admit` may pick otherwise. */
  readonly changes?: Stream<unknown>
  /** Fails unless the tool may be called. It asks nobody, so it can be repeated. */
  readonly check?: (tool: Tool, listing: Listing) => Untyped<unknown>
  readonly judge?: (call: Call) => Untyped<Verdict>
  readonly around?: (call: Call, run: (args?: JsonObject) => Untyped<CallToolResult>) => Untyped<CallToolResult>
}

/** How to learn who owns a call to each of some servers. */
export type Owners = Map<string, Untyped<string | undefined>>

export interface Route {
  /** Those that have yet to be applied, innermost first. */
  readonly guards: ReadonlyArray<Guard>
  /** Those that were applied to a user's source above. Search and code mode apply them again, to their inner tools. */
  readonly passed?: ReadonlyArray<Guard> | undefined
  /** The definition that was judged above. */
  readonly expected?: Expected | undefined
  readonly seen?: Seen | undefined
  /** How the client sends the call, if not by waiting for its result. */
  readonly send?: Send | undefined
  /** What happens when a hook says `"ask"`. The call goes on if this succeeds. Without it, the call is refused. */
  readonly ask?: ((call: Call, origin: Origin) => Untyped<unknown>) | undefined
  /** Where, and as whom, a call that had paused must go on. `send` sees to that for a server's own tool. */
  readonly resumed?: { readonly server?: string | undefined; readonly owner?: string | undefined } | undefined
  /** What hooks have said ahead of the call. Each verdict is used once. */
  readonly verdicts?: Map<Guard, { readonly id: string; readonly verdict: Untyped<Verdict> }> | undefined
  readonly toolCallId?: string | undefined
  readonly awareness?: Awareness | undefined
  /** Whether a listing also shows the guards the tools that search and code mode hide. */
  readonly looksInside?: boolean | undefined
  /** How many characters of the result a model will read. */
  readonly maxResultLength?: number | undefined
  /**
   * Present if the result goes to a script, or to a source that keeps it, so that nothing beneath is to shorten it. Each
   * server that has a part in it is noted here.
   */
  readonly whole?: Owners | undefined
  /** Present where `around` hooks above a user's source have yet to see the result. It takes the step that follows them. */
  readonly afterHooks?: { finish?: (result: CallToolResult) => Untyped<CallToolResult> } | undefined
}

/** What has been listed for one call already, so that nothing is listed twice and the call is held to it. */
export interface Seen {
  readonly listings: Map<Leaf, Listing & { readonly at: number }>
  /** What each of our sources gave the user's source that asked it. */
  readonly entries: Map<Core, Tools>
}

export const makeSeen = (): Seen => ({ listings: new Map(), entries: new Map() })

/** A leaf's tools, and what it knows of their servers. */
export interface Listing {
  /** The name of its server, if it has only one. */
  readonly name: string | undefined
  readonly tools: () => Tools
  /** The servers' instructions, with empty text for one that has none. It asks no server. */
  readonly instructions: () => ReadonlyMap<string, string>
  /** Whether it is sure that the host chose this name for a server, and not the server itself. */
  readonly vouchesFor: (server: string) => boolean
  /** Who owns a call to this server that is made now. */
  readonly ownerOf?: (server: string) => Untyped<string | undefined>
  /** Reads the id of this server's login, which is empty while there is none. Absent for a server that takes no login. */
  readonly loginOf?: (server: string) => Untyped<string> | undefined
  /** For a user's source, what ours listed beneath it. */
  readonly beneath?: Seen
}

/** A call that has been looked up and checked. No hook has seen it yet. */
export interface Prepared {
  readonly call: Call
  readonly origin: Origin
  /** Absent for a tool that no client of ours serves. */
  readonly owner?: Untyped<string | undefined>
  readonly run: (options: Options) => Untyped<CallToolResult>
  /** Puts the call to the `approve` hooks ahead of `run`, then to those `beneath`, and gives the ids that they ask about. */
  readonly asks: (beneath?: Untyped<ReadonlyArray<string>>) => Untyped<ReadonlyArray<string>>
  /** What a run would be held to now. Our own tools have nothing. */
  readonly expected: () => Expected | undefined
}

/** A source as other sources see it. Call its members inside a running step, since they may start their work at once. */
export interface Core {
  readonly list: (route: Route, options?: Options) => Untyped<Tools>
  readonly watch: (guards: Route["guards"]) => Stream<Tools, unknown, unknown>
  /** `options` limit the time that the look-up may take. */
  readonly prepare: (name: string, args: JsonObject | undefined, options: Options, route: Route) => Untyped<Prepared>
  /** `prepare` and `run` in one, which needs no look-up where nothing judges the call. */
  readonly call: (name: string, args: JsonObject | undefined, options: Options, route: Route) => Untyped<CallToolResult>
  /** Present if this is nothing but a client or a hub under guards. */
  readonly base?: Base | undefined
}

export interface Base {
  readonly leaf: Leaf
  readonly servers: Servers
  /** Innermost first. */
  readonly guards: ReadonlyArray<Guard>
}

/** The servers behind a leaf, for what they have besides tools. */
export interface Servers {
  /** What each is known to offer. It asks no server. */
  readonly offers: () => ReadonlyMap<string, Offers>
  /** Whether a hub's lists would let through a tool of this name on this server. */
  readonly permits?: (server: string, name: string) => boolean
  /** Lists a hub once this server has said what it has. It starts one that has failed, and waits for no other. */
  readonly reach?: (server: string, options: Options) => Untyped<Listing>
  /** What a hub knows without starting the server. */
  readonly holdings?: (server: string) => Untyped<Holdings>
  readonly use: <A>(server: string, options: Options, f: (client: McpClient, left: Options) => Untyped<A>) => Untyped<A>
}

export interface Found {
  readonly tool: Tool
  readonly listing: Listing
}

/** A call on its last step. */
export interface Outgoing {
  readonly name: string
  readonly args: JsonObject | undefined
  readonly expected: Expected | undefined
  /** Absent if nothing has judged the call, so that it was not looked up. */
  readonly found?: Found
  /** Present if no hook has seen the call, so that the checks can pass another definition in place of `expected`. */
  readonly checkAgain?: ((found: Found) => Untyped<unknown>) | undefined
}

/** What has tools of its own: a client, a hub, or a user's source. */
export interface Leaf {
  readonly list: (route: Route, options: Options) => Untyped<Listing>
  readonly watch: Stream<Listing, unknown, unknown>
  /** Finds one tool for less than a listing costs. */
  readonly find?: (name: string, options: Options) => Untyped<Found>
  readonly send: (call: Outgoing, options: Options, route: Route) => Untyped<CallToolResult>
}

export const emptyRoute: Route = { guards: [] }

/** A source that adds a guard to whatever passes through it. */
export const guarded = (inner: Core, guard: Guard): Core => {
  const add = (route: Route): Route => ({ ...route, guards: [guard, ...route.guards] })
  return {
    list: (route, options) => inner.list(add(route), options),
    watch: (guards) => inner.watch([guard, ...guards]),
    prepare: (name, args, options, route) => inner.prepare(name, args, options, add(route)),
    call: (name, args, options, route) => inner.call(name, args, options, add(route)),
    base: inner.base && { ...inner.base, guards: [...inner.base.guards, guard] }
  }
}

export const isSameList = (a: Tools, b: Tools): boolean =>
  a.length === b.length && a.every((tool, at) => tool === b[at])
