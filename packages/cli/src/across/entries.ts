/** Which entries a command over a whole config is about. A project's file counts only when asked for. */
import * as Effect from "#effect/Effect"
import type * as McpConfig from "effect-mcp-client/McpConfig"
import * as Failure from "../Failure.js"
import type { Platform } from "../platform.js"
import { heldBackText, readConfig, readWith } from "../server/config.js"
import type { Target } from "../server/target.js"
import * as Terminal from "../terminal/terminal.js"
import type { HubFlags } from "../usage/flags.js"

/** How many servers a command starts at a time. */
export const concurrency = 8

export const isOwn = (flags: HubFlags): boolean => flags.config === undefined && !flags.all

export interface Options {
  /** Of a project's entries that are not trusted, only these are brought up. By default, all are. */
  readonly wanted?: ((entry: McpConfig.Entry) => boolean) | undefined
  /** Whether a person at a terminal is asked about those. Default false. */
  readonly mayAsk?: boolean | undefined
}

export const projectAdvice = "A project's servers start only with --config FILE, or with --all once you trust them."

/** The entries that are not disabled. It fails if there are none. */
export const read = (
  flags: HubFlags,
  { mayAsk = false, wanted = () => true }: Options = {}
): Effect.Effect<ReadonlyArray<McpConfig.Entry>, Failure.Failure | McpConfig.InvalidConfig, Platform> =>
  Effect.gen(function* () {
    if (flags.env?.length || flags.header?.length) {
      return yield* Failure.usage("--env and --header are for one server. Name it with --server.")
    }
    const isWanted = (entry: McpConfig.Entry) => !entry.disabled && wanted(entry)
    const { errors, heldBack, servers } = yield* isOwn(flags)
      ? readWith(flags, {})
      : readConfig(flags, isWanted, mayAsk)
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
  { timeout }: HubFlags
): Effect.Effect<Target, McpConfig.InvalidEntry> =>
  entry._tag === "Broken"
    ? entry.error
    : Effect.succeed({ ...entry, ...(timeout && { timeout, connectTimeout: timeout }) })
