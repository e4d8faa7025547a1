/** Every server of a config, under the names that a hub gives their tools. A project's file counts only when asked for. */
import { mayBelongTo, modelName } from "#tools/modelName"
import type * as McpConfig from "effect-mcp-client/McpConfig"
import type { Tool } from "effect-mcp-client/McpSchema"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import * as Failure from "../Failure.js"
import * as Layout from "#base/layout"
import type { Platform } from "../platform.js"
import { heldBackText, readConfig, readWith } from "../server/config.js"
import * as Connection from "../server/connect.js"
import type { Target } from "../server/target.js"
import * as Terminal from "../terminal/terminal.js"
import type { AcrossFlags } from "../usage/flags.js"
import { namesOf, noSuch } from "../usage/suggest.js"

type Outcome<A, R = never> = Effect.Effect<A, Failure.Failure | Failure.LibraryError, Platform | R>

/** How many servers start at a time. */
export const concurrency = 8

/** Whether no single server is named. */
export const isAsked = (flags: AcrossFlags): boolean =>
  (flags.url ?? flags.server ?? flags.program ?? flags.session) === undefined

const isOwn = (flags: AcrossFlags): boolean => flags.config === undefined && !flags.all

const projectAdvice = "A project's servers start only with --config FILE, or with --all once you trust them."

/** The entries that are not disabled. Of a project's that are not trusted, only the `wanted` are brought up. */
export const entries = (
  flags: AcrossFlags,
  wanted: (entry: McpConfig.Entry) => boolean = () => true
): Outcome<ReadonlyArray<McpConfig.Entry>> =>
  Effect.gen(function* () {
    if (flags.env.length + flags.header.length > 0) {
      return yield* Failure.usage("--env and --header are for one server. Name it with --server.")
    }
    const isWanted = (entry: McpConfig.Entry) => !entry.disabled && wanted(entry)
    const { errors, heldBack, servers } = yield* isOwn(flags) ? readWith(flags, {}) : readConfig(flags, isWanted)
    for (const entry of isOwn(flags) ? [] : heldBack.filter(isWanted)) yield* Terminal.note(heldBackText(entry, flags))
    for (const error of errors) yield* Terminal.note(`Skipped ${error.message}`)
    const enabled = servers.filter(({ disabled }) => !disabled)
    if (enabled.length > 0) return enabled
    return yield* Failure.usage(
      isOwn(flags) ? `Your own config files have no server to start. ${projectAdvice}` : "There is no server to start."
    )
  })

export const targetOf = (
  entry: McpConfig.Entry,
  { timeout }: AcrossFlags
): Effect.Effect<Target, McpConfig.InvalidEntry> =>
  entry._tag === "Broken"
    ? entry.error
    : Effect.succeed({ ...entry, ...(timeout && { timeout, connectTimeout: timeout }) })

const connect = (entry: McpConfig.Entry, flags: AcrossFlags, options?: Connection.Options) =>
  Effect.flatMap(targetOf(entry, flags), (target) => Connection.openTarget(target, flags, options))

/** With no `server`, it is as its one server lists it. */
export interface Listed extends Tool {
  readonly server?: string
  readonly originalName?: string
}

export interface Member {
  /** Its name in the config, unless it is the one server that was named. */
  readonly server?: string
  readonly connection: Connection.Connection
  readonly tools: ReadonlyArray<Listed>
}

export interface Gathered {
  readonly members: ReadonlyArray<Member>
  readonly tools: ReadonlyArray<Listed>
  readonly failures: ReadonlyArray<{ readonly server: string; readonly failure: Failure.Failure }>
}

const member = (entry: McpConfig.Entry, flags: AcrossFlags, options?: Connection.Options) =>
  Effect.gen(function* () {
    const server = entry.name
    const connection = yield* connect(entry, flags, { ...options, mayLogIn: false })
    const own = yield* connection.tools.listTools()
    const tools = own.map((tool) => ({ ...tool, name: modelName(tool.name, server), server, originalName: tool.name }))
    return { server, connection, tools }
  }).pipe(Effect.mapError((error) => ({ server: entry.name, failure: Failure.from(error) })))

/** The tools of the one server that is named, or else of all. It fails only if no server answers. */
export const gather = (flags: AcrossFlags, options?: Connection.Options): Outcome<Gathered, Scope> =>
  Effect.gen(function* () {
    if (!isAsked(flags)) {
      const connection = yield* Connection.open(flags, options)
      const tools = yield* connection.tools.listTools()
      return { members: [{ connection, tools }], tools, failures: [] }
    }
    const outcomes = yield* Effect.forEach(
      yield* entries(flags),
      (entry) => Effect.either(member(entry, flags, options)),
      {
        concurrency,
        concurrentFinalizers: true
      }
    )
    const [failures, members] = Arr.partitionMap(outcomes, (outcome) => outcome)
    for (const { failure, server } of failures) {
      yield* Terminal.note(`Skipped ${Layout.oneLine(server)}:\n${Layout.indent(failure.text ?? "")}`)
    }
    if (members.length === 0) {
      return yield* new Failure.Failure({
        kind: failures[0]?.failure.kind ?? "Connection",
        text: "No server answered."
      })
    }
    return { members, tools: members.flatMap(({ tools }) => tools), failures }
  })

/** The failures as `--json` shows them. A single server has none. */
export const failuresOf = (flags: AcrossFlags, { failures }: Gathered): { readonly failures?: ReadonlyArray<object> } =>
  isAsked(flags) ? { failures: failures.map(({ failure, server }) => ({ server, ...Failure.toJson(failure) })) } : {}

/** Starts only the server that a hub's name for a tool begins with, and gives its own name for that tool. */
export const find = (
  name: string,
  flags: AcrossFlags,
  options: Connection.Options
): Outcome<{ readonly connection: Connection.Connection; readonly name: string }, Scope> =>
  Effect.gen(function* () {
    const all = yield* entries(flags, (one) => mayBelongTo(name, one.name))
    const known: Array<string> = []
    for (const entry of all.filter((one) => mayBelongTo(name, one.name))) {
      const connection = yield* connect(entry, flags, options)
      const tools = yield* connection.tools.listTools()
      const tool = tools.find((one) => modelName(one.name, entry.name) === name)
      if (tool) return { connection, name: tool.name }
      known.push(...tools.map((one) => modelName(one.name, entry.name)))
    }
    if (known.length > 0) return yield* Failure.usage(noSuch("tool", name, known))
    if (!name.includes("__")) return yield* Failure.usage("Name a server with --server, or the tool as SERVER__TOOL.")
    const mistake = noSuch("server", name.slice(0, name.indexOf("__")), namesOf(all))
    return yield* Failure.usage(isOwn(flags) ? `${mistake} ${projectAdvice}` : mistake)
  })
