/** Reads the arguments against what the commands declare. A reason never quotes a flag's value, which may be a secret. */
import * as Arr from "#effect/Array"
import * as Result from "#effect/Result"
import { parseArgs } from "node:util"
import { type Declaration, flagsOf, type Parameter } from "./flags.js"
import { namesOf, noSuch } from "./suggest.js"

export type Invocation<Command> =
  | { readonly _tag: "Version" }
  | { readonly _tag: "Completions"; readonly shell: string }
  | { readonly _tag: "Help"; readonly command: Command | undefined }
  | { readonly _tag: "Run"; readonly command: Command; readonly values: object }

interface Flag {
  readonly name: string
  readonly value: string | undefined
}

/** Flags may come before the command, so those of every command are known here. */
const tokenize = (words: ReadonlyArray<string>, all: ReadonlyArray<Parameter>) => {
  const valued = namesOf(all.filter(({ placeholder }) => placeholder !== undefined))
  const options = Object.fromEntries(valued.map((name) => [name.slice(2), { type: "string" } as const]))
  // `parseArgs` would take the next flag for a missing value, and read `-abc` as three flags.
  const args = words.map((word, at) => {
    if (valued.includes(word) && words[at + 1]?.startsWith("--")) return `${word}=`
    return /^-[^-]/.test(word) && !valued.includes(words[at - 1] ?? "") ? word.slice(0, 2) : word
  })
  const { positionals, tokens } = parseArgs({ args, options, strict: false, tokens: true })
  const flags = tokens
    .filter((token) => token.kind === "option")
    .map(({ index, value }): Flag => ({ name: words[index]?.split("=")[0] ?? "", value }))
  return { flags, operands: positionals }
}

const problemOf = ({ name, value }: Flag, all: ReadonlyArray<Flag>, known: ReadonlyArray<Parameter>) => {
  const flag = known.find((one) => one.name === name)
  // As in `tools npx -y some-server`.
  if (!flag && /^-\w$/.test(name)) return `There is no flag "${name}". A server's command goes after --.`
  if (!flag) return noSuch("flag", name, namesOf(known))
  if (flag.placeholder === undefined) return value === undefined ? undefined : `${name} takes no value.`
  if (!value || value.startsWith("--")) return `${name} needs a value.`
  if (flag.count !== "repeated" && all.filter((one) => one.name === name).length > 1) return `${name} is given twice.`
}

const valuesOf = (command: Declaration, flags: ReadonlyArray<Flag>, operands: Array<string>, program?: Array<string>) =>
  Result.gen(function* () {
    const known = flagsOf(command)
    const problem = flags.map((flag) => problemOf(flag, flags, known)).find(Boolean)
    if (problem !== undefined) return yield* Result.fail(problem)
    const has = (name: string) => flags.some((flag) => flag.name === name)
    const isAcross =
      "all" in command.parameters && (has("--all") || has("--config") || command.findsServers?.(operands))
    // Before the operands, since a server's command with no `--` in front would be taken for them.
    const servers =
      flags.filter(({ name }) => ["--url", "--server", "--session"].includes(name)).length + (program ? 1 : 0)
    if ("url" in command.parameters && (servers > 1 || (servers === 0 && !isAcross && !command.isServerOptional))) {
      const many = servers === 0 ? "a" : "only one"
      const session = "session" in command.parameters ? " --session NAME," : ""
      const all =
        servers === 0 && "all" in command.parameters ? " For a whole config, give --config FILE or --all." : ""
      return yield* Result.fail(`Name ${many} server: --server NAME, --url URL,${session} or -- and its command.${all}`)
    }
    if (has("--all") && (servers > 0 || has("--config"))) {
      return yield* Result.fail("--all means the usual places, so it goes with no server and no --config.")
    }
    const missing = Object.values(command.parameters).filter(({ count }) => count === "required")[operands.length]
    const [entries, reasons] = Arr.partition(Object.entries(command.parameters), ([key, parameter]) => {
      const texts = known.includes(parameter)
        ? flags.flatMap(({ name, value = "" }) => (name === parameter.name ? [value] : []))
        : operands.splice(0, parameter.count === "repeated" ? Infinity : 1)
      return Result.map(parameter.parse(texts), (value) => [key, value] as const)
    })
    if (reasons.length > 0) return yield* Result.fail(reasons.join("\n\n"))
    if (missing) return yield* Result.fail(`Missing argument ${missing.name}`)
    if (operands.length > 0) return yield* Result.fail(`Received unknown argument: '${operands[0]}'`)
    return { ...Object.fromEntries(entries), program }
  })

export const read = <Command extends Declaration>(
  args: ReadonlyArray<string>,
  all: ReadonlyArray<Command>
): Result.Result<Invocation<Command>, string> => {
  const cut = args.indexOf("--")
  const [own, program] = cut === -1 ? [args] : [args.slice(0, cut), args.slice(cut + 1)]
  if (own[0]?.startsWith("--completions")) {
    return Result.succeed({ _tag: "Completions", shell: own.join(" ").replace(/^--completions[= ]/, "") })
  }
  const { flags, operands } = tokenize(own, all.flatMap(flagsOf))
  const has = (name: string) => flags.some((flag) => flag.name === name)
  if (has("--version")) return Result.succeed({ _tag: "Version" })
  const [name, ...rest] = operands[0] === "help" ? operands.slice(1) : operands
  const command = all.find((one) => one.name === name)
  if (name !== undefined && !command) return Result.fail(noSuch("command", name, namesOf(all)))
  const wantsHelp = args.length === 0 || operands[0] === "help" || has("--help") || has("-h")
  if (wantsHelp) return Result.succeed({ _tag: "Help", command })
  if (!command) return Result.fail("Give a command, such as tools.")
  return Result.map(valuesOf(command, flags, rest, program), (values) => ({ _tag: "Run", command, values }))
}
