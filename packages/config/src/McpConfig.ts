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
 *
 * ```ts
 * const { servers } = yield* McpConfig.read(".vscode/mcp.json", { inputs: { "api-key": key } })
 * ```
 *
 * The extension says whether a file is JSON, TOML or YAML, and JSON may have comments and trailing commas. The encoding
 * is UTF-8, or UTF-16 with a byte-order mark. In a file of another encoding, such as Windows-1252, an entry with a
 * character outside ASCII is broken and names that cause, and the other entries work.
 *
 * Within these limits, reading or editing a file fits in a heap of 512 MB.
 *
 * | What | Limit |
 * | --- | --- |
 * | A JSON file | 64 MiB |
 * | A TOML or YAML file | 1 MiB |
 * | The settings in a file, without comments, spaces, and Claude Code's history and caches | 2 MiB. A value counts as about 8 bytes or its length, and a YAML alias counts each time |
 * | The servers in a file | 10,000 |
 * | An env file, or another file that an entry names | 1 MiB, and 16 MiB for all of them |
 * | What variables, env files and lists of tools put into the entries of a file | 2 MiB. Later entries are broken |
 *
 * A device counts as empty. A pipe must have a writer within five seconds and end within a minute.
 */
export const read = <E = never, R = never>(
  file: string,
  options: ReadOptions<E, R> = {}
): Effect.Effect<Loaded, InvalidConfig | NoInfer<E>, FileSystem | Path | NoInfer<R>> => Discover.read(file, options)

/**
 * Like `read`, for content that is already at hand. It touches no file, so an entry with an `envFile` is broken, and it
 * has no variables but those of `env`. `file` is the name for errors, and a hint of the format and dialect.
 *
 * ```ts
 * const { servers } = yield* McpConfig.parse('{ "mcpServers": { "notes": { "url": "https://notes.example/mcp" } } }')
 * ```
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
 *
 * ```ts
 * const { heldBack, servers } = yield* McpConfig.discover({ trust: McpTerminal.trust })
 * ```
 *
 * Two rules of other programs change which server wins. Claude Code's entry for this project in `~/.claude.json` wins
 * over `.mcp.json`. A project's Codex, opencode or Crush entry with no command or URL, such as `enabled = false`, is
 * merged into the user's entry. Parent folders, administrators' files, Crush's `crushrc` and mcporter's `imports` are
 * not read.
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
 *
 * ```ts
 * const { servers } = yield* McpConfig.read("mcp.json")
 * const mcp = yield* McpConfig.connect(servers[0])
 * ```
 *
 * To connect to a disabled entry all the same, pass a copy such as `{ ...entry, disabled: false }`.
 */
export const connect = <RE = never, RS = never, RA = never>(
  entry: Entry,
  options: Connect.ConnectOptions<RE, RS, RA> = {}
): Effect.Effect<McpClient, McpError | InvalidEntry, Process.Spawner | Scope | NoInfer<RE | RS | RA>> =>
  Connect.connect(entry, options)

/**
 * Writes a server into a JSON file as the file's own program would, and keeps the rest of its text. A missing file is
 * made, for its owner alone to read.
 *
 * ```ts
 * yield* McpConfig.add(".mcp.json", "notes", { url: "https://notes.example/mcp" })
 * ```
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
