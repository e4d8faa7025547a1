/** What a config file says, whatever its dialect. */
import type { Duration } from "#effect/Duration"
import type { Effect } from "#effect/Effect"
import type { Redacted } from "#effect/Redacted"
import * as Schema from "#effect/Schema"
import { printable } from "#base/text"
import type { Sandbox } from "#jsonrpc/process/confinement"

/** The program whose habits a file follows. `standard` covers Claude Code, Cursor, VS Code and Windsurf. */
export type Dialect =
  | "standard"
  | "claude-desktop"
  | "gemini"
  | "codex"
  | "opencode"
  | "crush"
  | "zed"
  | "goose"
  | "continue"
  | "mcporter"

/** @inline */
export type Values = Readonly<Record<string, string | Redacted<string> | undefined>>

/** What a file's variables and relative paths refer to. */
export interface Options {
  /** The environment variables that the file may refer to. Defaults to those of this process, and for `parse` to none. */
  readonly env?: Values | undefined
  /** The values of `${input:id}`, by id. There are none by default. */
  readonly inputs?: Values | undefined
  /**
   * The project's folder. It is the value of `${workspaceFolder}`, the base of relative paths, and where local servers
   * start. Defaults to the project that a file such as `.vscode/mcp.json` lies in, or else to the current directory.
   */
  readonly workspace?: string | undefined
  /**
   * Whose rules the file follows, which decides how variables are filled in and the unit of a timeout. By default, it
   * is told from the file's name and keys.
   */
  readonly dialect?: Dialect | undefined
  /**
   * Set this for a config that a stranger wrote. An entry is then broken if it names a command, a variable, another
   * file, or a URL that is not public and https. It connects only through an `HttpClient` that checks what names
   * resolve to, such as that of `PublicHttp.layer`. Defaults to `false`.
   *
   * A credential helper also breaks an entry, as does a header such as `Host` that controls the connection, but a
   * variable with a default does not. An entry's timeouts, OAuth resource, audience and callback port are ignored with
   * a warning, as are OAuth settings that cannot be read.
   *
   * No other file is read, and the `env` option is not used. A text of over 1 MiB or 100 servers is refused. In tests,
   * `FakeHttpClient` counts as a client that checks.
   */
  readonly untrusted?: boolean | undefined
}

/** How far the files of a project count. `E` and `R` are those of `trust`. */
export interface ReadOptions<E = never, R = never> extends Options {
  /**
   * Whether an entry counts that the project's files have written or changed. A function is asked about one such entry
   * at a time, and can remember its answer by the entry's `fingerprint`. Defaults to `false`.
   */
  readonly trust?: boolean | ((entry: Entry) => Effect<boolean, E, R>) | undefined
  /**
   * Gives what `env` and `inputs` lack, as from a keychain or a person. It is asked once for each variable, and only for
   * entries that are enabled and trusted. If it fails or gives nothing, those entries are broken. There is none by default.
   *
   * `trust` sees `${NAME}` in the value's place. The function is not asked for `${NAME:-default}`, and an input for
   * which it gives nothing takes its default. A hub keeps each answer until `reload`, and a server keeps its last value
   * unless that brings an answer.
   */
  readonly variables?: Supply | undefined
}

/** @inline */
export type Supply = (variable: Variable) => Effect<string | Redacted<string> | undefined, unknown>

/** A value that an entry needs. */
export interface Variable {
  /** Whether it is an environment variable, or one of the file's inputs. */
  readonly kind: "env" | "input"
  /** The variable's name, or the input's id. */
  readonly name: string
  /** What the file says about an input. */
  readonly description: string | undefined
  /** What the file gives an input for which there is no answer. */
  readonly default: string | undefined
  /** Whether the file or its name says that it is a secret. */
  readonly password: boolean
}

/** Where to look for config files. */
export interface DiscoverOptions<E = never, R = never> extends ReadOptions<E, R> {
  /** More programs whose config files to look for. Their servers come after all others. There are none by default. */
  readonly include?: ReadonlyArray<"goose" | "continue" | "mcporter" | "gemini-extensions"> | undefined
  /**
   * The folders of Agent Plugins to read as well. Their servers come last. There are none by default.
   *
   * Version 1.0.0 is supported, and skills are not read. An invalid `plugin.json` or `mcp.json` is an `InvalidConfig`,
   * and an entry that breaks the specification's rules is `Broken`. That includes a `command` or `cwd` that leads out
   * of the plugin's folder, also through a link. A plugin with no `mcp.json` has no servers.
   *
   * Only `${PLUGIN_ROOT}` and `${PLUGIN_DATA}` are filled in, and only in `args`, `env` and `cwd`. A local server gets
   * both as environment variables, and starts in the plugin's folder. Its data folder is the entry's `dataFolder`,
   * under `effect-mcp-client/plugins` in `XDG_DATA_HOME`, `~/.local/share` or Windows' `LOCALAPPDATA`. `connect` makes
   * it, and needs a `FileSystem` for that. It belongs to the plugin's name and the path that you gave, so it outlasts
   * an update in place or behind a link.
   */
  readonly plugins?: ReadonlyArray<string> | undefined
}

