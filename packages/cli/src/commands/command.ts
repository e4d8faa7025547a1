/** What every command is made of. */
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import * as Arguments from "../arguments/arguments.js"
import { bytesOf, textOf } from "../arguments/files.js"
import * as Failure from "../Failure.js"
import type { Platform } from "../platform.js"
import * as Terminal from "../terminal/terminal.js"
import type { Declaration, Declared, Program, RequestFlags } from "../usage/flags.js"
import { namesOf, noSuch } from "../usage/suggest.js"

export interface Command extends Declaration {
  readonly run: (values: object) => Effect.Effect<void, Failure.Failure, Platform>
}

type Step = Effect.Effect<unknown, Failure.Failure | Failure.LibraryError, Platform | Scope>

/** What a command acquires is released before it ends, and however it fails, it fails with a `Failure`. */
export const make = <A extends Record<string, unknown>>(
  name: string,
  summary: string,
  parameters: Declared<A>,
  run: (flags: A & Program) => Generator<Step, void, never>
): Command => ({
  name,
  summary,
  parameters,
  // The values were parsed by these parameters. A list of commands forgets their types.
  run: (values) =>
    Effect.gen(() => run(values as A & Program)).pipe(
      Effect.ensuring(Terminal.clearStatus),
      Effect.scoped,
      Effect.mapError(Failure.from)
    )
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

/** Reads `--args`, the `key=value` words, and the files, each of which counts as one more such word. */
export const given = (flags: Omit<RequestFlags, "save">): Effect.Effect<Arguments.Given, Failure.Failure> =>
  Effect.gen(function* () {
    const sources = [flags.args, ...[...flags.file, ...flags.fileBase64].map(([, path]) => path)]
    if (sources.filter((source) => source === "-").length > 1)
      return yield* Failure.usage("Only one flag can read stdin.")
    const json = flags.args === "-" ? (yield* bytesOf("-")).toString() : flags.args
    const words = yield* Effect.mapError(Effect.fromResult(Arguments.given(json, flags.pairs)), Failure.usage)
    const pairs = [...words.pairs]
    for (const [key, path] of flags.file)
      pairs.push([key, yield* textOf(path, "For any other file, use --file-base64.")])
    for (const [key, path] of flags.fileBase64) pairs.push([key, (yield* bytesOf(path)).toString("base64")])
    return { ...words, pairs }
  })

/** The item of this name, or a suggestion. */
export const pick = <A extends { readonly name: string }>(
  kind: string,
  name: string,
  items: ReadonlyArray<A>
): Effect.Effect<A, Failure.Failure> => {
  const item = items.find((one) => one.name === name)
  return item ? Effect.succeed(item) : Effect.fail(Failure.usage(noSuch(kind, name, namesOf(items))))
}
