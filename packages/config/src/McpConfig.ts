/**
 * Reads the config files that people already have: those of Claude Desktop, Claude Code, Cursor, VS Code, Windsurf,
 * Gemini CLI, Codex, opencode, Crush, Zed, Goose, Continue and mcporter. It also reads Agent Plugins.
 *
 * Reading starts nothing and writes nothing, and a bad entry fails alone. Start one entry with `connect`, or all of
 * them with `McpHub`.
 */
import type * as Effect from "#effect/Effect"
import type { FileSystem } from "#effect/FileSystem"
import type { Path } from "#effect/Path"
import type { Scope } from "#effect/Scope"
import type { NoInfer } from "#effect/Types"
import type * as Process from "#major/process"
import type { McpClient } from "effect-mcp-client/McpClient"
import type { McpError } from "effect-mcp-client/McpError"
import * as Connect from "./internal/connect.js"
import * as Discover from "./internal/discover.js"
import * as Editor from "./internal/edit/library.js"
import type { AddOptions, EditError, EditOptions, NewEntry } from "./internal/edit/types.js"
import * as Load from "./internal/load.js"
import type {
  Discovered,
  DiscoverOptions,
  Entry,
  InvalidConfig,
  InvalidEntry,
  Loaded,
  McpConfig,
  Options,
  ReadOptions
} from "./internal/model.js"

export type { ConnectOptions } from "./internal/connect.js"
export { EditRefused } from "./internal/edit/EditRefused.js"
export type { AddOptions, EditError, EditOptions, NewEntry } from "./internal/edit/types.js"
export type { Program } from "./internal/programs.js"
export {
  type BrokenEntry,
  type Dialect,
  type Discovered,
  type DiscoverOptions,
  type Entry,
  type Input,
  InvalidConfig,
  InvalidEntry,
  type Loaded,
  type McpConfig,
  type OAuthSettings,
  type Options,
  type ReadOptions,
  type RemoteEntry,
  type StdioEntry,
  type Tls,
  type Variable
} from "./internal/model.js"

/**
 * Reads a file of any dialect, in JSON (comments allowed), TOML or YAML, and the env files that it names, or the folder
 * of an Agent Plugin. To name a file in the workspace is to trust that project. For any other file, what the project
 * would change waits for `trust`.
 */
export const read = <E = never, R = never>(
  file: string,
  options: ReadOptions<E, R> = {}
): Effect.Effect<Loaded, InvalidConfig | NoInfer<E>, FileSystem | Path | NoInfer<R>> => Discover.read(file, options)

/**
 * Like `read`, for content that is already at hand. It touches no file, so an entry with an `envFile` is broken, and it
 * has no variables but those of `env`. `file` is the name for errors, and a hint of the format and dialect.
 */
export const parse = (
  content: string | Uint8Array,
  options: Options & { readonly file?: string | undefined } = {}
): Effect.Effect<McpConfig, InvalidConfig> => Load.parse(content, options.file ?? "config", options)

/** The usual places of config files, whether they exist or not: the workspace's first, then the user's. */
export const locations = (
  options: DiscoverOptions<unknown, unknown> = {}
): Effect.Effect<ReadonlyArray<string>, never, Path> => Load.locations(options)

/**
 * Reads every file in `locations`, and in the folders that `include` adds. Of two servers with one name the first wins,
 * unless their program says otherwise. What the project's files write or change is held back until `trust` allows it.
 */
export const discover = <E = never, R = never>(
  options: DiscoverOptions<E, R> = {}
): Effect.Effect<Discovered, NoInfer<E>, FileSystem | Path | NoInfer<R>> => Discover.discover(options)

/**
 * Connects to one entry, over whichever transport it names. The entry's own timeouts win over those of `options`.
 * A disabled entry is refused, and the client offers only the tools that `allow` and `deny` let through.
 *
 * A remote server uses the `HttpClient` or `WebSocketConstructor` in the context if there is one, and otherwise the
 * runtime's `fetch` or `WebSocket`. So `NodeContext.layer` is all that a program has to provide.
 */
export const connect = <RE = never, RS = never, RA = never>(
  entry: Entry,
  options: Connect.ConnectOptions<RE, RS, RA> = {}
): Effect.Effect<McpClient, McpError | InvalidEntry, Process.Spawner | Scope | NoInfer<RE | RS | RA>> =>
  Connect.connect(entry, options)

/**
 * Writes a server into a JSON file as the file's own program would, and keeps the rest of its text. A missing file is
 * made, for its owner alone to read.
 */
export const add = (
  file: string,
  name: string,
  entry: NewEntry,
  options: AddOptions = {}
): Effect.Effect<void, EditError, FileSystem | Path> => Editor.add(file, name, entry, options)

/** Takes a server out of a JSON file, and keeps the rest of its text. */
export const remove = (
  file: string,
  name: string,
  options: EditOptions = {}
): Effect.Effect<void, EditError, FileSystem | Path> => Editor.remove(file, name, options)
