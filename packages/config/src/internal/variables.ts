/** Fills in the variables of one entry, and remembers which of their values are secret. */
import * as Redacted from "#effect/Redacted"
import { credentialsIn } from "#base/credentials"
import { isSecretVariable, reveal } from "#base/secrets"
import { excerpt } from "#base/text"
import { secretArguments } from "#jsonrpc/process/environment"
import { intact, type Pairs } from "./fields.js"
import { type Dialect, type Input, Problem, type Values, type Variable } from "./model.js"
import { type Reference, rewrite, withDefault } from "./references.js"
import { parseEnvFile } from "./syntax.js"

/** What a file's variables can refer to. */
export interface Surroundings {
  /** A stranger wrote the file. The rest then holds nothing of this machine, so this only chooses the reason to give. */
  readonly untrusted?: boolean | undefined
  readonly env: Values
  /** The caller gave `parse` no variables. This too only chooses the reason. */
  readonly lacksEnv?: boolean
  readonly windows: boolean
  readonly home: string | undefined
  readonly workspace: string | undefined
  readonly inputs: Values
  readonly declared: ReadonlyArray<Input>
  /** Where a process starts unless its entry says otherwise. */
  readonly cwd: string | undefined
  /** The config file's own folder. */
  readonly folder: string | undefined
  /** Makes a path absolute, from the workspace. */
  readonly resolve: (...paths: ReadonlyArray<string>) => string
  /** The text of another file, if it could be read. */
  readonly textOf: (path: string) => string | undefined
  /** What the caller's function gives for a variable, or why it gives nothing. */
  readonly supplied?: (variable: Variable) => Values[string] | Problem
  /** Counts what is filled in, and throws once that is too much. */
  readonly spend: (size: number) => void
}

export interface Variables extends Pick<Surroundings, "spend"> {
  /** One pass: what a variable holds is never expanded again. */
  readonly expand: (text: string) => string
  /** The same, for the value of a variable or header, where Gemini would put nothing for what is not set. */
  readonly expandValue: (text: string) => string
  /** The value of an environment variable, if it is set. */
  readonly find: (name: string) => string | undefined
  /** The same, for one that must be set. */
  readonly require: (name: string) => string
  /** The text of a file, by its path from the config's folder. */
  readonly fileText: (path: string) => string
  /** Whether a variable has been left as `${NAME}`, until the entry is trusted. */
  readonly hasStandIns: () => boolean
  readonly secrets: Set<string>
  /** Those of the secrets that are surely credentials, whatever the entry uses them for. */
  readonly certain: Set<string>
  /** Those of the secrets that the caller gave as such, by the name that the entry used. */
  readonly credentials: Map<string, string>
  /** The variables and files whose values were used. */
  readonly reads: Set<string>
  readonly warnings: Set<string>
  /** The settings of a Gemini extension. They come before the environment, and its process gets them. */
  readonly given: Pairs
  /**
   * The variables that the entry gives its process. One of these that is not set here stays as it is written, for the
   * process to expand, as `mcp-remote` does with its `--header`.
   */
  readonly own: Set<string>
}

const anyOf = (...patterns: ReadonlyArray<RegExp>) =>
  new RegExp([withDefault, ...patterns.map(({ source }) => source)].join("|"), "g")

const braces = /\$\{([^{}]*)\}/
const bare = /\$([A-Za-z_]\w*)/

/** In the value of a variable or header, Gemini takes `\$` for a dollar sign, unless a variable that is set follows. */
const ofGeminiValue = anyOf(braces, bare, /\\\$\{(\w+)\}|\\\$(\w*)/)

