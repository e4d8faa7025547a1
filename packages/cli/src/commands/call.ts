/** `call`: runs one tool. */
import { mapStrings } from "#base/json"
import * as Effect from "#effect/Effect"
import * as Across from "../across/servers.js"
import { unchecked, validated } from "../arguments/validated.js"
import { problemOf } from "#jsonschema/typed"
import { Failure } from "../Failure.js"
import * as Layout from "#base/layout"
import * as Render from "../output/render.js"
import * as Save from "../output/save.js"
import * as Connection from "../server/connect.js"
import * as Answers from "../terminal/answers.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

const command = Command.make(
  "call",
  "Call a tool, with arguments as key=value.",
  {
    tool: Flags.operand("tool", "The tool's name, or SERVER__TOOL for a server of a config."),
    ...Flags.request,
    noValidate: Flags.boolean("no-validate", "Call the tool even if it is not listed, or the arguments do not fit."),
    ...Flags.across,
    json: Flags.json
  },
  function* (flags) {
    const given = yield* Command.given(flags)
    const save = yield* Save.prepare(flags.save)
    const answers = Answers.make(flags)
    // The validator loads while the server is being reached.
    if (!flags.noValidate) yield* Effect.forkChild(problemOf({}, {}))
    const { call, mask, tool } = yield* Across.find(flags.tool, flags, answers.options)
    const args = yield* (flags.noValidate ? unchecked : validated)(tool, given)

    const result = yield* answers.explain(call(args, Connection.withProgress))
    if (!result.isError) yield* Command.output(flags, result, () => Render.toolResult(result))
    // A failure often quotes the request that was refused, credentials and all.
    else if (flags.json) yield* Terminal.printJson(mapStrings(result, mask))
    else
      yield* Terminal.note(
        `${tool.name} failed:\n${Layout.indent(mask(Render.toolResult(result)) || "It gave no reason.")}`
      )
    yield* save(result.content)
    yield* answers.verdict
    if (result.isError) return yield* new Failure({ kind: "Negative" })
  }
)

export const call: Command.Command = { ...command, findsServers: ([tool = ""]) => tool.includes("__") }
