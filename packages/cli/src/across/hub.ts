/** The hub of a config's servers, each with the command line's logins, certificates and sandbox. */
import * as Effect from "#effect/Effect"
import { MinimumLogLevel } from "#effect/References"
import type { Scope } from "#effect/Scope"
import * as Semaphore from "#effect/Semaphore"
import { Opaque } from "#base/opaque"
import { settingsOf } from "#hub/definition"
import type * as McpConfig from "effect-mcp-client/McpConfig"
import * as McpHub from "effect-mcp-client/McpHub"
import type { Failure } from "../Failure.js"
import type { Platform } from "../platform.js"
import * as Client from "../server/client.js"
import type { HubFlags } from "../usage/flags.js"
import * as Entries from "./entries.js"

type All = ReadonlyArray<McpConfig.Entry>

export interface Options<R = never> extends Entries.Options {
  /** For every server's client. By default it offers no login, takes no forms, and leaves restarts to the hub. */
  readonly client?: Client.Options | undefined
  readonly hub?: McpHub.Options<R> | undefined
  /** Sees the entries before any starts, and gives those to keep. */
  readonly select?: ((entries: All) => Effect.Effect<All, Failure>) | undefined
  /** How many servers connect at a time. By default, all do. */
  readonly concurrency?: number | undefined
  /** Whether the hub keeps from noting a server's failure on stderr, for a caller that reports it. Default false. */
  readonly quiet?: boolean | undefined
}

export interface Opened {
  readonly hub: McpHub.McpHub
  /** Hides the secrets that a server was given, in text that is not a result. */
  readonly mask: (server: string, text: string) => string
}

/** It waits for no server. Unless an option asks a person, it uses neither stdin nor stdout. */
export const open = <R = never>(
  flags: HubFlags,
  options: Options<R> = {}
): Effect.Effect<Opened, Failure | McpConfig.InvalidConfig, Platform | Scope | R> =>
  Effect.gen(function* () {
    const entries = yield* Effect.flatMap(Entries.read(flags, options), options.select ?? Effect.succeed)
    const turns = yield* Semaphore.make(options.concurrency ?? entries.length)
    const level = yield* MinimumLogLevel
    const masks = new Map<string, (text: string) => string>()
    const connect = (entry: McpConfig.Entry) =>
      Entries.targetOf(entry, flags).pipe(
        Effect.flatMap((target) =>
          Client.open(target, flags, { mayLogIn: false, onElicit: undefined, ...options.client })
        ),
        Effect.tap((mcp) => Effect.sync(() => masks.set(entry.name, mcp[Opaque].context.mask))),
        turns.withPermits(1),
        Effect.provideService(MinimumLogLevel, level)
      )
    const servers = entries.map((entry) => [entry.name, { ...settingsOf(entry), connect: connect(entry) }] as const)
    const hub = yield* McpHub.make(Object.fromEntries(servers), options.hub).pipe(
      Effect.provideService(MinimumLogLevel, options.quiet ? "Error" : level)
    )
    return { hub, mask: (server, text) => masks.get(server)?.(text) ?? text }
  })
