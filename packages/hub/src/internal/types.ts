/** The shape of a hub, and of what it is made from. */
import type { Input as DurationInput } from "#effect/Duration"
import type { Effect, TypeId as EffectTypeId } from "#effect/Effect"
import type { Schedule } from "#effect/Schedule"
import type { Scope } from "#effect/Scope"
import type { Stream } from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import type { Store } from "#major/keyValueStore"
import type { Subscribable } from "#major/subscribable"
import type { InvalidConfig, InvalidEntry } from "#config/model"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { Call as SourceCall, CallRefused, UnknownTool } from "effect-mcp-client/McpToolSource"
import type { ServerUnavailable } from "./errors.js"

/** Why a server is not running. Any other failure of a server's own Effect is the `cause` of a `ConnectionFailed`. */
export type StartError = McpError | InvalidEntry

/** What a call through a hub can fail with. */
export type HubError = StartError | ServerUnavailable | UnknownTool | CallRefused

/** How a server is run. A hub's options set these for all its servers, and a server's own win. */
export interface Lifecycle {
  /** Whether to start on first use, which includes the first listing of tools. Default false: start at once. */
  readonly lazy?: boolean | undefined
  /** Stops the server after this long without a call. Its tools stay listed, and a call starts it. Default: never. */
  readonly idleTimeout?: DurationInput | undefined
  /** How long after its start `listTools` still waits for the server. Default 10 seconds. */
  readonly startupWait?: DurationInput | undefined
  /** How long what a stopped server offers is listed without starting it. Default 24 hours. */
  readonly catalogTtl?: DurationInput | undefined
  /** The waits before a failed server is started again. Default: it waits for a call, `restart` or `reload`. */
  readonly retry?: Schedule<unknown, StartError> | undefined
}

/** Which tools are offered and can be called. In a name, `*` stands for any text. */
export interface Filter {
  /** Only these. Default: all. */
  readonly allow?: ReadonlyArray<string> | undefined
  /** Not these, even if they are allowed. */
  readonly deny?: ReadonlyArray<string> | undefined
}

/** The settings of one server. Its `allow` and `deny` take the server's own names for its tools. */
export interface ServerOptions extends Lifecycle, Filter {
  /** Up to this many connections, opened as needed, with one call on each at a time. Default: one that all share. */
  readonly pool?: number | undefined
  /** Lists the server in `status`, and never starts it. Default false. */
  readonly disabled?: boolean | undefined
}

/** A way to a server: a transport, or an Effect such as `McpClient.makeStdio(...)`, which is run for each start. */
export type Connect<R = never> = Transport | Effect<McpClient, unknown, R | Scope>

/** A way to a server together with its settings, such as `{ connect, lazy: true }`. */
export interface Definition<R = never> extends ServerOptions {
  readonly connect: Connect<R>
  /** Stands for `connect` in telling whether a server has changed, by `Equal.equals`. Default: `connect` itself. */
  readonly key?: unknown
}

/** One server of a hub. `R` is what connecting to it needs. */
export type Server<R = never> = Connect<R> | Definition<R>

/** Servers by name. Each name becomes the prefix of that server's tools, as in `files__read`. */
export type Servers<R = never> = Readonly<Record<string, Server<R>>>

/** It says nothing of services: as a constraint, `Connect<unknown>` would make an inline `makeStdio` need `unknown`. */
type AnyConnect = Transport | { readonly [EffectTypeId]: { readonly _A: (_: never) => McpClient } }

/** A `Server`, whatever it needs. */
export type AnyServer = AnyConnect | (Omit<Definition, "connect"> & { readonly connect: AnyConnect })

/** `Servers`, whatever each needs. */
export type AnyServers = Readonly<Record<string, AnyServer>>

/** The services that a server, or each of a union of servers, needs. */
export type Needs<S> = S extends { readonly connect: infer C }
  ? Needs<C>
  : S extends Effect<unknown, unknown, infer R>
    ? Exclude<R, Scope>
    : never

/** A server's tool under its name in the hub, which is fit for a model and depends on no other server or tool. */
export interface Tool extends McpSchema.Tool {
  readonly server: string
  /** The server's own name for it. */
  readonly originalName: string
}

/** A server's prompt, named as its tools are. */
export interface Prompt extends McpSchema.Prompt {
  readonly server: string
  /** The server's own name for it. */
  readonly originalName: string
}

