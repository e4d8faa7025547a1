/** From an entry as any program writes it to an `Entry`. */
import * as Duration from "#effect/Duration"
import * as Redacted from "#effect/Redacted"
import { trim } from "#effect/String"
import { isObject, type JsonObject } from "#base/json"
import { excerpt, mask, printable } from "#base/text"
import { secretArguments } from "#jsonrpc/process/environment"
import type { RawEntry } from "./document.js"
import { duration, flag, list, malformed, pairs, text } from "./fields.js"
import {
  type Dialect,
  type Entry,
  InvalidEntry,
  Problem,
  type RemoteEntry,
  type StdioEntry,
  type Usable
} from "./model.js"
import * as Variables from "./variables.js"

type Pairs = ReadonlyArray<readonly [string, string]>

export interface Context extends Variables.Surroundings {
  readonly file: string
  /** Where a process starts unless its entry says otherwise. */
  readonly cwd: string | undefined
  /** Makes a path absolute, from the workspace. */
  readonly resolve: (path: string) => string
  /** The variables of an `envFile`, if it could be read. */
  readonly envFile: (path: string) => Pairs | undefined
}

type Kind = "stdio" | RemoteEntry["transport"]
type Own<A> = Omit<A, Exclude<keyof Usable, "summary">>

const kinds = new Map<string, Kind>([
  ["stdio", "stdio"],
  ["local", "stdio"],
  ["remote", "auto"],
  ["http", "http"],
  ["streamablehttp", "http"],
  ["sse", "sse"],
  ["ws", "ws"],
  ["websocket", "ws"]
])

const urlKeys = ["httpUrl", "url", "serverUrl"]

const kindOf = (entry: JsonObject, dialect: Dialect): Kind => {
  const type = text(entry, "type", "transport", "transportType")
  if (type) {
    const kind = kinds.get(type.toLowerCase().replace(/[-_ ]/g, ""))
    if (kind !== undefined) return kind
    throw new Problem("Unsupported", `the transport "${excerpt(type)}" is unknown. Use stdio, http, sse or ws.`)
  }
  if (entry.command) return "stdio"
  if (entry.httpUrl) return "http"
  if (text(entry, ...urlKeys)) return dialect === "gemini" ? "sse" : "auto"
  if (entry.settings === undefined) throw malformed('it needs a "command" or a "url".')
  throw new Problem("Unsupported", 'it belongs to an editor extension. Give it a "command" or a "url".')
}

/** Older Zed files nest the command's fields, and some programs nest those of the transport. */
const flatten = (entry: JsonObject): JsonObject => {
  if (isObject(entry.command)) return { ...entry, ...entry.command, command: entry.command.path }
  return isObject(entry.transport) ? { ...entry, ...entry.transport, transport: undefined } : entry
}

const wordsOf = (entry: JsonObject): ReadonlyArray<string> => {
  const args = list(entry, "args") ?? []
  if (Array.isArray(entry.command)) return [...(list(entry, "command") ?? []), ...args]
  const command = text(entry, "command") ?? ""
  // A whole command line, as Cursor allows. A path may have spaces of its own, so it is left whole.
  if (args.length > 0 || !/^[\w.-]+\s/.test(command)) return [command, ...args]
  return Array.from(command.matchAll(/(?:"[^"]*"|'[^']*'|\S)+/g), ([word]) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2")
  )
}

const redact = (values: Pairs): Readonly<Record<string, Redacted.Redacted<string>>> =>
  Object.fromEntries(values.map(([name, value]) => [name, Redacted.make(value)]))

const present = (name: string, value: string | undefined): Pairs => (value === undefined ? [] : [[name, value]])

const fromHome = (path: string, { home }: Context): string => path.replace(/^~(?=$|[/\\])/, (tilde) => home ?? tilde)

const envOf = (entry: JsonObject, variables: Variables.Variables, context: Context): Pairs => {
  const envFile = text(entry, "envFile")
  const path = envFile ? context.resolve(fromHome(variables.expand(envFile), context)) : undefined
  const fromFile = path === undefined ? [] : context.envFile(path)
  if (fromFile === undefined) throw new Problem("MissingEnvFile", `its envFile ${path} cannot be read.`)
  return [
    ...(list(entry, "env_vars") ?? []).flatMap((name) => present(name, variables.find(name))),
    ...fromFile,
    ...(pairs(entry, "env", "environment") ?? []).map(([name, value]) => [name, variables.expand(value)] as const)
  ]
}

