/** `prompts` and `prompt`. */
import * as Effect from "#effect/Effect"
import * as Arguments from "../arguments/arguments.js"
import { warnOfUndeclared } from "../arguments/validated.js"
import { usage } from "../Failure.js"
import * as Render from "../output/render.js"
import * as Save from "../output/save.js"
import * as Connection from "../server/connect.js"
import * as Answers from "../terminal/answers.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

export const prompts: Command.Command = Command.make(
  "prompts",
  "List a server's prompts.",
  { ...Flags.server, json: Flags.json },
  function* (flags) {
    const all = yield* (yield* Connection.open(flags)).mcp.listPrompts()
    yield* Command.output(flags, { prompts: all }, () => Render.prompts(all), "The server has no prompts.")
  }
)

export const prompt: Command.Command = Command.make(
  "prompt",
  "Fill in a prompt, with arguments as key=value.",
  {
    prompt: Flags.operand("prompt", "The prompt's name."),
    ...Flags.request,
    ...Flags.server,
    json: Flags.json
  },
  function* (flags) {
    const args = yield* Effect.mapError(Effect.fromResult(Arguments.texts(yield* Command.given(flags))), usage)
    const save = yield* Save.prepare(flags.save)
    const answers = Answers.make(flags)
    const { mcp } = yield* Connection.open(flags, answers.options)
    const found = yield* Command.pick("prompt", flags.prompt, yield* mcp.listPrompts())
    const declared = (found.arguments ?? []).map(({ name }) => name)
    yield* warnOfUndeclared(args, declared)
    const missing = found.arguments?.find(({ name, required }) => required && !Object.hasOwn(args, name))
    if (missing) {
      return yield* usage(`The arguments do not fit ${Render.promptSignature(found)}:\n  ${missing.name}: is missing`)
    }
    const result = yield* answers.explain(mcp.getPrompt(found.name, args, Connection.withProgress))
    yield* Command.output(flags, result, () => Render.promptResult(result))
    yield* save(result.messages.map((message) => message.content))
    yield* answers.verdict
  }
)
