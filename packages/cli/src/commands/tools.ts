/** `tools`: the list, or one tool in full. */
import * as Effect from "effect/Effect"
import * as Render from "../output/render.js"
import * as Connection from "../server/connect.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

export const tools: Command.Command = Command.make(
  "tools",
  "List a server's tools, or describe one.",
  { tool: Flags.single(Flags.operands("tool", "The tool to describe in full.")), ...Flags.server, json: Flags.json },
  (flags) =>
    Effect.gen(function* () {
      const all = yield* (yield* Connection.open(flags)).tools.listTools()
      if (flags.tool === undefined) {
        return yield* Command.output(flags, { tools: all }, () => Render.tools(all), "The server has no tools.")
      }
      const tool = yield* Command.pick("tool", flags.tool, all)
      yield* Command.output(flags, tool, () => Render.tool(tool))
    })
)