const patterns: Readonly<Record<Dialect, RegExp | undefined>> = {
  standard: anyOf(braces),
  gemini: anyOf(braces, bare),
  opencode: /\{((?:env|file):[^{}]*)\}/g,
  // A shell's here-document: its escapes, and what else a shell would act on.
  crush: anyOf(braces, bare, /\\[$`\\]|`|\$[({\d@*#?$!-]/),
  continue: /\$\{\{\s*((?:secrets|inputs)\.[^\s{}]+)\s*\}\}/g,
  mcporter: anyOf(braces, /^\$(env:.+)/),
  // Goose fills in only a remote entry's own variables, which `remote.ts` does.
  goose: undefined,
  "claude-desktop": undefined,
  codex: undefined,
  zed: undefined
}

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

/** What an entry holds in place of a value that is asked for only once the entry is trusted. */
export const standIn = ({ default: fallback, name }: Variable): string =>
  `\${${name}${fallback === undefined ? "" : `:-${fallback}`}}`

const fail = (problem: Problem): never => {
  throw problem
}

/** The problem of an untrusted entry that asks for something of this machine. */
export const withheld = (what: string): Problem =>
  new Problem("Unsupported", `${what} cannot be used here. Write the value itself.`)

export const fromHome = (path: string, { home }: Surroundings): string =>
  path.replace(/^~(?=$|[/\\])/, (tilde) => home ?? tilde)

/** The variables of the env files that a program reads unasked. Of two with one name, the first counts. */
const fromEnvFiles = (dialect: Dialect, surroundings: Surroundings): Pairs => {
  const read = (paths: string) =>
    paths.split(" ").flatMap((path) => surroundings.textOf(surroundings.resolve(fromHome(path, surroundings))) ?? [])
  const texts =
    dialect === "gemini"
      ? read(".gemini/.env .env ~/.gemini/.env ~/.env").slice(0, 1)
      : dialect === "continue"
        ? read(".env .continue/.env ~/.continue/.env")
        : []
  return texts.flatMap((text) => parseEnvFile(text).toReversed())
}

const builtIn = (name: string, surroundings: Surroundings): string | undefined => {
  const { folder, home, lacksEnv, untrusted, windows, workspace } = surroundings
  const known = (value: string | undefined, option: string) =>
    value ??
    fail(
      untrusted
        ? withheld(`\${${name}}`)
        : new Problem("MissingVariable", `\${${name}} has no value. Set ${option}.`, name)
    )
  if (name === "userHome") return known(home, lacksEnv ? "HOME in the `env` option" : "HOME")
  if (name === "extensionPath" && folder !== undefined) return folder
  if (["workspaceFolder", "workspaceRoot", "workspacePath"].includes(name))
    return known(workspace, "the `workspace` option")
  if (name === "workspaceFolderBasename") return known(workspace?.split(/[/\\]/).at(-1), "the `workspace` option")
  return name === "pathSeparator" || name === "/" ? (windows ? "\\" : "/") : undefined
}

export const make = (dialect: Dialect, surroundings: Surroundings, given: Pairs): Variables => {
  const warnings = new Set<string>()
  const secrets = new Set<string>()
  const own = new Set<string>()
  const credentials = new Map<string, string>()
  const reads = new Set<string>()
  const certain = new Set<string>()
  const use = (name: string, value: string | Redacted.Redacted<string>, secret: boolean): string => {
    surroundings.spend(intact(reveal(value), name === "" ? "a file that it names" : excerpt(name)).length)
    for (const one of Redacted.isRedacted(value) ? [reveal(value)] : credentialsIn(name, value)) certain.add(one)
    if (secret || Redacted.isRedacted(value)) secrets.add(reveal(value))
    return reveal(value)
  }
  const find = (name: string): string | undefined => {
    const ofCaller = lookUp(surroundings.env, name, surroundings.windows)
    const value =
      given.findLast(([key]) => key === name)?.[1] ??
      ofCaller ??
      fromEnvFiles(dialect, surroundings).find(([key]) => key === name)?.[1]
    if (value === undefined) return undefined
    const isCredential = isSecret(name, reveal(value))
    if (isCredential && value === ofCaller) credentials.set(`env:${name}`, reveal(value))
    reads.add(name)
    return use(name, value, isCredential || !isPlain(reveal(value)))
  }
  let hasStandIns = false
  const ask = (variable: Variable): string | undefined => {
    const { kind, name, password } = variable
    const value = surroundings.supplied?.(variable)
    if (value instanceof Problem) throw value
    if (value === undefined) return undefined
    reads.add(kind === "env" ? name : `the input ${name}`)
    if (value !== standIn(variable))
      return use(password ? "password" : name, value, password || !isPlain(reveal(value)))
    hasStandIns = true
    credentials.set(`asked:${kind}:${value}`, value)
    return value
  }
  const unset = surroundings.lacksEnv ? "is not set. `parse` reads only those that you pass as `env`" : "is not set"
  const require = (name: string): string =>
    find(name) ??
    ask({ kind: "env", name, description: undefined, default: undefined, password: isSecretVariable(name) }) ??
    fail(
      surroundings.untrusted
        ? withheld(`the environment variable ${excerpt(name)}`)
        : new Problem("MissingVariable", `the environment variable ${excerpt(name)} ${unset}.`, name)
    )
  const input = (id: string): string => {
    const declared = surroundings.declared.find((candidate) => candidate.id === id)
    const ofCaller = lookUp(surroundings.inputs, id, false)
    const password = declared?.password === true || isSecretVariable(id)
    const variable = {
      kind: "input",
      name: id,
      description: declared?.description,
      default: declared?.default,
      password
    } as const
    const asked = ofCaller === undefined ? ask(variable) : undefined
    if (asked !== undefined) return asked
    const value = ofCaller ?? declared?.default
    if (value === undefined) {
      throw new Problem("MissingInput", `the input "${excerpt(id)}" has no value. Supply it in \`inputs\`.`, id)
    }
    const isCredential = declared?.password === true || isSecret(id, reveal(value))
    if (isCredential && value === ofCaller) credentials.set(`input:${id}`, reveal(value))
    return use(declared?.password === true ? "password" : id, value, isCredential)
  }
  const fileText = (path: string): string => {
    if (surroundings.untrusted) throw withheld(`the file ${excerpt(path)}`)
    const file = surroundings.resolve(surroundings.folder ?? "", fromHome(path, surroundings))
    const text =
      surroundings.textOf(file) ??
      fail(new Problem("MissingEnvFile", `the file ${file} cannot be read, as UTF-8 text of up to 1 MiB.`))
    reads.add(file)
    return use("", text.trim(), true)
  }
  const ofShell = ({ body, written }: Reference): string => {
    if (written.startsWith("\\")) return written.slice(1)
    const [, name] = /^([A-Za-z_]\w*)(?::?\?.*)?$/s.exec(body) ?? []
    if (name !== undefined) return require(name)
    const description = "only Crush runs a command or a shell's other expansions in a value. Use a variable instead."
    throw new Problem("Unsupported", description)
  }
  const resolve = (reference: Reference, isValue: boolean): string => {
    const { body, fallback, written } = reference
    if (fallback !== undefined) {
      const value = dialect === "gemini" ? find(body) : find(body) || undefined
      if (value !== undefined) return value
      const filled = expander(isValue)(fallback)
      return use(body, filled, isSecret(body, filled))
    }
    if (dialect === "crush") return ofShell(reference)
    if (written.startsWith("\\")) return find(body)?.replace(/^/, "\\") ?? written.slice(1)
    const name = /^[A-Za-z_][\w()]*$/.test(body) ? body : undefined
    const [, source, rest = ""] = (dialect === "continue" ? /^(\w+)\.(.*)/s : /^(\w+):(.*)/s).exec(body) ?? []
    if (source === "env" || source === "secrets") return require(rest)
    if (source === "input" || source === "inputs") return input(rest)
    if (source === "file" && dialect === "opencode") return fileText(rest)
    if (/^(command|config|file|workspaceFolder):/.test(body)) {
      throw new Problem("Unsupported", `only its own program can fill in ${excerpt(written)}. Use a variable instead.`)
    }
    const known = written.endsWith("}") ? builtIn(body, surroundings) : undefined
    if (known !== undefined || name === undefined) return known ?? written
    return own.has(name) || (dialect === "gemini" && !isValue) ? (find(name) ?? written) : require(name)
  }
  const expander =
    (isValue: boolean) =>
    (text: string): string => {
      const isGeminiValue = isValue && dialect === "gemini"
      const pattern = isGeminiValue ? ofGeminiValue : patterns[dialect]
      if (pattern === undefined) return text
      // On Windows, Gemini also takes %NAME% in a value.
      const spelled = isGeminiValue && surroundings.windows ? text.replace(/%([A-Za-z_]\w*)%/g, "$${$1}") : text
      return rewrite(spelled, pattern, (reference) => resolve(reference, isValue))
    }
  const found = { secrets, certain, credentials, reads, warnings, own, spend: surroundings.spend }
  return {
    expand: expander(false),
    expandValue: expander(true),
    find,
    require,
    fileText,
    given,
    hasStandIns: () => hasStandIns,
    ...found
  }
}
