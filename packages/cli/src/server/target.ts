/** Finds the one server that the user named. Whichever way it was named, it becomes a config entry. */
import { excerpt } from "#base/text"
import type { FileSystem } from "#effect/FileSystem"
import type { Path } from "#effect/Path"
import * as McpConfig from "effect-mcp-client/McpConfig"
import * as Effect from "#effect/Effect"
import * as Redacted from "#effect/Redacted"
import { type Failure, usage } from "../Failure.js"
import * as Terminal from "../terminal/terminal.js"
import type { ConfigFlags, ServerFlags, TargetFlags } from "../usage/flags.js"
import { namesOf, noSuch } from "../usage/suggest.js"
import type { Pair } from "../usage/values.js"
import { heldBackText, readConfig } from "./config.js"

export type Target = McpConfig.StdioEntry | McpConfig.RemoteEntry

type Resolved = Effect.Effect<Target, Failure | McpConfig.InvalidConfig | McpConfig.InvalidEntry, FileSystem | Path>

/** A file that cannot be read may have an entry of the same name, which would have won over the one that was found. */
const warnOfSkipped = (errors: ReadonlyArray<McpConfig.InvalidConfig>, { file, name }: McpConfig.Entry) =>
  Effect.gen(function* () {
    const places = yield* McpConfig.locations()
    const earlier = errors.filter((error) => places.indexOf(error.file) < places.indexOf(file))
    for (const error of earlier) yield* Terminal.note(`Skipped ${error.message}`)
    if (earlier.length > 0) yield* Terminal.note(`Using ${name} from ${file}.`)
  })

const named = (name: string, flags: ConfigFlags): Resolved =>
  Effect.gen(function* () {
    const isNamed = (one: McpConfig.Entry) => one.name === name
    const { errors, heldBack, servers } = yield* readConfig(flags, isNamed)
    const [entry, held] = [servers.find(isNamed), heldBack.find(isNamed)]
    if (held !== undefined) {
      if (entry === undefined && held._tag === "Broken") return yield* held.error
      if (entry === undefined || entry._tag === "Broken") return yield* usage(heldBackText(held, flags))
      yield* Terminal.note(`${heldBackText(held, flags)} Using your own, from ${entry.file}.`)
    }
    if (entry !== undefined) {
      yield* warnOfSkipped(errors, entry)
      return entry._tag === "Broken" ? yield* entry.error : entry
    }
    const names = namesOf([...servers, ...heldBack])
    return yield* usage([noSuch("server", name, names), ...errors.map((error) => error.message)].join("\n"))
  })

/** Read as an entry, to have its secrets found. The shell has filled in variables, and this dialect has none. */
const given = (fields: object): Resolved =>
  Effect.flatMap(
    McpConfig.parse(JSON.stringify({ mcpServers: { given: fields } }), {
      dialect: "claude-desktop",
      env: process.env,
      file: "the command line"
    }),
    ({ servers: [entry] }) =>
      entry === undefined || entry._tag === "Broken"
        ? Effect.fail(usage(`The server cannot be used: ${entry?.error.description}`))
        : Effect.succeed({ ...entry, name: excerpt(entry.summary, 80) })
  )

/** `Argv.read` has seen to it that the server is named in one way only. */
export const find = (flags: TargetFlags): Resolved => {
  if (flags.server !== undefined) return named(flags.server, flags)
  if (flags.config !== undefined || flags.input.length > 0) {
    return Effect.fail(usage("--config and --input go with --server."))
  }
  if (flags.url !== undefined) return given({ url: flags.url })
  return flags.program?.[0]
    ? given({ command: flags.program })
    : Effect.fail(usage("Put the server's command after --."))
}

const over = (
  own: Readonly<Record<string, Redacted.Redacted>>,
  pairs: ReadonlyArray<Pair>,
  key = (name: string) => name
) =>
  Object.fromEntries([
    ...Object.entries(own).map(([name, value]) => [key(name), value] as const),
    ...pairs.map(([name, value]) => [key(name), Redacted.make(value)] as const)
  ])

/** `find`, with the flags laid over what the entry says. */
export const resolve = (flags: ServerFlags): Resolved =>
  Effect.gen(function* () {
    const entry = yield* find(flags)
    const timeouts = flags.timeout && { timeout: flags.timeout, connectTimeout: flags.timeout }
    if (entry._tag === "Stdio") {
      if (flags.header.length > 0) return yield* usage("--header is for a remote server. A local one takes --env.")
      return { ...entry, ...timeouts, env: over(entry.env, flags.env) }
    }
    if (flags.env.length > 0) return yield* usage("--env is for a local server. A remote one takes --header.")
    const headers = over(entry.headers, flags.header, (name) => name.toLowerCase())
    return { ...entry, ...timeouts, headers, ...(flags.allowInsecureHttp && { allowInsecureHttp: true }) }
  })
