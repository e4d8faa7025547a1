/** An entry for a local server: its command line, its environment and its folder. */
import * as Redacted from "#effect/Redacted"
import { tokenInHeader } from "#base/credentials"
import { childOf, type JsonObject } from "#base/json"
import { excerpt, mask, printable } from "#base/text"
import { secretArguments } from "#jsonrpc/process/environment"
import type { RawEntry } from "./document.js"
import { intact, list, malformed, pairs, type Pairs, present, redact, text } from "./fields.js"
import { type Dialect, type Own, Problem, type StdioEntry } from "./model.js"
import * as Sandbox from "./sandbox.js"
import { keysOf } from "./spellings.js"
import { parseEnvFile } from "./syntax.js"
import { fromHome, isSecret, type Surroundings, type Variables } from "./variables.js"

const wordsOf = (entry: JsonObject, dialect: Dialect): ReadonlyArray<string> => {
  const args = list(entry, "args") ?? []
  if (Array.isArray(entry.command)) return [...(list(entry, "command") ?? []), ...args]
  const command = text(entry, ...keysOf(dialect, "command")) ?? ""
  // A whole command line, as Cursor allows. A path may have spaces of its own, so it is left whole.
  if (args.length > 0 || !/^[\w.-]+\s/.test(command)) return [command, ...args]
  return Array.from(command.matchAll(/(?:"[^"]*"|'[^']*'|\S)+/g), ([word]) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2")
  )
}

/** Codex passes on the variables that `env_vars` lists, each as a name or as `{ name, source }`. */
const passedOn = ({ env_vars: listed }: JsonObject, variables: Variables): Pairs => {
  if (Array.isArray(listed) && listed.some((item) => (childOf(item, "source") ?? "local") !== "local")) {
    throw new Problem("Unsupported", '"env_vars" takes a variable from another machine, which only Codex can reach.')
  }
  const names = Array.isArray(listed) ? listed.map((item) => childOf(item, "name") ?? item) : listed
  return (list({ env_vars: names }, "env_vars") ?? []).flatMap((name) => present(name, variables.find(name)))
}

/** The variables that Goose does not let an entry set, since they decide which code a process loads. */
const barredByGoose = new Set(
  `PATH PATHEXT SYSTEMROOT WINDIR COMSPEC APPINIT_DLLS SESSIONNAME TEMP TMP LOCALAPPDATA USERPROFILE HOMEDRIVE HOMEPATH
   LD_LIBRARY_PATH LD_PRELOAD LD_AUDIT LD_DEBUG LD_BIND_NOW LD_ASSUME_KERNEL DYLD_LIBRARY_PATH DYLD_INSERT_LIBRARIES
   DYLD_FRAMEWORK_PATH PYTHONPATH PYTHONHOME NODE_OPTIONS RUBYOPT GEM_PATH GEM_HOME CLASSPATH GO111MODULE GOROOT`.split(
    /\s+/
  )
)

/** Goose looks for each of `env_keys` in the environment, and then in a keyring that is not read here. */
export const gooseEnv = (entry: JsonObject, variables: Variables): Pairs => {
  const all: Pairs = [
    ...(list(entry, "env_keys") ?? []).map(
      (key) => [key, variables.find(key.toUpperCase()) ?? variables.require(key)] as const
    ),
    ...(pairs(entry, ...keysOf("goose", "env")) ?? [])
  ]
  const barred = all.filter(([name]) => barredByGoose.has(name.toUpperCase()))
  for (const [name] of barred) variables.warnings.add(`${excerpt(name)} is not set, since Goose would not set it.`)
  return all.filter((pair) => !barred.includes(pair))
}

