/**
 * Many servers behind one list of tools, from config files or from code.
 *
 * Building a hub waits for no server and fails for none: each starts on its own and has a status of its own. Closing
 * it stops them all, side by side.
 */
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import type { FileSystem } from "#effect/FileSystem"
import * as Layer from "#effect/Layer"
import type { Path } from "#effect/Path"
import type { Scope } from "#effect/Scope"
import type { NoInfer } from "#effect/Types"
import type * as Process from "#major/process"
import { layerPerLogin } from "#base/perLogin"
import * as Discover from "#config/discover"
import * as McpConfig from "effect-mcp-client/McpConfig"
import * as Configured from "./internal/configured.js"
import { settingsOf } from "./internal/definition.js"
import * as Hub from "./internal/hub.js"
import type * as Api from "./internal/types.js"

export type {
  Call,
  Connect,
  Definition,
  Diagnostic,
  HubError,
  LogMessage,
  Needs,
  Options,
  Prompt,
  ReadOptions,
  Resource,
  ResourceTemplate,
  Server,
  ServerOptions,
  Servers,
  Skill,
  StartError,
  Status,
  StderrLine,
  Tool
} from "./internal/types.js"
export { CallRefused, UnknownTool } from "effect-mcp-client/McpError"
export { AmbiguousResource, ServerUnavailable, UnknownPrompt, UnknownResource } from "./internal/errors.js"

/** Many servers behind one list of tools. It is safe to share. */
export interface McpHub extends Api.McpHub {}

/** The tag that `layer`, `layerFile` and `layerDiscovered` provide. */
export const McpHub: Context.Service<McpHub, McpHub> = Context.Service("effect-mcp-client/McpHub")

/**
 * Makes a hub of servers given in code. It needs whatever their Effects need.
 *
 * ```ts
 * const hub = yield* McpHub.make({ notes: McpClient.makeHttp(url), files: McpClient.makeStdio(command) })
 * const result = yield* hub.callTool("notes__search", { query: "effect" })
 * ```
 */
export const make = <S extends Api.AnyServers, R = never>(
  servers: S,
  options: Api.Options<R> = {}
): Effect.Effect<McpHub, never, NoInfer<Api.Needs<S[keyof S]> | R> | Scope> =>
  Effect.flatMap(Hub.make(options), ({ hub, retrying }) =>
    Effect.as(hub.replace(servers), { ...hub, reload: retrying(Effect.void) })
  )

/**
 * Provides `McpHub` over servers given in code, with one hub for each `OAuthStore`. It is built at once, while they start
 * in the background.
 *
 * ```ts
 * const Hub = McpHub.layer({ notes: { connect: McpClient.makeHttp(url), lazy: true } }, { deny: ["*__delete"] })
 * ```
 */
export const layer = <S extends Api.AnyServers, R = never>(
  servers: S,
  options?: Api.Options<R>
): Layer.Layer<McpHub, never, NoInfer<Exclude<Api.Needs<S[keyof S]> | R, Scope>>> =>
  layerPerLogin(() =>
    Layer.effect<McpHub, McpHub, never, Api.Needs<S[keyof S]> | R | Scope>(McpHub, make(servers, options))
  )

/** What a program adds to one entry of a config. */
export interface EntrySettings<RE = never, RS = RE, RA = RE> extends Api.ServerOptions {
  /** Options for this server's client. Each takes the place of the one for every server. There are none by default. */
  readonly client?: Omit<McpConfig.ConnectOptions<RE, RS, RA>, "name"> | undefined
}

/**
 * What a program adds to the entries of a config. `RE`, `RS` and `RA` are what `client` needs.
 *
 * A name in `servers` that the file lacks is logged as a warning.
 */
export interface EntryOptions<RE = never, RS = RE, RA = RE> {
  /** Options for every server's client, such as handlers, timeouts and `auth`. There are none by default. */
  readonly client?: Omit<McpConfig.ConnectOptions<RE, RS, RA>, "name"> | undefined
  /**
   * Settings for single servers, by name. They override the file's, but can only add to its `allow`, `deny` and
   * `disabled` restrictions. There are none by default.
   */
  readonly servers?: Readonly<Record<string, EntrySettings<RE, RS, RA>>> | undefined
}

/** Servers by name. Spreading an object drops its index signature, so a key that is never there keeps `R` in view. */
export type Entries<R> = Readonly<Record<string, Api.Definition<R>>> & { readonly "~needs"?: Api.Definition<R> }

/** The entries of a config as servers, to put beside others in `make` or to give to `replace`. Nothing starts. */
export const serversOf = <RE = never, RS = never, RA = never>(
  config: McpConfig.McpConfig,
  options: EntryOptions<RE, RS, RA> = {}
): Entries<Process.Spawner | NoInfer<RE | RS | RA>> => {
  const settings = new Map(Object.entries(options.servers ?? {}))
  return Object.fromEntries(
    config.servers.map((entry) => {
      const { client: own, ...host } = settings.get(entry.name) ?? {}
      // A shared `makeAuth` would win over the server's own `auth`.
      const client = { ...options.client, ...(own?.auth && { makeAuth: undefined }), ...own }
      return [entry.name, { ...settingsOf(entry, host), connect: McpConfig.connect(entry, client) }]
    })
  )
}

