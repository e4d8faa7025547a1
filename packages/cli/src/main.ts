/** From the arguments to an exit code. */
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import { add, remove } from "./commands/add.js"
import { call } from "./commands/call.js"
import { doctor } from "./commands/doctor.js"
import { generate } from "./commands/generate.js"
import { info } from "./commands/info.js"
import { keychain, login, logout } from "./commands/login.js"
import { diff, pin } from "./commands/pin.js"
import { prompt, prompts } from "./commands/prompts.js"
import { read, resources } from "./commands/resources.js"
import { run } from "./commands/run.js"
import { search } from "./commands/search.js"
import { servers } from "./commands/servers.js"
import { session } from "./commands/session.js"
import { tools } from "./commands/tools.js"
import { trust } from "./commands/trust.js"
import { watch } from "./commands/watch.js"
import { exitCodes, Failure, toJson, usage } from "./Failure.js"
import * as Platform from "./platform.js"
import * as Terminal from "./terminal/terminal.js"
import * as Argv from "./usage/argv.js"
import { scripts } from "./usage/completions.js"
import * as Help from "./usage/help.js"

const { name } = Help

const all = [
  servers,
  add,
  remove,
  trust,
  info,
  tools,
  search,
  call,
  run,
  resources,
  read,
  prompts,
  prompt,
  watch,
  session,
  login,
  logout,
  keychain,
  doctor,
  generate,
  pin,
  diff
]

/** What the library logs or tells the user comes out as plain text, and never amid a result. */
const withPlainOutput = <A, E, R>(effect: Effect.Effect<A, E, R>) => {
  const logger = Logger.make(({ message }) => Terminal.unsafeNote(Arr.ensure(message).join(" ")))
  return Effect.consoleWith((console) =>
    Effect.withConsole(effect, {
      ...console,
      error: (...parts) => Terminal.note(parts.join(" ")),
      unsafe: { ...console.unsafe, error: (...parts) => Terminal.unsafeNote(parts.join(" ")) }
    })
  ).pipe(Effect.provide(Logger.replace(Logger.defaultLogger, logger)))
}

const start = (args: ReadonlyArray<string>, version: string) =>
  Effect.gen(function* () {
    // Taken out first, so that it holds for a mistake in the other arguments too.
    const end = args.includes("--") ? args.indexOf("--") : args.length
    const others = args.filter((word, at) => word !== "--json-stderr" || at > end)
    if (others.length < args.length) yield* Terminal.useJson
    const asked = yield* Effect.mapError(Argv.read(others, all), usage)
    if (asked._tag === "Run") return yield* Effect.provide(asked.command.run(asked.values), Platform.layer)
    if (asked._tag === "Version") return yield* Terminal.print(version)
    if (asked._tag === "Help") return yield* Terminal.print(asked.command ? Help.of(asked.command) : Help.overview(all))
    const script = scripts.get(asked.shell)?.(all).join("\n")
    return yield* script ? Terminal.print(script) : usage("--completions needs one of: bash, zsh, fish.")
  })

export const main = (args: ReadonlyArray<string>, version: string): Effect.Effect<number> =>
  withPlainOutput(start(args, version)).pipe(
    Effect.as(0),
    Effect.catchAllDefect(
      (defect) =>
        new Failure({ kind: "Bug", text: `This is a bug in ${name} ${version}: ${Cause.pretty(Cause.die(defect))}` })
    ),
    Effect.catchAll((failure) =>
      Effect.as(Terminal.report("failure", toJson(failure), failure.text), exitCodes[failure.kind])
    )
  )
