/** `tools`: the list, or one tool in full. */
import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Render from "../output/render.js"
import * as Session from "../server/session.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

export const tools: Command.Subcommand = Command.make(
  "tools",
  "List a server's tools, or describe one.",
  { tool: Args.optional(Flags.operand("tool", "The tool to describe in full.")), ...Flags.server, json: Flags.json },
  (flags) =>
    Effect.gen(function* () {
      const all = yield* (yield* Session.open(flags)).tools
      if (Option.isNone(flags.tool)) {
        return yield* Command.output(flags, { tools: all }, () => Render.tools(all), "The server has no tools.")
      }
      const tool = yield* Command.pick("tool", flags.tool.value, all)
      yield* Command.output(flags, tool, () => Render.tool(tool))
    })
)
