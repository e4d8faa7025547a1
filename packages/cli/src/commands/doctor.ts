/** `doctor`: why a server does not work, or what it does wrong. */
import * as Effect from "#effect/Effect"
import * as Entries from "../across/entries.js"
import { examine } from "../doctor/examine.js"
import { failed, type Finding } from "../doctor/findings.js"
import { Failure } from "../Failure.js"
import * as Layout from "#base/layout"
import { locate } from "../server/connect.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

const maxDetails = 20

const render = ({ check, details, level, summary }: Finding): string => {
  const more = details.length > maxDetails ? [`… and ${details.length - maxDetails} more; --json has them all`] : []
  const lines = [...details.slice(0, maxDetails), ...more].map((line) => Layout.indent(line, " ".repeat(21)))
  return [`${level.padEnd(9)}${check.padEnd(9)} ${Layout.oneLine(summary, 1000)}`, ...lines].join("\n")
}

const tally = (findings: ReadonlyArray<Finding>, level: Finding["level"]): number =>
  findings.filter((finding) => finding.level === level).length

const verdictOn = (findings: ReadonlyArray<Finding>): string =>
  `${Layout.count(tally(findings, "problem"), "problem")}, ${Layout.count(tally(findings, "warning"), "warning")}.`

const ofOne = (flags: Flags.ServerFlags) =>
  Effect.gen(function* () {
    const findings = yield* locate(flags).pipe(
      Effect.flatMap((target) => examine(target, flags)),
      Effect.catchTag("InvalidEntry", (error) => Effect.succeed([failed("config", error)]))
    )
    const text = `${findings.map(render).join("\n")}\n\n${verdictOn(findings)}`
    return { result: { ok: tally(findings, "problem") === 0, findings }, text }
  })

const ofAll = (flags: Flags.AcrossFlags) =>
  Effect.gen(function* () {
    const servers = yield* Effect.forEach(
      yield* Entries.read(flags, { mayAsk: true }),
      (entry) =>
        Entries.targetOf(entry, flags).pipe(
          Effect.flatMap((target) => examine(target, flags)),
          Effect.catchTag("InvalidEntry", (error) => Effect.succeed([failed("config", error)])),
          Effect.map((findings) => ({ name: entry.name, ok: tally(findings, "problem") === 0, findings }))
        ),
      { concurrency: Entries.concurrency }
    )
    const sections = servers.map(
      ({ findings, name }) => `${Layout.oneLine(name)}\n${Layout.indent(findings.map(render).join("\n"))}`
    )
    const verdict = `${Layout.count(servers.length, "server")}: ${verdictOn(servers.flatMap((one) => one.findings))}`
    return { result: { ok: servers.every(({ ok }) => ok), servers }, text: [...sections, verdict].join("\n\n") }
  })

export const doctor: Command.Command = Command.make(
  "doctor",
  "Say why a server does not work, or what it does wrong. It calls no tool.",
  { ...Flags.across, json: Flags.json },
  function* (flags) {
    const { result, text } = Flags.isAcross(flags) ? yield* ofAll(flags) : yield* ofOne(flags)
    yield* Command.output(flags, result, () => text)
    if (!result.ok) return yield* new Failure({ kind: "Negative" })
  }
)