/** The servers of a config file. */
export interface McpConfig {
  /** In the file's order, the disabled and the broken included. */
  readonly servers: ReadonlyArray<Entry>
  readonly inputs: ReadonlyArray<Input>
}

/** The servers that count, and those that wait for trust. */
export interface Loaded extends McpConfig {
  /** The project's entries that are not trusted. They hide and change nothing in `servers`. */
  readonly heldBack: ReadonlyArray<Entry>
}

/** What the usual places hold. */
export interface Discovered extends Loaded {
  /** The files that were read. */
  readonly files: ReadonlyArray<string>
  /** The files that exist and cannot be read, and why each rejected one of `plugins` is so. */
  readonly errors: ReadonlyArray<InvalidConfig>
}

/** The file as a whole cannot be used. */
export class InvalidConfig extends Schema.TaggedError<InvalidConfig>("effect-mcp-client/InvalidConfig")(
  "InvalidConfig",
  {
    file: Schema.String,
    reason: Schema.Literals(["NotFound", "Unreadable", "Syntax", "NoServers"]),
    /** The reason in words, with what to try. It never quotes the file, which may hold secrets. */
    description: Schema.String,
    /** Where a syntax error is, counted from 1. */
    line: Schema.optional(Schema.Number),
    column: Schema.optional(Schema.Number)
  }
) {
  override get message(): string {
    const where = [this.file, this.line, this.column].filter((part) => part !== undefined).join(":")
    return printable(`${where}: ${this.description}`)
  }
}

/** One server's entry cannot be used. The other entries of its file are not affected. */
export class InvalidEntry extends Schema.TaggedError<InvalidEntry>("effect-mcp-client/InvalidEntry")("InvalidEntry", {
  server: Schema.String,
  file: Schema.String,
  reason: Schema.Literals([
    "Malformed",
    "Unsupported",
    "Disabled",
    "MissingVariable",
    "MissingInput",
    "MissingEnvFile"
  ]),
  /** The reason in words, with what to try. */
  description: Schema.String,
  /** The name of the variable, or the id of the input, that has no value. */
  missing: Schema.optional(Schema.String)
}) {
  override get message(): string {
    return printable(`${this.server} (in ${this.file}): ${this.description}`)
  }
}

/** Thrown while an entry is read, and caught where its name and file are known. */
export class Problem extends Error {
  constructor(
    readonly reason: InvalidEntry["reason"],
    description: string,
    readonly missing?: string
  ) {
    super(description)
  }
}

/** What every entry has. */
export interface Named {
  /** Its key in the file. */
  readonly name: string
  readonly file: string
  /** An entry is the project's if a file in the workspace, such as its `.env`, has written or changed it. */
  readonly scope: "user" | "project"
  /**
   * A SHA-256 digest that changes with anything that changes what runs or where it connects. A credential from the
   * `env` or `inputs` option counts by its name, so renewing it changes nothing.
   *
   * It covers the name, command, arguments, variables, folder, URL, headers, login settings, sandbox, helper,
   * certificates, lists of tools and `disabled`.
   */
  readonly fingerprint: string
  /** The file turns it off. A hub leaves it stopped; `connect` refuses it. */
  readonly disabled: boolean
}

/** What every usable entry has. */
export interface Usable extends Named {
  /** The command line or URL, without secrets or control characters. */
  readonly summary: string
  /** The only tools to offer. Absent means all. */
  readonly allow: ReadonlyArray<string> | undefined
  /** Tools not to offer. */
  readonly deny: ReadonlyArray<string>
  readonly timeout: Duration | undefined
  readonly connectTimeout: Duration | undefined
  /** The values, known to be secret, that went into the other fields. */
  readonly secrets: ReadonlyArray<Redacted<string>>
  /** The values of its variables and inputs that are surely credentials. They are masked in results too. */
  readonly credentials: ReadonlyArray<Redacted<string>>
  /** The environment variables and the files whose values the server gets. Absent where there are none. */
  readonly reads?: ReadonlyArray<string> | undefined
  /** The settings that have no effect here, each in a sentence. `connect` logs them. Absent where there are none. */
  readonly warnings?: ReadonlyArray<string> | undefined
}

