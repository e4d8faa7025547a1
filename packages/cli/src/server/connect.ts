/** A connection to the named server, for the length of one command: its own, or that of a session. */
import { Opaque } from "#base/opaque"
import { permits } from "#tools/lists"
import type { McpClient } from "effect-mcp-client/McpClient"
import * as McpConfig from "effect-mcp-client/McpConfig"
import type { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as McpToolSource from "effect-mcp-client/McpToolSource"
import * as Sandbox from "effect-mcp-client/node/Sandbox"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Scope } from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Failure, LibraryError } from "../Failure.js"
import * as Render from "../output/render.js"
import type { Platform } from "../platform.js"
import { attach } from "../session/attach.js"
import type { Client } from "../session/protocol.js"
import { elicit } from "effect-mcp-client/node/McpTerminal"
import * as Terminal from "../terminal/terminal.js"
import type { ServerFlags } from "../usage/flags.js"
import type * as Remote from "./remote.js"
import * as Target from "./target.js"

export interface Connection {
  readonly mcp: Client
  /** Whether the config entry's allow and deny lists let a tool through. */
  readonly permits: (tool: { readonly name: string }) => boolean
  /** The tools that they let through. */
  readonly tools: Pick<McpToolSource.McpToolSource<McpSchema.Tool, McpError>, "listTools" | "watchTools">
  /** Hides the secrets that the server was given, in text that is not a result. */
  readonly mask: (text: string) => string
}

export interface Options extends Pick<
  McpConfig.ConnectOptions,
  "framing" | "logLevel" | "onElicit" | "orphanTimeout" | "reconnect"
> {
  /** Whether a person at a terminal is offered a login that the server asks for. Default true. */
  readonly mayLogIn?: boolean
}

/** Loaded only for a remote server. */
export const remote: Effect.Effect<typeof Remote> = Effect.promise(() => import("./remote.js"))

/** What `--verbose` shows. It ends when the client closes. */
const verboseLines = (mcp: Client, mask: Connection["mask"]): Stream.Stream<string> =>
  Stream.mergeAll(
    [
      Stream.map(mcp.stderr, (line) => `stderr: ${line}`),
      Stream.map(mcp.logs, (log) => mask(Render.log(log))),
      Stream.map(mcp.diagnostics, (diagnostic) => `client: ${Render.diagnostic(diagnostic)}`)
    ],
    { concurrency: "unbounded" }
  )

/** What is shown without `--verbose`: what makes the output differ from what the server sent. */
export const warnings = (mcp: McpClient): Stream.Stream<string> =>
  Stream.map(
    Stream.filter(mcp.diagnostics, ({ _tag }) => _tag === "Rounded"),
    ({ message }) => `warning: ${message}`
  )

/** A client of its own, which closes with the scope. */
export const connect = (
  target: Target.Target,
  {
    account,
    noBrowser,
    protocol,
    runHelper,
    verbose
  }: Pick<ServerFlags, "account" | "noBrowser" | "protocol" | "runHelper" | "verbose">,
  { mayLogIn = true, ...own }: Options
): Effect.Effect<McpClient, LibraryError, Platform | Scope> => {
  const logLevel = verbose ? "debug" : undefined
  const options: McpConfig.ConnectOptions = {
    protocol,
    runHelper,
    onElicit: elicit,
    reconnect: false,
    logLevel,
    ...own
  }
  // A person who names a disabled entry means it. `reach` applies the lists, to say which one keeps a tool out.
  const entry = { ...target, disabled: false, allow: undefined, deny: [] }
  return entry._tag === "Stdio"
    ? Effect.provide(McpConfig.connect(entry, options), Sandbox.layer())
    : Effect.flatMap(remote, (loaded) => loaded.connect(entry, options, { account, mayLogIn, noBrowser }))
}

const reach = (target: Target.Target | Target.Session, flags: ServerFlags, options: Options) =>
  Effect.gen(function* () {
    if (target._tag !== "Session") {
      const mcp = yield* connect(target, flags, options)
      return { mcp, allow: target.allow, deny: target.deny, mask: mcp[Opaque].context.mask, warnings: warnings(mcp) }
    }
    const { timeout, verbose } = flags
    const { logLevel = verbose ? "debug" : undefined, onElicit = elicit } = options
    // The session sends the warnings itself, since its diagnostics start with those of earlier commands.
    return { ...(yield* attach(target.name, { logLevel, onElicit, timeout, verbose })), warnings: undefined }
  })

export const openTarget = (
  target: Target.Target | Target.Session,
  flags: ServerFlags,
  options: Options = {}
): Effect.Effect<Connection, Failure | LibraryError, Platform | Scope> =>
  Effect.gen(function* () {
    let printing: Fiber.Fiber<void> = Fiber.void
    // Added first, so that it runs after the client has closed and the server's last words are shown.
    yield* Effect.addFinalizer(() => Fiber.await(printing))
    const reached = yield* reach(target, flags, options)
    const { mask, mcp }: Pick<Connection, "mask" | "mcp"> = reached
    const lines = flags.verbose ? verboseLines(mcp, mask) : reached.warnings
    if (lines !== undefined) printing = yield* Effect.forkDaemon(Stream.runForEach(lines, Terminal.note))
    const isPermitted: Connection["permits"] = (tool) => permits(reached, tool.name)
    return { mcp, permits: isPermitted, tools: McpToolSource.filter(mcp, isPermitted), mask }
  })

export const open = (
  flags: ServerFlags,
  options?: Options
): Effect.Effect<Connection, Failure | LibraryError, Platform | Scope> =>
  Effect.flatMap(Target.locate(flags), (target) => openTarget(target, flags, options))

/** The options of a call whose progress shows as a bar. */
export const withProgress: { readonly onProgress: (progress: McpSchema.Progress) => Effect.Effect<void> } = {
  onProgress: (progress) => Terminal.showStatus(Render.progress(progress))
}