/** Secrets that are written out in an argument: in a header, or in the query of a URL. */
const inlineSecrets = (arg: string): ReadonlyArray<string> => [
  ...(/\b(?:Bearer|Basic) ([\w.~+/=-]{8,})/.exec(arg)?.slice(1) ?? []),
  ...Array.from(arg.matchAll(/(?:^|[?&])([\w-]+)(?:=|:(?!\/\/) ?)([^&\s]+)/g)).flatMap(([, name = "", value = ""]) =>
    Variables.isSecret(name, value) && !/^(Bearer|Basic|\$\{.*)$/.test(value) ? [value] : []
  )
]

const stdio = (entry: JsonObject, variables: Variables.Variables, context: Context): Own<StdioEntry> => {
  const env = envOf(entry, variables, context)
  for (const [name] of env) variables.own.add(name)
  const [first = "", ...args] = wordsOf(entry).map(variables.expand)
  if (first === "") throw malformed('a local server needs a "command".')
  const command = fromHome(first, context)
  const cwd = text(entry, "cwd")
  for (const secret of [...secretArguments(args), ...args.flatMap(inlineSecrets)]) variables.secrets.add(secret)
  const secrets = [...variables.secrets].filter((secret) => secret !== "")
  const isSecret = (arg: string) => secrets.some((secret) => arg.includes(secret))
  const shown = [command, ...args].map((word) => (secrets.includes(word) ? "<redacted>" : mask(word, secrets)))
  return {
    _tag: "Stdio",
    summary: printable(shown.map((word) => (/^\S+$/.test(word) ? word : JSON.stringify(word))).join(" ")),
    command,
    args: args.map((arg) => (isSecret(arg) ? Redacted.make(arg) : arg)),
    env: redact(env),
    cwd: cwd ? context.resolve(fromHome(variables.expand(cwd), context)) : context.cwd
  }
}

const headersOf = (entry: JsonObject, variables: Variables.Variables): Pairs => {
  const bearer = text(entry, "bearer_token_env_var")
  const headers: Pairs = [
    ...(pairs(entry, "headers", "http_headers") ?? []).map(([name, value]) => [name, variables.expand(value)] as const),
    ...(pairs(entry, "env_http_headers") ?? []).flatMap(([name, variable]) => present(name, variables.find(variable))),
    ...present("Authorization", bearer ? `Bearer ${variables.require(bearer)}` : undefined)
  ]
  return headers.map(([name, value]) => {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw malformed("a header's name has a space, a colon or the like in it.")
    if (/[^\t -~\u00a1-\u00ff]/.test(value.trim()))
      throw malformed(`the header ${name} has a character that HTTP cannot carry.`)
    return [name, value.trim()]
  })
}

const remote = (
  entry: JsonObject,
  kind: RemoteEntry["transport"],
  variables: Variables.Variables
): Own<RemoteEntry> => {
  const written = text(entry, ...urlKeys)
  if (!written) throw malformed('a remote server needs a "url".')
  const address = variables.expand(written)
  if (!/^(https?|wss?):\/\//i.test(address) || !URL.canParse(address)) {
    throw malformed("its URL must be whole, and start with https://, http://, wss:// or ws://.")
  }
  const url = new URL(address)
  const isSocket = url.protocol.startsWith("ws")
  if (isSocket && (kind === "http" || kind === "sse"))
    throw malformed(`its type is ${kind}, but its URL is a WebSocket's.`)
  const headers = redact(headersOf(entry, variables))
  // A long, opaque part of a path is usually a key.
  for (const key of url.pathname.match(/[\w=-]{24,}/g) ?? []) variables.secrets.add(key)
  return {
    _tag: "Remote",
    summary: mask(`${url.protocol}//${url.host}${url.pathname}`, variables.secrets),
    transport: isSocket ? "ws" : kind,
    url: Redacted.make(kind === "ws" ? url.href.replace(/^http/, "ws") : url.href),
    headers
  }
}

const timeoutsOf = (entry: JsonObject, dialect: Dialect): Pick<Usable, "timeout" | "connectTimeout"> => {
  const [millis, seconds] = [duration(1), duration(1000)]
  // These keys mark an entry of Cline or Roo Code, which count in seconds, up to an hour.
  const count = Duration.toMillis(millis(entry, "timeout") ?? 0)
  const inSeconds = (entry.autoApprove ?? entry.alwaysAllow) !== undefined && count <= 3600
  const timeout = (inSeconds ? seconds : millis)(entry, "timeout")
  return {
    timeout: seconds(entry, "tool_timeout_sec") ?? timeout,
    connectTimeout:
      seconds(entry, "startup_timeout_sec") ??
      millis(entry, "startup_timeout_ms") ??
      (dialect === "opencode" ? timeout : undefined)
  }
}

/** Never throws: whatever is wrong with the entry makes it `Broken`. */
export const read = ({ dialect, excluded, name, value }: RawEntry, context: Context): Entry => {
  const { file } = context
  let disabled = excluded
  try {
    if (!isObject(value)) throw malformed('it must be an object, such as { "command": "my-server" }.')
    const entry = flatten(value)
    disabled ||= flag(entry, "disabled") === true || flag(entry, "enabled") === false
    const variables = Variables.make(dialect, context)
    const kind = kindOf(entry, dialect)
    const own = kind === "stdio" ? stdio(entry, variables, context) : remote(entry, kind, variables)
    return {
      name,
      file,
      disabled,
      ...own,
      allow: list(entry, "includeTools", "enabled_tools", "enabledTools")?.map(trim),
      deny: ["excludeTools", "disabled_tools", "disabledTools"].flatMap((key) => list(entry, key) ?? []).map(trim),
      ...timeoutsOf(entry, dialect),
      secrets: [...variables.secrets].filter((secret) => secret !== "").map((secret) => Redacted.make(secret))
    }
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem
    const { message: description, missing, reason } = problem
    const error = new InvalidEntry({ server: name, file, reason, description, missing })
    return { _tag: "Broken", name, file, disabled, error }
  }
}