/** What one kind of entry adds. */
export type Own<A> = Omit<A, Exclude<keyof Usable, "summary">>

/** An entry that is still being read. */
export type Draft<A = Entry> = A extends unknown ? Omit<A, "scope" | "fingerprint"> : never

/** A local server. */
export interface StdioEntry extends Usable {
  readonly _tag: "Stdio"
  readonly command: string
  /** An argument that holds a secret is `Redacted`. */
  readonly args: ReadonlyArray<string | Redacted<string>>
  /** Those of `envFile`, and over them the entry's own. */
  readonly env: Readonly<Record<string, Redacted<string>>>
  readonly cwd: string | undefined
  /** A plugin's `PLUGIN_DATA`, which `connect` makes if it is missing. Absent for any other entry. */
  readonly dataFolder?: string | undefined
  /** What it is confined to. Absent unless the entry has `sandboxEnabled`. */
  readonly sandbox?: Sandbox | undefined
}

/** A server at a URL. */
export interface RemoteEntry extends Usable {
  readonly _tag: "Remote"
  /** `auto` tries Streamable HTTP, then SSE. */
  readonly transport: "auto" | "http" | "sse" | "ws"
  /** Redacted, since many services put a key in the path or the query. */
  readonly url: Redacted<string>
  readonly headers: Readonly<Record<string, Redacted<string>>>
  /** How the file says to log in, if it does. `false` forbids a login. */
  readonly oauth?: OAuthSettings | false | undefined
  /** A shell's line that prints more headers. It runs only with `runHelper`. Absent unless the file has one. */
  readonly headersHelper?: Redacted<string> | undefined
  /** Its certificates, which need `Certificates.layer` from `effect-mcp-client/node`. Absent unless the file has some. */
  readonly tls?: Tls | undefined
  /** Its credentials may go to a public host unencrypted. Absent unless the file says so. */
  readonly allowInsecureHttp?: boolean | undefined
  /** It was read with `untrusted`, so `connect` keeps it to public addresses. */
  readonly untrusted?: boolean | undefined
}

/** The certificates for one server, as texts in PEM. */
export interface Tls {
  /** The authorities that may sign the server's certificate. Defaults to the usual ones. */
  readonly ca?: string | undefined
  /** The client's certificate. By default, none is shown. */
  readonly cert?: string | undefined
  /** The private key of `cert`. */
  readonly key?: string | Redacted<string> | undefined
  /** What `key` is encrypted with, if it is. */
  readonly passphrase?: string | Redacted<string> | undefined
}

/** An entry's settings for a login. Apart from `callbackPort`, they are the options of `OAuth.authorizationCode`. */
export interface OAuthSettings {
  /** The id of a client that was registered beforehand. */
  readonly clientId?: string | undefined
  /** The secret of that client. */
  readonly clientSecret?: Redacted<string> | undefined
  /** How the secret is sent. */
  readonly authMethod?: "client_secret_basic" | "client_secret_post" | undefined
  /** The name to register a client under. */
  readonly clientName?: string | undefined
  /** The only authorization server to use. */
  readonly issuer?: string | undefined
  /** Where the authorization server's metadata is. */
  readonly issuerMetadataUrl?: string | undefined
  /** The scopes to ask for at first. */
  readonly scopes?: ReadonlyArray<string> | undefined
  /** The `resource` parameter to send. */
  readonly resource?: string | undefined
  /** More parameters for the request that starts the login. */
  readonly parameters?: Readonly<Record<string, string>> | undefined
  /** The port on which the login's redirect is to arrive, for the server that `OAuthLogin.layerLoopback` is given. */
  readonly callbackPort?: number | undefined
}

/** An entry that cannot be started, and why. */
export interface BrokenEntry extends Named {
  readonly _tag: "Broken"
  readonly error: InvalidEntry
}

/**
 * One server of a config file, with its variables filled in. What is known to be secret is `Redacted`.
 *
 * That is its `url`, the values of `env` and `headers`, and an argument that holds a password input, a `Redacted`
 * value, a secret variable, or a value that is named like `--api-key`, also inside JSON or a shell's line.
 */
export type Entry = StdioEntry | RemoteEntry | BrokenEntry

/** A value that the file wants asked of a person, and uses as `${input:id}`. */
export interface Input {
  readonly id: string
  readonly description: string | undefined
  /** Whether to hide it as it is typed. */
  readonly password: boolean
  /** Used where the caller supplies none. */
  readonly default: string | undefined
}
