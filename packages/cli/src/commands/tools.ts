/** `tools`: the list, or one tool in full. */
import * as Across from "../across/servers.js"
import * as Render from "../output/render.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

export const tools: Command.Command = Command.make(
  "tools",
  "List a server's tools, or describe one.",
  { tool: Flags.single(Flags.operands("tool", "The tool to describe in full.")), ...Flags.across, json: Flags.json },
  function* (flags) {
    const gathered = yield* Across.gather(flags)
    const { tools: all } = gathered
    if (flags.tool === undefined) {
      const result = { tools: all, ...Across.failuresOf(flags, gathered) }
      return yield* Command.output(flags, result, () => Render.tools(all), "The server has no tools.")
    }
    const tool = yield* Command.pick("tool", flags.tool, all)
    yield* Command.output(flags, tool, () => Render.tool(tool))
  }
)
