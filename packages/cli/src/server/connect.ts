/** A connection to the named server, for the length of one command: its own, or that of a session. */
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import { Opaque } from "#base/opaque"
import { permits } from "#tools/lists"
import type { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as McpToolSource from "effect-mcp-client/McpToolSource"
import { elicit } from "effect-mcp-client/node/McpTerminal"
import { type Failure, type LibraryError, usage } from "../Failure.js"
import * as Render from "../output/render.js"
import type { Platform } from "../platform.js"
import type { Client } from "../session/protocol.js"
import * as Terminal from "../terminal/terminal.js"
import type { ServerFlags } from "../usage/flags.js"
import type { Options } from "./client.js"
import * as Notes from "./notes.js"
import type { Target } from "./target.js"

type Outcome<A, R = never> = Effect.Effect<A, Failure | LibraryError, Platform | R>

export interface Connection {
  readonly mcp: Client
  /** Whether the config entry's allow and deny lists let a tool through. */
  readonly permits: (tool: { readonly name: string }) => boolean
  /** The tools that they let through. */
  readonly tools: McpToolSource.McpToolSource<McpSchema.Tool, McpError>
  /** Hides the secrets that the server was given, in text that is not a result. */
  readonly mask: (text: string) => string
}

/** A server that is running already. */
export interface Session {
  readonly _tag: "Session"
  readonly name: string
}

/** The server or session that was named. How a session connects was settled when it started. */
export const locate = (flags: ServerFlags): Outcome<Target | Session> => {
  if (flags.session === undefined) {
    return Effect.flatMap(
      Effect.promise(() => import("./target.js")),
      ({ resolve }) => resolve(flags)
    )
  }
  const settled = ["config", "input", "env", "header", "protocol", "account"] as const
  const stray = settled.find((name) => (flags[name]?.length ?? 0) > 0)
  return stray === undefined
    ? Effect.succeed({ _tag: "Session", name: flags.session })
    : Effect.fail(usage(`--${stray} goes with "session start", and not with --session.`))
}

/** A command that uses a session loads no client. */
const reach = (target: Target | Session, flags: ServerFlags, options: Options) =>
  Effect.gen(function* () {
    if (target._tag !== "Session") {
      const mcp = yield* (yield* Effect.promise(() => import("./client.js"))).open(target, flags, options)
      return { mcp, allow: target.allow, deny: target.deny, mask: mcp[Opaque].context.mask }
    }
    const { attach } = yield* Effect.promise(() => import("../session/attach.js"))
    const { timeout, verbose } = flags
    const { logLevel = verbose ? "debug" : undefined, onElicit = elicit } = options
    // The session sends the warnings itself, since its diagnostics start with those of earlier commands.
    return yield* Notes.showing(attach(target.name, { logLevel, onElicit, timeout, verbose }), ({ mask, mcp }) =>
      verbose ? Notes.verbose(mcp, mask) : Stream.empty
    )
  })

export const openTarget = (
  target: Target | Session,
  flags: ServerFlags,
  options: Options = {}
): Outcome<Connection, Scope> =>
  Effect.map(reach(target, flags, options), (reached) => {
    const { mask, mcp }: Pick<Connection, "mask" | "mcp"> = reached
    const isPermitted: Connection["permits"] = (tool) => permits(reached, tool.name)
    return { mcp, permits: isPermitted, tools: McpToolSource.filter(mcp, isPermitted), mask }
  })

export const open = (flags: ServerFlags, options?: Options): Outcome<Connection, Scope> =>
  Effect.flatMap(locate(flags), (target) => openTarget(target, flags, options))

/** The options of a call whose progress shows as a bar. */
export const withProgress: { readonly onProgress: (progress: McpSchema.Progress) => Effect.Effect<void> } = {
  onProgress: (progress) => Terminal.showStatus(Render.progress(progress))
}
