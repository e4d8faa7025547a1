/** What every command is made of. */
import * as Command from "@effect/cli/Command"
import type { NodeContext } from "@effect/platform-node/NodeContext"
import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import type { Simplify } from "effect/Types"
import * as Arguments from "../arguments/arguments.js"
import * as Failure from "../Failure.js"
import type { ServerCommand } from "../server/target.js"
import * as Terminal from "../terminal/terminal.js"
import { noSuch } from "../usage/suggest.js"

type Services = NodeContext | ServerCommand

export interface Subcommand {
  readonly name: string
  /** Its line in the overview. */
  readonly summary: string
  readonly command: Command.Command<string, Services, Failure.Failure, unknown>
}

/** What a command acquires is released before it ends, and however it fails, it fails with a `Failure`. */
export const make = <const Config extends Command.Command.Config>(
  name: string,
  summary: string,
  config: Config,
  run: (
    flags: Simplify<Command.Command.ParseConfig<Config>>
  ) => Effect.Effect<void, Failure.Failure | Failure.LibraryError, Services | Scope>
): Subcommand => {
  const command = Command.make(name, config, (flags) =>
    run(flags).pipe(Effect.ensuring(Terminal.clearStatus), Effect.scoped, Effect.mapError(Failure.from))
  )
  // Only the command's own handler sees its flags, so a list of commands may forget their types.
  return { name, summary, command: Command.withDescription(command, summary) as Subcommand["command"] }
}

/** Prints a result in the form that `--json` chose. A list with nothing in it says so on stderr. */
export const output = (
  flags: { readonly json: boolean },
  result: unknown,
  render: () => string,
  ifEmpty?: string
): Effect.Effect<void, Failure.Failure> => {
  if (flags.json) return Terminal.printJson(result)
  const text = render()
  return text === "" && ifEmpty !== undefined ? Terminal.note(ifEmpty) : Terminal.print(text)
}

/** Reads `--args` and the `key=value` words. */
export const given = (flags: {
  readonly args: string | undefined
  readonly pairs: ReadonlyArray<string>
}): Effect.Effect<Arguments.Given, Failure.Failure> =>
  Effect.flatMap(flags.args === "-" ? Terminal.input : Effect.succeed(flags.args), (json) =>
    Effect.mapError(Arguments.given(json, flags.pairs), Failure.usage)
  )

/** The item of this name, or a suggestion. */
export const pick = <A extends { readonly name: string }>(
  kind: string,
  name: string,
  items: ReadonlyArray<A>
): Effect.Effect<A, Failure.Failure> => {
  const item = items.find((one) => one.name === name)
  if (item !== undefined) return Effect.succeed(item)
  const names = items.map((one) => one.name)
  return Effect.fail(Failure.usage(noSuch(kind, name, names)))
}

/** Warns of each argument that is not declared. A server would most likely ignore it in silence. */
export const warnOfUndeclared = (args: object, declared: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.forEach(
    Object.keys(args).filter((key) => !declared.includes(key)),
    (key) => Terminal.note(`Warning: ${noSuch("argument", key, declared)}`),
    { discard: true }
  )
