/** What every command is made of. */
import type { NodeContext } from "@effect/platform-node/NodeContext"
import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import * as Arguments from "../arguments/arguments.js"
import * as Failure from "../Failure.js"
import * as Terminal from "../terminal/terminal.js"
import type { Declaration, Declared, Program } from "../usage/flags.js"
import { namesOf, noSuch } from "../usage/suggest.js"

export interface Command extends Declaration {
  readonly run: (values: object) => Effect.Effect<void, Failure.Failure, NodeContext>
}

/** What a command acquires is released before it ends, and however it fails, it fails with a `Failure`. */
export const make = <A extends Record<string, unknown>>(
  name: string,
  summary: string,
  parameters: Declared<A>,
  run: (flags: A & Program) => Effect.Effect<void, Failure.Failure | Failure.LibraryError, NodeContext | Scope>
): Command => ({
  name,
  summary,
  parameters,
  // The values were parsed by these parameters. A list of commands forgets their types.
  run: (values) =>
    run(values as A & Program).pipe(Effect.ensuring(Terminal.clearStatus), Effect.scoped, Effect.mapError(Failure.from))
})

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
  return item ? Effect.succeed(item) : Effect.fail(Failure.usage(noSuch(kind, name, namesOf(items))))
}

/** Warns of each argument that is not declared. A server would most likely ignore it in silence. */
export const warnOfUndeclared = (args: object, declared: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.forEach(
    Object.keys(args).filter((key) => !declared.includes(key)),
    (key) => Terminal.note(`Warning: ${noSuch("argument", key, declared)}`),
    { discard: true }
  )
