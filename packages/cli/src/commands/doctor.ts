/** `doctor`: why a server does not work, or what it does wrong. */
import * as Effect from "effect/Effect"
import { examine } from "../doctor/examine.js"
import { failed, type Finding } from "../doctor/findings.js"
import { Failure } from "../Failure.js"
import * as Layout from "../output/layout.js"
import * as Target from "../server/target.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

const maxDetails = 20

const render = ({ check, details, level, summary }: Finding): string => {
  const more = details.length > maxDetails ? [`… and ${details.length - maxDetails} more; --json has them all`] : []
  const lines = [...details.slice(0, maxDetails), ...more].map((line) => Layout.indent(line, " ".repeat(21)))
  return [`${level.padEnd(9)}${check.padEnd(10)}${Layout.oneLine(summary, 1000)}`, ...lines].join("\n")
}

export const doctor: Command.Command = Command.make(
  "doctor",
  "Say why a server does not work, or what it does wrong. It calls no tool.",
  { ...Flags.server, json: Flags.json },
  (flags) =>
    Effect.gen(function* () {
      const findings = yield* Target.locate(flags).pipe(
        Effect.flatMap((target) => examine(target, flags)),
        Effect.catchTag("InvalidEntry", (error) => Effect.succeed([failed("config", error)]))
      )
      const tally = (level: Finding["level"]) => findings.filter((finding) => finding.level === level).length
      const verdict = `${Layout.count(tally("problem"), "problem")}, ${Layout.count(tally("warning"), "warning")}.`
      const ok = tally("problem") === 0
      yield* Command.output(flags, { ok, findings }, () => `${findings.map(render).join("\n")}\n\n${verdict}`)
      if (!ok) return yield* new Failure({ kind: "Negative" })
    })
)
