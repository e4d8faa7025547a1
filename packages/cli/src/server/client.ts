/** A client of the command's own, with the command line's logins, certificates and sandbox. */
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import { Opaque } from "#base/opaque"
import type { Diagnostic, McpClient } from "effect-mcp-client/McpClient"
import * as McpConfig from "effect-mcp-client/McpConfig"
import { elicit } from "effect-mcp-client/node/McpTerminal"
import * as Sandbox from "effect-mcp-client/node/Sandbox"
import type { LibraryError } from "../Failure.js"
import type { Platform } from "../platform.js"
import type { ClientFlags } from "../usage/flags.js"
import * as Notes from "./notes.js"
import type { Target } from "./target.js"

export interface Options extends Omit<McpConfig.ConnectOptions, "auth" | "makeAuth" | "name"> {
  /** Whether a person at a terminal is offered a login that the server asks for. Default true. */
  readonly mayLogIn?: boolean
}

type Connected = Effect.Effect<McpClient, LibraryError, Platform | Scope>

/** What is shown without `--verbose`: what makes the output differ from what the server sent. */
export const warnings = (
  mcp: McpClient,
  tags: ReadonlyArray<Diagnostic["_tag"]> = ["Rounded"]
): Stream.Stream<string> =>
  Stream.map(
    Stream.filter(mcp.diagnostics, ({ _tag }) => tags.includes(_tag)),
    ({ message }) => `warning: ${message}`
  )

/** It closes with the scope. */
export const connect = (
  target: Target,
  { account, noBrowser, protocol, runHelper, verbose }: ClientFlags,
  { mayLogIn = true, ...own }: Options
): Connected => {
  const logLevel = verbose ? "debug" : undefined
  const options: McpConfig.ConnectOptions = {
    protocol,
    runHelper,
    onElicit: elicit,
    reconnect: false,
    logLevel,
    ...own
  }
  // A person who names a disabled entry means it. The caller applies the lists, to say which one keeps a tool out.
  const entry = { ...target, disabled: false, allow: undefined, deny: [] }
  return entry._tag === "Stdio"
    ? Effect.provide(McpConfig.connect(entry, options), Sandbox.layer())
    : Effect.flatMap(
        Effect.promise(() => import("./remote.js")),
        (remote) => remote.connect(entry, options, { account, mayLogIn, noBrowser })
      )
}

/** `connect`, with the client's warnings on stderr, or all that `--verbose` shows. */
export const open = (target: Target, flags: ClientFlags, options: Options = {}): Connected =>
  Notes.showing(connect(target, flags, options), (mcp) =>
    flags.verbose ? Notes.verbose(mcp, mcp[Opaque].context.mask) : warnings(mcp)
  )
