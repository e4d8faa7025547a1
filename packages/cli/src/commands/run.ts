/** `run`: a code-mode script from a file. */
import * as Effect from "#effect/Effect"
import * as Across from "../across/servers.js"
import { textOf } from "../arguments/files.js"
import { Failure } from "../Failure.js"
import * as Layout from "#base/layout"
import * as Render from "../output/render.js"
import * as Answers from "../terminal/answers.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import * as Values from "../usage/values.js"
import * as Command from "./command.js"

export const run: Command.Command = Command.make(
  "run",
  "Run a script that calls tools, in a sandbox.",
  {
    script: Flags.operand("file", "The body of an async function, in JavaScript or TypeScript, or - for stdin."),
    scriptTimeout: Flags.optional("script-timeout", "DURATION", "How long it may run. Default: 10m.", Values.duration),
    ...Flags.answers,
    ...Flags.across,
    json: Flags.json
  },
  function* (flags) {
    const code = yield* textOf(flags.script)
    const Script = yield* Effect.promise(() => import("../across/script.js"))
    yield* Script.needSandbox
    const answers = Answers.make(flags)
    const result = yield* Script.run(code, yield* Across.gather(flags, answers.options), flags.scriptTimeout)
    const name = flags.script === "-" ? "The script" : flags.script
    if (!result.isError || flags.json) yield* Command.output(flags, result, () => Render.toolResult(result))
    else yield* Terminal.note(`${name} failed:\n${Layout.indent(Render.toolResult(result))}`)
    yield* answers.verdict
    if (result.isError) return yield* new Failure({ kind: "Negative" })
  }
)
