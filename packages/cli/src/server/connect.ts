/** A connection to the named server, for the length of one command. */
import { Opaque } from "#base/opaque"
import { roundingNotice } from "#client/connection/connection"
import { permits } from "#hub/offeredTools"
import type { NodeContext } from "@effect/platform-node/NodeContext"
import type { McpClient } from "effect-mcp-client/McpClient"
import * as McpConfig from "effect-mcp-client/McpConfig"
import type { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as McpToolSource from "effect-mcp-client/McpToolSource"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Scope } from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Failure, LibraryError } from "../Failure.js"
import * as Render from "../output/render.js"
import { elicit } from "../terminal/elicit.js"
import * as Terminal from "../terminal/terminal.js"
import type { ServerFlags } from "../usage/flags.js"
import type * as Remote from "./remote.js"
import * as Target from "./target.js"

export interface Connection {
  readonly mcp: McpClient
  /** Whether the config entry's allow and deny lists let a tool through. */
  readonly permits: (tool: { readonly name: string }) => boolean
  /** The tools that they let through. */
  readonly tools: Pick<McpToolSource.McpToolSource<McpSchema.Tool, McpError>, "listTools" | "watchTools">
  /** Hides the secrets that the server was given, in text that is not a result. */
  readonly mask: (text: string) => string
}

export interface Options extends Pick<McpConfig.ConnectOptions, "logLevel" | "onElicit" | "reconnect"> {
  /** Whether a person at a terminal is offered a login that the server asks for. Default true. */
  readonly mayLogIn?: boolean
}

/** Loaded only for a remote server. */
export const remote: Effect.Effect<typeof Remote> = Effect.promise(() => import("./remote.js"))

/** What `--verbose` shows. It ends when the client closes. */
const verboseLines = (mcp: McpClient): Stream.Stream<string> =>
  Stream.mergeAll(
    [
      Stream.map(mcp.stderr, (line) => `stderr: ${line}`),
      Stream.map(mcp.logs, (log) => mcp[Opaque].context.mask(Render.log(log))),
      Stream.map(mcp.diagnostics, (diagnostic) => `client: ${Render.diagnostic(diagnostic)}`)
    ],
    { concurrency: "unbounded" }
  )

/** What is shown without `--verbose`: what makes the output differ from what the server sent. */
const warnings = (mcp: McpClient): Stream.Stream<string> =>
  Stream.map(
    Stream.filter(mcp.diagnostics, ({ message }) => message.startsWith(roundingNotice)),
    ({ message }) => `warning: ${message}`
  )

export const openTarget = (
  target: Target.Target,
  { account, noBrowser, protocol, verbose }: ServerFlags,
  { mayLogIn = true, ...own }: Options = {}
): Effect.Effect<Connection, LibraryError, NodeContext | Scope> =>
  Effect.gen(function* () {
    let printing: Fiber.Fiber<void> = Fiber.void
    // Added first, so that it runs after the client has closed and the server's last words are shown.
    yield* Effect.addFinalizer(() => Fiber.await(printing))
    const logLevel = verbose ? "debug" : undefined
    const options: McpConfig.ConnectOptions = { protocol, onElicit: elicit, reconnect: false, logLevel, ...own }
    const mcp = yield* target._tag === "Stdio"
      ? McpConfig.connect(target, options)
      : (yield* remote).connect(target, options, { account, mayLogIn, noBrowser })
    printing = yield* Effect.forkDaemon(Stream.runForEach(verbose ? verboseLines(mcp) : warnings(mcp), Terminal.note))
    const isPermitted: Connection["permits"] = (tool) => permits(target, tool.name)
    return { mcp, permits: isPermitted, tools: McpToolSource.filter(mcp, isPermitted), mask: mcp[Opaque].context.mask }
  })

export const open = (
  flags: ServerFlags,
  options?: Options
): Effect.Effect<Connection, Failure | LibraryError, NodeContext | Scope> =>
  Effect.flatMap(Target.resolve(flags), (target) => openTarget(target, flags, options))

/** The options of a call whose progress shows as a bar. */
export const withProgress: { readonly onProgress: (progress: McpSchema.Progress) => Effect.Effect<void> } = {
  onProgress: (progress) => Terminal.showStatus(Render.progress(progress))
}
