/** `call`: runs one tool. */
import { mapStrings } from "#base/json"
import type { Tool } from "effect-mcp-client/McpSchema"
import * as Effect from "effect/Effect"
import * as Across from "../across/servers.js"
import * as Arguments from "../arguments/arguments.js"
import { fieldsOf } from "#jsonschema/shape"
import { problemOf } from "#jsonschema/typed"
import { Failure, usage } from "../Failure.js"
import * as Layout from "#base/layout"
import * as Render from "../output/render.js"
import * as Save from "../output/save.js"
import * as Connection from "../server/connect.js"
import * as Answers from "../terminal/answers.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

const invalidArguments = (tool: Tool) => (reason: string) =>
  usage(`The arguments do not fit ${Render.toolSignature(tool)}:\n  ${reason}`)

const validated = (tool: Tool, given: Arguments.Given) =>
  Effect.gen(function* () {
    const schema = tool.inputSchema
    const args = yield* Effect.mapError(Arguments.typed(given, schema), invalidArguments(tool))
    const declared = [...fieldsOf(schema).keys()]
    const isOpen = declared.length === 0 || Boolean(schema.additionalProperties ?? schema.patternProperties)
    if (!isOpen) yield* Command.warnOfUndeclared(args, declared)
    const problem = yield* problemOf(schema, args)
    return problem === undefined ? args : yield* invalidArguments(tool)(problem)
  })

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
    if (!flags.noValidate) yield* Effect.fork(problemOf({}, {}))
    const { connection, name } = Across.isAsked(flags)
      ? yield* Across.find(flags.tool, flags, answers.options)
      : { connection: yield* Connection.open(flags, answers.options), name: flags.tool }
    const { mask, mcp, permits, tools } = connection
    // An allow list keeps out a mistyped name too, which is better answered with a suggestion.
    if (!permits({ name }) && (flags.noValidate || (yield* mcp.listTools()).some((one) => one.name === name))) {
      return yield* usage(`The config entry of ${mcp.name} turns off the tool "${name}".`)
    }
    const lookUp = Effect.flatMap(tools.listTools(), (all) => Command.pick("tool", name, all))
    const tool = yield* flags.noValidate ? Effect.orElseSucceed(lookUp, () => ({ name, inputSchema: {} })) : lookUp
    const args = yield* flags.noValidate
      ? Effect.mapError(Arguments.typed(given, tool.inputSchema), invalidArguments(tool))
      : validated(tool, given)

    const result = yield* answers.explain(mcp.callTool(name, args, Connection.withProgress))
    if (!result.isError) yield* Command.output(flags, result, () => Render.toolResult(result))
    // A failure often quotes the request that was refused, credentials and all.
    else if (flags.json) yield* Terminal.printJson(mapStrings(result, mask))
    else
      yield* Terminal.note(`${name} failed:\n${Layout.indent(mask(Render.toolResult(result)) || "It gave no reason.")}`)
    yield* save(result.content)
    yield* answers.verdict
    if (result.isError) return yield* new Failure({ kind: "Negative" })
  }
)

export const call: Command.Command = { ...command, findsServers: ([tool = ""]) => tool.includes("__") }
