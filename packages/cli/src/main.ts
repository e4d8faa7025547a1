/** From the arguments to an exit code. */
import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as ValidationError from "@effect/cli/ValidationError"
import * as NodeContext from "@effect/platform-node/NodeContext"
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import { format, stripVTControlCharacters } from "node:util"
import { call } from "./commands/call.js"
import { doctor } from "./commands/doctor.js"
import { generate } from "./commands/generate.js"
import { login, logout } from "./commands/login.js"
import { prompt, prompts } from "./commands/prompts.js"
import { read, resources } from "./commands/resources.js"
import { servers } from "./commands/servers.js"
import { tools } from "./commands/tools.js"
import { watch } from "./commands/watch.js"
import { exitCodes, usage } from "./Failure.js"
import { ServerCommand } from "./server/target.js"
import * as Terminal from "./terminal/terminal.js"
import * as Argv from "./usage/argv.js"
import * as Help from "./usage/help.js"

const { name } = Help

const all = Arr.make(servers, tools, call, resources, read, prompts, prompt, watch, login, logout, doctor, generate)

const root = Command.withSubcommands(
  Command.make(name),
  Arr.map(all, ({ command }) => command)
)

/** What `@effect/cli` and the library print comes out as plain text, and never amid a result. */
const withPlainOutput = <A, E, R>(effect: Effect.Effect<A, E, R>) => {
  const plain = (parts: ReadonlyArray<unknown>) => stripVTControlCharacters(format(...parts)).trim()
  const logger = Logger.make(({ message }) => Terminal.unsafeNote(Arr.ensure(message).join(" ")))
  return Effect.consoleWith((console) =>
    Effect.withConsole(effect, {
      ...console,
      log: (...parts) => Effect.ignore(Terminal.print(plain(parts))),
      error: (...parts) => Terminal.note(plain(parts))
    })
  ).pipe(Effect.provide(Logger.replace(Logger.defaultLogger, logger)))
}

const run = (args: ReadonlyArray<string>, version: string) =>
  Effect.gen(function* () {
    const grammar = Help.grammar(all)
    const invocation = yield* Effect.mapError(Argv.read(args, grammar), usage)
    if (invocation._tag === "Help") {
      const asked = all.find((one) => one.name === invocation.command)
      return yield* Terminal.print(asked ? Help.of(asked) : Help.overview(all))
    }
    const fault = Argv.namingFault(invocation, grammar)
    if (fault !== undefined) return yield* usage(fault)
    const { server, words } = invocation
    yield* Command.run(root, { name, version, executable: name })(["node", name, ...words]).pipe(
      Effect.provideService(ServerCommand, server),
      Effect.provide([NodeContext.layer, CliConfig.layer({ isCaseSensitive: true, autoCorrectLimit: 0 })])
    )
  })

export const main = (args: ReadonlyArray<string>, version: string): Effect.Effect<number> =>
  withPlainOutput(run(args, version)).pipe(
    Effect.as(0),
    Effect.catchAll((error) =>
      ValidationError.isValidationError(error)
        ? Effect.succeed(exitCodes.Usage)
        : Effect.as(error.text === undefined ? Effect.void : Terminal.note(error.text), exitCodes[error.kind])
    ),
    Effect.catchAllDefect((defect) =>
      Effect.as(Terminal.note(`This is a bug in ${name} ${version}: ${Cause.pretty(Cause.die(defect))}`), exitCodes.Bug)
    )
  )
