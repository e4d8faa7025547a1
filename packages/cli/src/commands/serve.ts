/** `serve`: the servers of a config as one, on stdio or over HTTP. */
import * as Effect from "#effect/Effect"
import * as Redacted from "#effect/Redacted"
import * as Schema from "#effect/Schema"
import * as McpGateway from "effect-mcp-client/gateway/McpGateway"
import { InvalidEntry } from "effect-mcp-client/McpConfig"
import { McpError } from "effect-mcp-client/McpError"
import { resolve } from "node:path"
import * as Hub from "../across/hub.js"
import { textOf } from "../arguments/files.js"
import { Failure, from, usage } from "../Failure.js"
import * as Pins from "../pins/pins.js"
import * as Pipe from "../pipe.js"
import * as Circle from "../serve/circle.js"
import { pinned } from "../serve/pinned.js"
import * as Flags from "../usage/flags.js"
import * as Values from "../usage/values.js"
import * as Command from "./command.js"

const { account, all, protocol, runHelper, timeout, verbose } = Flags.across

/** Hosts give a server ten seconds or more to start, and a slower one's tools are announced when they come. */
const startupWait = "7 seconds"

const tokenVariable = "EFFECT_MCP_CLIENT_TOKEN"

/** A name is made to be pasted into a shell. */
const word = (text: string, otherwise: string) => (/^[\w./][\w./@-]*$/.test(text) ? text : otherwise)

const explainFor = (config: string | undefined) => (error: unknown) => {
  if (!(error instanceof InvalidEntry || (error instanceof Error && Schema.is(McpError)(error)))) return undefined
  if (error._tag !== "Unauthorized" || !(error.cause instanceof Failure)) return from(error).text
  const flags = `--server ${word(error.server, "NAME")}${config === undefined ? "" : ` --config ${word(resolve(config), "FILE")}`}`
  return `${error.server} needs a login. In a terminal, run: effect-mcp-client login ${flags}`
}

export const serve: Command.Command = Command.make(
  "serve",
  "Serve all of a config's servers as one MCP server.",
  {
    ...Flags.config,
    all,
    search: Flags.boolean("search", "Offer two tools, which find and call all others."),
    code: Flags.boolean("code", "Offer code mode, in which a model writes scripts that call the tools."),
    pins: Flags.text("pins", "FILE", "Hold back whatever differs from this file of the command pin."),
    http: Flags.optional(
      "http",
      "PORT",
      `Listen on loopback, for hosts with the token in ${tokenVariable}. Default: stdio.`,
      Values.port
    ),
    timeout,
    protocol,
    account,
    runHelper,
    verbose
  },
  function* (flags) {
    if (flags.program) return yield* usage("serve takes a config, and no command after --.")
    if (flags.search && flags.code)
      return yield* usage("Give --search or --code, and not both. Code mode has a search.")
    const token = process.env[tokenVariable]?.trim() ?? ""
    if (flags.http !== undefined && token.length < 16)
      return yield* usage(
        `--http needs a token of 16 characters or more in ${tokenVariable}. Make one with: openssl rand -hex 32`
      )
    const pins = flags.pins === undefined ? undefined : yield* Pins.read(flags.pins, yield* textOf(flags.pins))
    if (flags.code) yield* (yield* Effect.promise(() => import("../across/script.js"))).needSandbox
    const { hub } = yield* Hub.open(
      { ...flags, noBrowser: true },
      {
        client: { capabilities: McpGateway.capabilities, logLevel: "info", reconnect: undefined },
        hub: { startupWait },
        select: Circle.refuse(flags.config)
      }
    )
    const allowed = pins ? pinned(hub, pins) : hub
    const tools = flags.search
      ? (yield* Effect.promise(() => import("effect-mcp-client/McpToolSearch"))).make(allowed)
      : flags.code
        ? (yield* Effect.promise(() => import("effect-mcp-client/code/McpCodeMode"))).make(allowed)
        : allowed
    const gateway = yield* McpGateway.make(hub, { tools, explain: explainFor(flags.config) })
    if (flags.http === undefined)
      return yield* gateway.serve(Pipe.transport("the host", process.stdin, process.stdout, "it has closed stdin"))
    const { listen } = yield* Effect.promise(() => import("../serve/listen.js"))
    return yield* listen(gateway, flags.http, Redacted.make(token))
  }
)