const envOf = (entry: JsonObject, dialect: Dialect, variables: Variables, context: Surroundings): Pairs => {
  if (dialect === "goose") return gooseEnv(entry, variables)
  const envFile = text(entry, "envFile")
  const path = envFile ? context.resolve(fromHome(variables.expand(envFile), context)) : undefined
  const fromFile = path === undefined ? "" : context.textOf(path)
  if (fromFile === undefined)
    throw new Problem("MissingEnvFile", `its envFile ${path} cannot be read, as UTF-8 text of up to 1 MiB.`)
  if (path !== undefined) variables.reads.add(path)
  variables.spend(fromFile.length)
  return [
    ...passedOn(entry, variables),
    ...variables.given,
    ...parseEnvFile(fromFile),
    ...(pairs(entry, ...keysOf(dialect, "env")) ?? []).map(
      ([name, value]) => [name, variables.expandValue(value)] as const
    )
  ]
}

/** A name and its value: in a query or a header, among the words of a shell's line, and in JSON. */
const named = [
  /(?:^|[?&])([\w-]+)(?:=|:(?!\/\/) ?)([^&\s]+)/g,
  /\s([\w-]+)=["']?([^&\s"';]+)/g,
  /(?<!\S)(--[\w-]+) +["']?([^\s"';-][^\s"';]*)/g,
  /"([\w-]+)"\s*:\s*"([^"\\]+)"/g
]

/** Secrets that are written out in a part of an argument. */
export const inlineSecrets = (arg: string): ReadonlyArray<string> => [
  ...tokenInHeader(arg),
  ...named
    .flatMap((pattern) => [...arg.matchAll(pattern)])
    .flatMap(([, name = "", value = ""]) =>
      isSecret(name, value) && !/^(Bearer|Basic|\$[{(A-Z_].*)$/.test(value) ? [value] : []
    )
]

/** A path from the home folder, also as the value of a flag. */
const hasTilde = (word: string): boolean => /^(--?[\w-]+=)?~[/\\]/.test(word)

export const read = (
  entry: JsonObject,
  { dialect, plugin, program, root }: RawEntry,
  variables: Variables,
  context: Surroundings
): Own<StdioEntry> => {
  const env = envOf(entry, dialect, variables, context)
  for (const [name, value] of env) {
    intact(name + value, `the variable ${excerpt(name)}`)
    variables.own.add(name)
  }
  // The other programs pass an argument on as it is, and `ssh host ~/server` relies on that.
  const hasHomeInArgs = dialect === "standard" && (program ?? "vscode") === "vscode"
  const [command = "", ...args] = wordsOf(entry, dialect).map((word, at) =>
    at === 0 || (hasHomeInArgs && /^(\$\{[\w:]+:-)*~/.test(word))
      ? fromHome(variables.expand(word), context)
      : variables.expand(word)
  )
  if (command === "") throw malformed('a local server needs a "command".')
  if ([command, ...args, ...env.map(([, value]) => value)].some(hasTilde)) {
    variables.warnings.add(
      "a ~ in it is not expanded. If the server does not do that itself, write out the home folder."
    )
  }
  const folder = text(entry, "cwd")
  // mcporter starts a server in the folder of its file.
  const base = dialect === "mcporter" ? context.folder : undefined
  const cwd = folder ? context.resolve(base ?? "", fromHome(variables.expand(folder), context)) : undefined
  const sandbox = Sandbox.read(entry, root, cwd, variables)
  for (const secret of [...secretArguments(args), ...[command, ...args].flatMap(inlineSecrets)])
    variables.secrets.add(secret)
  const secrets = [...variables.secrets].filter((secret) => secret !== "")
  const hasSecret = (arg: string) => secrets.some((secret) => arg.includes(secret))
  const shown = [command, ...args].map((word) => (secrets.includes(word) ? "<redacted>" : mask(word, secrets)))
  return {
    _tag: "Stdio",
    summary: printable(shown.map((word) => (/^\S+$/.test(word) ? word : JSON.stringify(word))).join(" ")),
    command,
    args: args.map((arg) => (hasSecret(arg) ? Redacted.make(arg) : arg)),
    env: redact(env),
    ...(plugin && { dataFolder: plugin.dataFolder }),
    ...(sandbox && { sandbox }),
    cwd: cwd ?? base ?? context.cwd
  }
}
