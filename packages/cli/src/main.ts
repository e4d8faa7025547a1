/** From the arguments to an exit code. */
import * as Arr from "#effect/Array"
import * as Cause from "#effect/Cause"
import * as Console from "#effect/Console"
import * as Effect from "#effect/Effect"
import * as Logger from "#effect/Logger"
import * as Commands from "./commands/all.js"
import { exitCodes, Failure, toJson, usage } from "./Failure.js"
import * as Platform from "./platform.js"
import * as Terminal from "./terminal/terminal.js"
import * as Argv from "./usage/argv.js"
import { scripts } from "./usage/completions.js"
import * as Help from "./usage/help.js"

const { name } = Help

/** What the library logs or tells the user comes out as plain text, and never amid a result. */
const withPlainOutput = <A, E, R>(effect: Effect.Effect<A, E, R>) => {
  const logger = Logger.make(({ message }) => Terminal.unsafeNote(Arr.ensure(message).join(" ")))
  const error = (...parts: ReadonlyArray<unknown>) => Terminal.unsafeNote(parts.join(" "))
  return effect.pipe(
    Effect.updateService(Console.Console, (console) => Object.assign({}, console, { error })),
    Effect.provideService(Logger.CurrentLoggers, new Set([logger]))
  )
}

const start = (args: ReadonlyArray<string>, version: string) =>
  Effect.gen(function* () {
    // Taken out first, so that it holds for a mistake in the other arguments too.
    const end = args.includes("--") ? args.indexOf("--") : args.length
    const others = args.filter((word, at) => word !== "--json-stderr" || at > end)
    if (others.length < args.length) yield* Terminal.useJson
    const all = yield* Commands.load(others[0])
    const asked = yield* Effect.mapError(Effect.fromResult(Argv.read(others, all)), usage)
    if (asked._tag === "Run") return yield* Effect.provide(asked.command.run(asked.values), Platform.layer)
    if (asked._tag === "Version") return yield* Terminal.print(version)
    if (asked._tag === "Help") return yield* Terminal.print(asked.command ? Help.of(asked.command) : Help.overview(all))
    const script = scripts.get(asked.shell)?.(all).join("\n")
    return yield* script ? Terminal.print(script) : usage("--completions needs one of: bash, zsh, fish.")
  })

export const main = (args: ReadonlyArray<string>, version: string): Effect.Effect<number> =>
  withPlainOutput(start(args, version)).pipe(
    Effect.as(0),
    Effect.catchDefect(
      (defect) =>
        new Failure({ kind: "Bug", text: `This is a bug in ${name} ${version}: ${Cause.pretty(Cause.die(defect))}` })
    ),
    Effect.catch((failure) =>
      Effect.as(Terminal.report("failure", toJson(failure), failure.text), exitCodes[failure.kind])
    )
  )
