/**
 * Puts the arguments into the one order that `@effect/cli` reads without surprises.
 *
 * Left to itself, it acts on `--version` in a server's command, takes a mistyped flag for an argument, lets a
 * switch swallow a following `on` or `1`, and trims values.
 */
import * as Either from "effect/Either"
import { noSuch } from "./suggest.js"

export type Arity = "switch" | "value" | "repeated"

/** Each command's flags. */
export type Grammar = ReadonlyMap<string, ReadonlyMap<string, Arity>>

export interface Run {
  readonly _tag: "Run"
  /** For `@effect/cli`. */
  readonly words: ReadonlyArray<string>
  /** What follows `--`, untouched. */
  readonly server: ReadonlyArray<string> | undefined
}

export type Invocation = Run | { readonly _tag: "Help"; readonly command: string | undefined }

/** A flag's value passes through `@effect/cli` in quotes, so that it is neither trimmed nor taken for a flag. */
const quote = (value: string): string => `"${value}"`

export const unquote = (word: string): string => word.slice(1, -1)

interface Flag {
  readonly name: string
  readonly value: string | undefined
}

const tokenize = (words: ReadonlyArray<string>, takesValue: (name: string) => boolean) => {
  const flags: Array<Flag> = []
  const operands: Array<string> = []
  const rest = words.toReversed()
  for (let word = rest.pop(); word !== undefined; word = rest.pop()) {
    const [, name, attached] = /^(-[^=]+)(?:=(.*))?$/s.exec(word) ?? []
    if (name === undefined) operands.push(word)
    else
      flags.push({
        name,
        value: attached ?? (takesValue(name) && !rest.at(-1)?.startsWith("--") ? rest.pop() : undefined)
      })
  }
  return { flags, operands }
}

/** It never quotes a value, which may be a secret. */
const faultOf = ({ name, value }: Flag, all: ReadonlyArray<Flag>, known: ReadonlyMap<string, Arity>) => {
  const arity = known.get(name)
  // As in `tools npx -y some-server`.
  if (arity === undefined && /^-\w$/.test(name)) return `There is no flag "${name}". A server's command goes after --.`
  if (arity === undefined) return noSuch("flag", name, [...known.keys()])
  if (arity === "switch") return value === undefined ? undefined : `${name} takes no value.`
  if (!value || value.startsWith("--")) return `${name} needs a value.`
  if (arity === "value" && all.filter((flag) => flag.name === name).length > 1) return `${name} is given twice.`
}

export const read = (args: ReadonlyArray<string>, grammar: Grammar): Either.Either<Invocation, string> => {
  const cut = args.indexOf("--")
  const [own, server] = cut === -1 ? [args, undefined] : [args.slice(0, cut), args.slice(cut + 1)]
  const invoke = (...words: ReadonlyArray<string>) => Either.right<Invocation>({ _tag: "Run", words, server })
  if (own[0]?.startsWith("--completions")) {
    const [, shell] = /^--completions[= ](sh|bash|zsh|fish)$/.exec(own.join(" ")) ?? []
    return shell ? invoke("--completions", shell) : Either.left("--completions needs one of: bash, zsh, fish.")
  }

  const takesValue = (name: string) => [...grammar.values()].some((flags) => (flags.get(name) ?? "switch") !== "switch")
  const { flags, operands } = tokenize(own, takesValue)
  const has = (...names: ReadonlyArray<string>) => flags.some((flag) => names.includes(flag.name))
  const [command, ...rest] = operands[0] === "help" ? operands.slice(1) : operands
  const wantsHelp = operands[0] === "help" || has("--help", "-h")
  if (has("--version")) return invoke("--version")
  if (command === undefined) {
    return wantsHelp || args.length === 0
      ? Either.right({ _tag: "Help", command })
      : Either.left("Give a command, such as tools.")
  }

  const known = grammar.get(command)
  if (known === undefined) return Either.left(noSuch("command", command, [...grammar.keys()]))
  if (wantsHelp) return Either.right({ _tag: "Help", command })
  const fault = flags.map((flag) => faultOf(flag, flags, known)).find(Boolean)
  if (fault !== undefined) return Either.left(fault)
  const switches = new Set(flags.flatMap(({ name, value }) => (value === undefined ? [name] : [])))
  const valued = flags.flatMap(({ name, value }) => (value === undefined ? [] : [name, quote(value)]))
  return invoke(command, ...valued, ...switches, "--", ...rest)
}

/** Checked before the operands are, since a server's command with no `--` in front would be taken for them. */
export const namingFault = ({ server, words }: Run, grammar: Grammar): string | undefined => {
  if (!grammar.get(words[0] ?? "")?.has("--url")) return undefined
  const count = words.filter((word) => word === "--url" || word === "--server").length + (server ? 1 : 0)
  if (count === 1) return undefined
  return `Name ${count === 0 ? "a" : "only one"} server: --server NAME, --url URL, or -- and its command.`
}