/** The options of the hub, of reading its file and of its entries, in one object. */
export interface FileOptions<R = never, RE = R, RS = R, RA = R>
  extends Api.Options<R>, McpConfig.ReadOptions, EntryOptions<RE, RS, RA> {
  /** Whether to reload when the file changes, or one that its entries read. They are looked at every two seconds. Defaults to `false`. */
  readonly watch?: boolean | undefined
}

/**
 * The services behind a hub from a file. On Node, `NodeContext.layer` has them all, or `NodeServices.layer` on Effect
 * 4. For remote servers, see `McpConfig.connect`.
 */
export type Platform = Process.Spawner | FileSystem | Path

/**
 * Makes a hub of the servers in a config file. It fails only if the file as a whole cannot be read.
 *
 * ```ts
 * const hub = yield* McpHub.makeFile("mcp.json", { watch: true })
 * ```
 *
 * With `watch`, the hub looks every two seconds at each file that it has read or looked for, including env files and
 * files that do not exist yet. A file that has become empty or has gone gets two more seconds to come back. Unlike
 * `reload`, a change starts a failed server again only if its entry has changed.
 */
export const makeFile = <R = never, RE = never, RS = never, RA = never>(
  file: string,
  options: FileOptions<R, RE, RS, RA> = {}
): Effect.Effect<McpHub, McpConfig.InvalidConfig, Platform | Scope | NoInfer<R | RE | RS | RA>> =>
  Configured.make<McpConfig.InvalidConfig, Process.Spawner | RE | RS | RA, R, never, never>(
    {
      title: file,
      read: (asking, recall) => Discover.read(file, { ...options, ...asking }, recall),
      serversOf: (config) => serversOf(config, options)
    },
    options
  )

/**
 * Provides `McpHub` over the servers in a config file of any dialect, with one hub for each `OAuthStore`.
 *
 * ```ts
 * const Hub = McpHub.layerFile("mcp.json", { servers: { build: { client: { timeout: "1 hour" } } } })
 * ```
 */
export const layerFile = <R = never, RE = never, RS = never, RA = never>(
  file: string,
  options?: FileOptions<R, RE, RS, RA>
): Layer.Layer<McpHub, McpConfig.InvalidConfig, Platform | NoInfer<Exclude<R | RE | RS | RA, Scope>>> =>
  layerPerLogin(() => Layer.effect(McpHub, makeFile(file, options)))

/** The options of the hub, of `McpConfig.discover` and of the entries, in one object. `E` and `RT` are those of `trust`. */
export interface DiscoveredOptions<E = never, R = never, RT = R, RE = R, RS = R, RA = R>
  extends Api.Options<R>, McpConfig.DiscoverOptions<E, RT>, EntryOptions<RE, RS, RA> {
  /** Whether to follow the files as they appear, change and go. They are looked at every two seconds. Defaults to `true`. */
  readonly watch?: boolean | undefined
}

/**
 * Makes a hub of the servers in all of a person's configs, and follows those files. It asks `trust` about each of the
 * project's entries, and again when an entry changes. It waits for the first answers, and fails only if `trust` does.
 *
 * ```ts
 * const hub = yield* McpHub.makeDiscovered({ trust: McpTerminal.trust })
 * ```
 *
 * It asks about one entry at a time, and keeps each answer, a refusal too, until that entry's `fingerprint` changes. A
 * later reading, such as a `reload`, waits one second for an answer. After that it goes on without the entry, which
 * joins the hub when it is allowed. If a later question fails, its entry is held back with a warning, and is asked
 * about again at the next reading.
 *
 * A file that is broken from the start is left out with a warning. One that breaks later counts as it last was, so its
 * servers keep running while the other files are followed.
 */
export const makeDiscovered = <E = never, R = never, RT = never, RE = never, RS = never, RA = never>(
  options: DiscoveredOptions<E, R, RT, RE, RS, RA> = {}
): Effect.Effect<McpHub, NoInfer<E>, Platform | Scope | NoInfer<R | RT | RE | RS | RA>> =>
  Configured.make<never, Process.Spawner | RE | RS | RA, R, E, RT>(
    {
      title: "the discovered config",
      read: (asking, recall) => Discover.discover({ ...options, ...asking }, recall),
      serversOf: (config) => serversOf(config, options)
    },
    { ...options, watch: options.watch ?? true }
  )

/**
 * Provides `McpHub` over the servers in all of a person's configs, with one hub for each `OAuthStore`.
 *
 * ```ts
 * const Hub = McpHub.layerDiscovered({ trust: McpTerminal.trust, idleTimeout: "10 minutes" })
 * ```
 */
export const layerDiscovered = <E = never, R = never, RT = never, RE = never, RS = never, RA = never>(
  options?: DiscoveredOptions<E, R, RT, RE, RS, RA>
): Layer.Layer<McpHub, NoInfer<E>, Platform | NoInfer<Exclude<R | RT | RE | RS | RA, Scope>>> =>
  layerPerLogin(() => Layer.effect(McpHub, makeDiscovered(options)))