/** A resource, with the server to read it from. */
export interface Resource extends McpSchema.Resource {
  readonly server: string
}

/** A resource template, with the server to read it from. */
export interface ResourceTemplate extends McpSchema.ResourceTemplate {
  readonly server: string
}

/** A call that waits for approval. */
export interface Call extends SourceCall<Tool> {}

/** The settings of a hub. Its `allow` and `deny` take `server__tool` names. `R` is what `approve` needs. */
export interface Options<R = never> extends Lifecycle, Filter {
  /** Keeps what each server offers, so that a new hub lists a `lazy` one without starting it. Give each user their own. */
  readonly catalogStore?: Store | undefined
  /** Asked before each `callTool`. Only `true` lets it through; a model is shown the `reason` of a refusal. */
  readonly approve?: ((call: Call) => Effect<boolean | { readonly reason: string }, unknown, R>) | undefined
}

/** `Idle` is a server that will start when it is used. One that is `Down` lists no tools. */
export type Status =
  | { readonly _tag: "Disabled" }
  | { readonly _tag: "Idle" }
  | { readonly _tag: "Starting" }
  | { readonly _tag: "Connected" }
  | { readonly _tag: "Reconnecting"; readonly attempt: number; readonly error: StartError }
  | { readonly _tag: "Down"; readonly error: StartError }

/** Many servers behind one list of tools. It is safe to share. */
export interface McpHub {
  /** The state of each server by name: now, and as it changes. A slow reader gets the latest. */
  readonly status: Subscribable<ReadonlyMap<string, Status>>
  /** Waits until no server is starting, however long that takes, and gives `status`. */
  readonly settled: Effect<ReadonlyMap<string, Status>>

  /** The tools of every working server, in the servers' order. It waits for one that is starting up to `startupWait`. */
  readonly listTools: () => Effect<ReadonlyArray<Tool>>
  /** The tools known now, without waiting, then the list after each change. A slow reader gets the latest. */
  readonly watchTools: Stream<ReadonlyArray<Tool>>
  /** Runs a tool by its name in the hub. It starts that tool's server if need be, and waits for no other. */
  readonly callTool: <E = never, R = never>(
    name: string,
    args?: McpSchema.JsonObject,
    options?: CallOptions<E, R>
  ) => Effect<McpSchema.CallToolResult, HubError | NoInfer<E>, NoInfer<R>>
  /** Each server's advice for a model, by the server's name. Like the lists below, it waits as `listTools` does. */
  readonly instructions: Effect<ReadonlyMap<string, string>>
  /** The prompts of every working server. One that is stopped gives those that it had, and is not started. */
  readonly listPrompts: () => Effect<ReadonlyArray<Prompt>>
  /** The resources, listed like `listPrompts`. Read one with `use`. */
  readonly listResources: () => Effect<ReadonlyArray<Resource>>
  /** The resource templates, listed like `listPrompts`. */
  readonly listResourceTemplates: () => Effect<ReadonlyArray<ResourceTemplate>>
  /** Lends one server's client, for resources, prompts or typed calls. The lists and `approve` do not apply. */
  readonly use: <A, E, R>(
    server: string,
    f: (client: McpClient) => Effect<A, E, R>
  ) => Effect<A, E | StartError | ServerUnavailable, R>

  /** Adds a server, or replaces the one of that name unless it is unchanged. It does not wait for the start. */
  readonly add: <S extends AnyServer>(name: string, server: S) => Effect<void, never, Needs<S>>
  /** Stops a server and forgets it. Its calls in flight fail. */
  readonly remove: (name: string) => Effect<void>
  /** Makes these the hub's only servers. Those that are unchanged are not disturbed. */
  readonly replace: <S extends AnyServers>(servers: S) => Effect<void, never, Needs<S[keyof S]>>
  /** Stops a server if it runs, starts it, and waits for the outcome. */
  readonly restart: (name: string) => Effect<void, StartError | ServerUnavailable>
  /**
   * Reads the hub's config again, if it has one, and tries failed servers again. Servers that are unchanged or were
   * given to `add` are not disturbed. If the file cannot be read, nothing changes.
   */
  readonly reload: Effect<void, InvalidConfig>
  /** Never present. It shows the compiler how a call fails, which it cannot read from a generic `callTool`. */
  readonly "~call"?: Effect<McpSchema.CallToolResult, HubError>
}
