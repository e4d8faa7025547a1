/** Fills in the variables of one entry, and remembers which of their values are secret. */
import * as Redacted from "#effect/Redacted"
import { excerpt } from "#base/text"
import { secretArguments } from "#jsonrpc/process/environment"
import { type Dialect, type Input, Problem, type Values } from "./model.js"

/** What a file's variables can refer to. */
export interface Surroundings {
  readonly env: Values
  readonly windows: boolean
  readonly home: string | undefined
  readonly workspace: string | undefined
  readonly inputs: Values
  readonly declared: ReadonlyArray<Input>
}

export interface Variables {
  /** One pass: what a variable holds is never expanded again. */
  readonly expand: (text: string) => string
  /** The value of an environment variable, if it is set. */
  readonly find: (name: string) => string | undefined
  /** The same, for one that must be set. */
  readonly require: (name: string) => string
  readonly secrets: Set<string>
  /**
   * The variables that the entry gives its process. One of these that is not set here stays as it is written, for the
   * process to expand, as `mcp-remote` does with its `--header`.
   */
  readonly own: Set<string>
}

const braces = /\$\{([^{}]*)\}/g
const patterns: Readonly<Record<Dialect, RegExp | undefined>> = {
  standard: braces,
  gemini: /\$\{([^{}]*)\}|\$([A-Za-z_]\w*)/g,
  opencode: /\{((?:env|file):[^{}]*)\}/g,
  "claude-desktop": undefined,
  codex: undefined,
  zed: undefined
}

export const reveal = (value: string | Redacted.Redacted<string>): string =>
  Redacted.isRedacted(value) ? Redacted.value(value) : value

/** Whether a variable of this name and value is a secret, by the rule that the stdio transport masks with. */
export const isSecret = (name: string, value: string): boolean =>
  secretArguments([`--${name}=${value}`]).includes(value)

/** Whether a value is too short, or too like a path or URL, to be taken for a secret. Masking those garbles text. */
export const isPlain = (value: string): boolean =>
  value.length < 16 || /^(\.{0,2}[/\\]|[a-z]:[/\\]|\w+:\/\/[^?]*$)/i.test(value)

export const lookUp = (values: Values, name: string, ignoreCase: boolean): Values[string] => {
  if (Object.hasOwn(values, name)) return values[name]
  return ignoreCase ? Object.entries(values).find(([key]) => key.toUpperCase() === name.toUpperCase())?.[1] : undefined
}

const fail = (problem: Problem): never => {
  throw problem
}

const builtIn = (name: string, { home, windows, workspace }: Surroundings): string | undefined => {
  const known = (value: string | undefined, option: string) =>
    value ?? fail(new Problem("MissingVariable", `\${${name}} has no value. Set ${option}.`, name))
  if (name === "userHome") return known(home, "HOME")
  if (name === "workspaceFolder" || name === "workspaceRoot") return known(workspace, "the `workspace` option")
  if (name === "workspaceFolderBasename") return known(workspace?.split(/[/\\]/).at(-1), "the `workspace` option")
  return name === "pathSeparator" || name === "/" ? (windows ? "\\" : "/") : undefined
}

export const make = (dialect: Dialect, surroundings: Surroundings): Variables => {
  const secrets = new Set<string>()
  const own = new Set<string>()
  const use = (value: string | Redacted.Redacted<string>, secret: boolean): string => {
    if (secret || Redacted.isRedacted(value)) secrets.add(reveal(value))
    return reveal(value)
  }
  const find = (name: string): string | undefined => {
    const value = lookUp(surroundings.env, name, surroundings.windows)
    return value === undefined ? undefined : use(value, isSecret(name, reveal(value)) || !isPlain(reveal(value)))
  }
  const require = (name: string): string =>
    find(name) ?? fail(new Problem("MissingVariable", `the environment variable ${excerpt(name)} is not set.`, name))
  const input = (id: string): string => {
    const declared = surroundings.declared.find((candidate) => candidate.id === id)
    const value = lookUp(surroundings.inputs, id, false) ?? declared?.default
    if (value !== undefined) return use(value, declared?.password === true || isSecret(id, reveal(value)))
    throw new Problem("MissingInput", `the input "${excerpt(id)}" has no value. Supply it in \`inputs\`.`, id)
  }
  const resolve = (written: string, body: string): string => {
    const [, name, fallback] = /^(?:env:)?([A-Za-z_][\w()]*)(?::-(.*))?$/s.exec(body) ?? []
    if (name !== undefined && fallback !== undefined) return find(name) || fallback
    if (body.startsWith("env:")) return require(body.slice("env:".length))
    if (body.startsWith("input:")) return input(body.slice("input:".length))
    if (/^(command|config|file|workspaceFolder):/.test(body)) {
      throw new Problem("Unsupported", `only its own program can fill in ${excerpt(written)}. Use a variable instead.`)
    }
    const known = builtIn(body, surroundings)
    if (known !== undefined || name === undefined) return known ?? written
    return own.has(name) ? (find(name) ?? written) : require(name)
  }
  const pattern = patterns[dialect]
  const expand = (text: string): string =>
    pattern === undefined
      ? text
      : text.replace(pattern, (written, braced: string | undefined) => resolve(written, braced ?? written.slice(1)))
  return { expand, find, require, secrets, own }
}
