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
import type { CallOptions, Diagnostic as OwnDiagnostic, Expansion, McpClient } from "effect-mcp-client/McpClient"
import type { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { SkillFile, SkillRefused } from "effect-mcp-client/McpSkills"
import type { Call as SourceCall, Verdict } from "effect-mcp-client/McpToolSource"
import type { AmbiguousResource, ServerUnavailable, UnknownPrompt, UnknownResource } from "./errors.js"

/** Why a server is not running. Any other failure of a server's own Effect is the `cause` of a `ConnectionFailed`. */
export type StartError = McpError | InvalidEntry

/** What a call through a hub can fail with. */
export type HubError = StartError | ServerUnavailable

/** How a server is run. A hub's options set these for all its servers, and a server's own win. */
export interface Lifecycle {
  /**
   * Whether the server starts only on first use, which includes the first listing of tools. Defaults to `false`, so
   * that it starts at once.
   */
  readonly lazy?: boolean | undefined
  /**
   * How long the server may go without a call before it is stopped. Its tools stay listed, and a call starts it again.
   * An open task or a subscription to events counts as a call. By default, it is never stopped.
   *
   * A task from `McpTask.start` counts until its result is collected, it is cancelled or its connection ends, and at
   * most for its time to live or 24 hours.
   */
  readonly idleTimeout?: DurationInput | undefined
  /** How long after the server's start `listTools` still waits for it. Defaults to 10 seconds. */
  readonly startupWait?: DurationInput | undefined
  /**
   * How long a stopped server's tools, prompts and resources are listed without starting it again. Defaults to 24
   * hours.
   *
   * A call to an unlisted tool still starts the server, once the list is a minute old.
   */
  readonly catalogTtl?: DurationInput | undefined
  /**
   * The waits before a failed server is started again. A call, `restart` or `reload` does not wait. By default, only
   * a server that has worked before is started again unasked, after waits that grow to five minutes.
   *
   * The default repeats a failed start at once, and then doubles its waits from five seconds. `Schedule.recurs(0)`
   * turns that off. No Schedule applies to an invalid config entry or a failed login, because retrying a login would
   * keep opening browser windows.
   */
  readonly retry?: Schedule<unknown, StartError> | undefined
}

/** Which tools are offered and can be called. In a name, `*` stands for any text. */
export interface Filter {
  /**
   * The only tools that are offered and can be called. In a name, `*` stands for any text. By default, all are allowed.
   */
  readonly allow?: ReadonlyArray<string> | undefined
  /**
   * Tools that are not offered and cannot be called, even if `allow` has them. In a name, `*` stands for any text.
   * There are none by default.
   */
  readonly deny?: ReadonlyArray<string> | undefined
}

/** The settings of one server. Its `allow` and `deny` take the server's own names for its tools. */
export interface ServerOptions extends Lifecycle, Filter {
  /**
   * The most connections to open to the server. They are opened as needed, and each takes one call at a time. By
   * default, all calls share one connection.
   */
  readonly pool?: number | undefined
  /** Whether the server is only listed in `status`, and not started until `enable`. Defaults to `false`. */
  readonly disabled?: boolean | undefined
}

/**
 * A way to a server: a transport, or an Effect such as `McpClient.makeStdio(...)`, which is run for each start.
 *
 * A client with no `name` of its own takes the hub's name for it, if the Effect makes it in the scope that it is given.
 * A client that this Effect opens in another scope, or that a handler opens later, does not.
 */
export type Connect<R = never> = Transport | Effect<McpClient, unknown, R | Scope>

/** A way to a server together with its settings, such as `{ connect, lazy: true }`. */
export interface Definition<R = never> extends ServerOptions {
  /** How the hub reaches the server. */
  readonly connect: Connect<R>
  /**
   * A value that is compared, by `Equal.equals`, to tell whether the server has changed. Defaults to `connect` itself.
   *
   * It must be data, and may hold Maps, Sets and `Redacted` values. If it holds a function or a symbol, or hides a
   * `Redacted` behind its own `toJSON`, no catalog is saved and a warning is logged. The hub cannot tell whom a
   * `headers` Effect speaks for, so in a shared store put the user in the key. Within one hub, a server with no key
   * never gets the catalog of an earlier server of its name.
   */
  readonly key?: unknown
  /** Whether it is disabled so that `enable` cannot undo it, as an entry is that its file disables. Defaults to `false`. */
  readonly locked?: boolean | undefined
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

/**
 * A server's tool under its name in the hub, which is fit for a model and depends on no other server or tool.
 *
 * That name is `server__tool`. One that does not match `[A-Za-z0-9_-]{1,64}` is cleaned, shortened and given a hash.
 */
export interface Tool extends McpSchema.Tool {
  /** The name of its server in the hub. */
  readonly server: string
  /** The server's own name for it. */
  readonly originalName: string
}

/** A server's prompt, named as its tools are. */
export interface Prompt extends McpSchema.Prompt {
  /** The name of its server in the hub. */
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

/** A skill, with the server to read it from. */
export interface Skill extends McpSchema.Skill {
  readonly server: string
}

/** A message of a server's log. */
export interface LogMessage extends McpSchema.LogMessage {
  /** The name of its server in the hub. */
  readonly server: string
}

/** A line that a local server has written to stderr. */
export interface StderrLine {
  /** The name of its server in the hub. */
  readonly server: string
  /** Its text. */
  readonly line: string
}

/** What the client of a server has skipped or worked around. */
export type Diagnostic = OwnDiagnostic & {
  /** The name of its server in the hub. */
  readonly server: string
}

/** The options of a call, and the server that is to get it. */
export interface ReadOptions<E = never, R = never> extends CallOptions<E, R> {
  /** The server's name in the hub. By default, it is the one server that lists the URI, or else a template that it fits. */
  readonly server?: string | undefined
}

/** A call that waits for approval. */
export interface Call extends SourceCall<Tool> {}

/** The settings of a hub. Its `allow` and `deny` take `server__tool` names. `R` is what `approve` needs. */
export interface Options<R = never> extends Lifecycle, Filter {
  /**
   * A `KeyValueStore` that keeps what each server offers, so that a new hub lists a `lazy` server without starting it.
   * Give each user their own. By default, the catalog is kept only in memory.
   *
   * A saved catalog may be up to 8 MiB. It is used only for a server with the same `key`, which for a config file is
   * its entry, and under the login that listed it. With no `key`, the server's address must be the same too. That is
   * its URL or its command, folder and variables, with the credentials in fixed `headers`.
   *
   * To learn the address and login of a lazy server that is an Effect, the first listing runs that Effect up to the
   * point where its client would connect. A server that starts at once, or whose client has a scope of its own, is
   * asked instead.
   */
  readonly catalogStore?: Store | undefined
  /**
   * Decides whether each call to a tool may run, as the hook of `McpToolSource.approve` does. It has the caller's
   * services, and the hub's for any that the caller lacks. By default, every call runs.
   *
   * It gets none of the hub's References. The first time that it lacks one of the hub's services, it is started again
   * with it.
   */
  readonly approve?: ((call: Call) => Effect<Verdict, unknown, R>) | undefined
}

/**
 * The state of one server in a hub. An `Idle` server will start when it is used, and one that is `Down` lists no tools.
 *
 * A server whose error has `needsLogin` is tried at every listing and call, and each sees a login that was completed
 * before it began. A call that gets that error marks its server `Down`. Other calls in flight then have five seconds to
 * end before the connection closes.
 *
 * If a working server fails to list its tools, the hub keeps the last list, logs a warning and asks again every five
 * seconds. If the failure is `Unauthorized`, the server becomes `Down`.
 */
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
  /**
   * Runs a tool by its name in the hub. It starts that tool's server if need be, and waits for no other.
   *
   * A call's own `timeout` and `maxTotalTimeout` include the time that it waits for its server to start or for a free
   * connection. With neither option, it waits for up to an hour. Queued calls keep waiting through a `restart`.
   */
  readonly callTool: <E = never, R = never>(
    name: string,
    args?: McpSchema.JsonObject,
    options?: CallOptions<E, R>
  ) => Effect<McpSchema.CallToolResult, HubError | NoInfer<E>, NoInfer<R>>
  /** Each server's advice for a model, by the server's name. Like the lists below, it waits as `listTools` does. */
  readonly instructions: Effect<ReadonlyMap<string, string>>
  /**
   * The prompts of every working server. One that is stopped gives those that it had, and is not started.
   *
   * A listing of prompts, resources or skills waits a second for a running server, and then uses what that server last
   * gave. It does not wait for that server again until it has answered in time.
   */
  readonly listPrompts: () => Effect<ReadonlyArray<Prompt>>
  /** The resources, listed like `listPrompts`. */
  readonly listResources: () => Effect<ReadonlyArray<Resource>>
  /**
   * The prompts known now, without waiting, then the list after each change. It keeps no server awake.
   *
   * It starts a server that was never listed.
   */
  readonly watchPrompts: Stream<ReadonlyArray<Prompt>>
  /** The resources, watched like `watchPrompts`. */
  readonly watchResources: Stream<ReadonlyArray<Resource>>
  /** The contents of one resource, and then after each change. It keeps its server awake, and ends when the hub stops that. */
  readonly watchResource: (
    uri: string,
    options?: Pick<ReadOptions, "server">
  ) => Stream<McpSchema.ReadResourceResult, HubError | UnknownResource | AmbiguousResource>
  /**
   * The log messages of all servers, across their restarts, starting with recent ones. It keeps no server awake.
   *
   * It replays the last 1,024, each with its `server`.
   */
  readonly logs: Stream<LogMessage>
  /** What all local servers write to stderr, given like `logs`. */
  readonly stderr: Stream<StderrLine>
  /** What was skipped and why, for all servers, given like `logs`. */
  readonly diagnostics: Stream<Diagnostic>
  /** The resource templates, listed like `listPrompts`. */
  readonly listResourceTemplates: () => Effect<ReadonlyArray<ResourceTemplate>>
  /** The skills, listed like `listPrompts`. */
  readonly listSkills: () => Effect<ReadonlyArray<Skill>>
  /** Fills in a prompt by its name in the hub. Like the three below, it starts its server as `callTool` does. */
  readonly getPrompt: <E = never, R = never>(
    name: string,
    args?: { readonly [name: string]: string },
    options?: CallOptions<E, R>
  ) => Effect<McpSchema.GetPromptResult, HubError | UnknownPrompt | NoInfer<E>, NoInfer<R>>
  /**
   * Reads a resource by its URI, or by a template and the variables to expand it with.
   *
   * A URI goes to the server that lists it, or else to the one with a template that it fits. To find that server, the
   * hub asks those that run for their lists, and uses the catalog of those that have stopped. If two servers have the
   * URI, the read fails with `AmbiguousResource`, and if none has it, with `UnknownResource`. With `server`, the hub
   * asks that server alone, whether or not it lists the URI.
   *
   * A read counts as use of its server and follows its login, as a tool call does.
   */
  readonly readResource: <E = never, R = never>(
    uri: string | Expansion,
    options?: ReadOptions<E, R>
  ) => Effect<McpSchema.ReadResourceResult, HubError | UnknownResource | AmbiguousResource | NoInfer<E>, NoInfer<R>>
  /** Suggests values for an argument of a prompt, by its name in the hub, or of a template, whose server `server` can name. */
  readonly complete: <E = never, R = never>(
    params: McpSchema.CompleteParams,
    options?: ReadOptions<E, R>
  ) => Effect<
    McpSchema.Completion,
    HubError | UnknownPrompt | UnknownResource | AmbiguousResource | NoInfer<E>,
    NoInfer<R>
  >
  /** Reads a file of a skill from `listSkills`, and checks it against that entry as `McpSkills.read` does. */
  readonly readSkill: (skill: Skill, file?: string, options?: CallOptions) => Effect<SkillFile, HubError | SkillRefused>
  /** Lends one server's client, for watches, tasks or typed calls. The lists and `approve` apply to it. */
  readonly use: <A, E, R>(
    server: string,
    f: (client: McpClient) => Effect<A, E, R>
  ) => Effect<A, E | StartError | ServerUnavailable, R>

  /**
   * Adds a server, or replaces the one of that name unless it is unchanged. It does not wait for the start.
   *
   * No server starts until every earlier one of its name has closed, also after `remove`, `restart` or `idleTimeout`.
   *
   * A server from a file is unchanged if its entry is, with the variables filled in. A server from code is unchanged if
   * it has the same settings, and the same `connect` value or an equal `key`.
   *
   * A server that is added later uses the services of the caller of `add`, and the hub's services for any that the
   * caller lacks. If the hub has an `OAuthStore` or `OAuthLogin`, every server uses that.
   */
  readonly add: <S extends AnyServer>(name: string, server: S) => Effect<void, never, Needs<S>>
  /** Stops a server and forgets it. Its calls in flight fail. */
  readonly remove: (name: string) => Effect<void>
  /** Makes these the hub's only servers. Those that are unchanged are not disturbed. */
  readonly replace: <S extends AnyServers>(servers: S) => Effect<void, never, Needs<S[keyof S]>>
  /** Stops a server and keeps it `Disabled` until `enable` or `remove`, however its entry changes. Its calls in flight fail. */
  readonly disable: (name: string) => Effect<void, ServerUnavailable>
  /**
   * Undoes `disable` or the `disabled` setting, and does not wait for the start. It fails for a server that its config
   * file disables, which then starts once the file allows it.
   */
  readonly enable: (name: string) => Effect<void, ServerUnavailable>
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
