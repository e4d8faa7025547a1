/** `search`: finds tools by what they do, in many servers or in one. */
import * as Effect from "#effect/Effect"
import * as Across from "../across/servers.js"
import { usage } from "../Failure.js"
import * as Render from "../output/render.js"
import * as Flags from "../usage/flags.js"
import * as Values from "../usage/values.js"
import * as Command from "./command.js"

export const search: Command.Command = {
  ...Command.make(
    "search",
    "Find tools by what they do, in all of your servers.",
    {
      word: Flags.operand("query", "Words for what the tool does."),
      words: Flags.operands("word", "More words."),
      limit: Flags.optional("limit", "COUNT", "How many tools to show. Default: 10.", Values.count),
      ...Flags.across,
      json: Flags.json
    },
    function* (flags) {
      const query = [flags.word, ...flags.words].join(" ")
      if (query.trim() === "") return yield* usage("Give some words to search for.")
      const gathered = yield* Across.gather(flags)
      const { index } = yield* Effect.promise(() => import("#tools/search/ranking"))
      const tools = index(gathered.tools).search(query, { limit: flags.limit ?? 10 })
      const result = { tools, ...Across.failuresOf(flags, gathered) }
      yield* Command.output(flags, result, () => Render.tools(tools), "No tool matches. Try other words.")
    }
  ),
  findsServers: () => true
}
