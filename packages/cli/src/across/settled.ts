/** A whole config for a command that ends: it waits until each server has started or failed. */
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import * as Layout from "#base/layout"
import { mayBelongTo } from "#tools/modelName"
import type * as McpConfig from "effect-mcp-client/McpConfig"
import { elicit } from "effect-mcp-client/node/McpTerminal"
import * as Failure from "../Failure.js"
import type { Platform } from "../platform.js"
import type * as Client from "../server/client.js"
import * as Terminal from "../terminal/terminal.js"
import type { HubFlags } from "../usage/flags.js"
import { namesOf, noSuch } from "../usage/suggest.js"
import * as Entries from "./entries.js"
import * as Hub from "./hub.js"
import type { Found, Gathered } from "./types.js"

type Outcome<A> = Effect.Effect<A, Failure.Failure | McpConfig.InvalidConfig, Platform | Scope>

const start = (flags: HubFlags, options: Hub.Options) =>
  Effect.gen(function* () {
    const client = { onElicit: elicit, ...options.client }
    const { concurrency } = Entries
    const { hub, mask } = yield* Hub.open(flags, { ...options, client, concurrency, mayAsk: true, quiet: true })
    const statuses = yield* hub.settled
    const failures = [...statuses].flatMap(([server, status]) =>
      status._tag === "Down" ? [{ server, failure: Failure.from(status.error) }] : []
    )
    // A listing would try again each that needs a login.
    for (const { server } of failures) yield* hub.remove(server)
    return { hub, mask, failures, hasAnswered: failures.length < statuses.size, tools: yield* hub.listTools() }
  })

/** It fails only if no server answers. */
export const gather = (flags: HubFlags, client?: Client.Options): Outcome<Gathered> =>
  Effect.gen(function* () {
    const { failures, hasAnswered, hub, mask, tools } = yield* start(flags, { client })
    for (const { failure, server } of failures) {
      yield* Terminal.note(`Skipped ${Layout.oneLine(server)}:\n${Layout.indent(failure.text ?? "")}`)
    }
    if (!hasAnswered) {
      return yield* new Failure.Failure({
        kind: failures[0]?.failure.kind ?? "Connection",
        text: "No server answered."
      })
    }
    return { source: hub, tools, instructions: hub.instructions, mask, failures }
  })

/** Starts only the server that a hub's name for a tool begins with. */
export const find = (name: string, flags: HubFlags, client: Client.Options): Outcome<Found> =>
  Effect.gen(function* () {
    const wanted = (entry: McpConfig.Entry) => mayBelongTo(name, entry.name)
    const select = (all: ReadonlyArray<McpConfig.Entry>) => {
      if (all.some(wanted)) return Effect.succeed(all.filter(wanted))
      if (!name.includes("__")) return Failure.usage("Name a server with --server, or the tool as SERVER__TOOL.")
      const mistake = noSuch("server", name.slice(0, name.indexOf("__")), namesOf(all))
      return Failure.usage(Entries.isOwn(flags) ? `${mistake} ${Entries.projectAdvice}` : mistake)
    }
    const { failures, hub, mask, tools } = yield* start(flags, {
      client: { mayLogIn: true, ...client },
      select,
      wanted
    })
    const tool = tools.find((one) => one.name === name)
    if (tool === undefined) return yield* failures[0]?.failure ?? Failure.usage(noSuch("tool", name, namesOf(tools)))
    return {
      tool: { ...tool, name: tool.originalName },
      call: (args, options) => hub.callTool(name, args, options),
      mask: (text) => mask(tool.server, text)
    }
  })
