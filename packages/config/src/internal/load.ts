/** The part of reading a config that acts: finds the surroundings, reads files, and hands them to the pure readers. */
import * as Effect from "#effect/Effect"
import { FileSystem } from "#effect/FileSystem"
import * as Option from "#effect/Option"
import { Path } from "#effect/Path"
import * as Platform from "#base/platform"
import { contentOf } from "./content.js"
import * as Document from "./document.js"
import * as Entry from "./entry.js"
import { malformed } from "./fields.js"
import { isOver, makeAllowance, maxBytes, maxReferred, maxServers, MiB } from "./limits.js"
import { InvalidConfig, type McpConfig, type Options, type Problem, type Variable } from "./model.js"
import { type Answer, keyOf, type Supplied } from "./answers.js"
import * as Places from "./places.js"
import { isAbsent, type Recall } from "./recall.js"
import * as Switches from "./switches.js"
import * as Syntax from "./syntax.js"

export const machineOf = (options: Options): Places.Machine => {
  const platform = Platform.current()
  return { env: options.env ?? platform.env, windows: platform.windows }
}

/** Each of a stranger's servers costs the host a connection. */
const strangersMax = { bytes: MiB, servers: 100 }

const checkCount = (file: string, count: number, { untrusted }: Options): Effect.Effect<void, InvalidConfig> => {
  const most = untrusted ? strangersMax.servers : maxServers
  const description = `it lists over ${most} servers. Remove some.`
  return count > most ? Effect.fail(new InvalidConfig({ file, reason: "Unreadable", description })) : Effect.void
}

export const documentOf = (
  content: string | Uint8Array,
  file: string,
  workspace: string | undefined,
  { dialect, untrusted }: Options
): Effect.Effect<Document.Document, InvalidConfig> =>
  Effect.gen(function* () {
    const refuse = (reason: InvalidConfig["reason"], description: string) =>
      new InvalidConfig({ file, reason, description })
    if (untrusted && isOver(content, strangersMax.bytes)) {
      return yield* refuse("Unreadable", "it is over 1 MiB. Leave out all but the servers.")
    }
    const document = Document.read(yield* Syntax.parse(file, content), file, { workspace, dialect })
    if (document === undefined) {
      return yield* refuse("NoServers", 'no MCP servers are listed here. Put them under "mcpServers".')
    }
    yield* checkCount(file, document.entries.length, { untrusted })
    return document
  })

/** What entries may refer to with no file system. An untrusted file has nothing of this machine. */
const contextOf = (document: Document.Document, file: string, options: Options): Effect.Effect<Entry.Context> =>
  Effect.gen(function* () {
    const { inputs = {}, untrusted, workspace } = options
    const { fingerprintOf } = yield* Effect.promise(() => import("./fingerprint.js"))
    const common = { file, inputs, declared: document.inputs, fingerprintOf, spend: makeAllowance() }
    if (untrusted) {
      const { confinement, surroundings } = yield* Effect.promise(() => import("./untrusted.js"))
      return { ...surroundings, ...common, confinement: yield* confinement }
    }
    const machine = machineOf(options)
    const resolve = (...paths: ReadonlyArray<string>) => paths.at(-1) ?? ""
    const files = { folder: undefined, resolve, textOf: () => undefined }
    return { ...common, ...machine, ...files, home: Places.homeOf(machine), workspace, cwd: workspace }
  })

export const parse = (
  content: string | Uint8Array,
  file: string,
  options: Options
): Effect.Effect<McpConfig, InvalidConfig> =>
  Effect.gen(function* () {
    const document = yield* documentOf(content, file, options.workspace, options)
    const bare = yield* contextOf(document, file, { ...options, env: options.env ?? {} })
    const context = { ...bare, lacksEnv: options.env === undefined }
    return { servers: document.entries.map((entry) => Entry.read(entry, context)), inputs: document.inputs }
  })

/** A file that has been parsed, and whose entries are still as it has them. */
export interface Source {
  readonly file: string
  readonly workspace: string
  readonly document: Document.Document
}

/** A path as a person gives it, which may start with `~`. */
export const absolute = (path: Path, given: string, options: Options): string =>
  path.resolve(given.replace(/^~(?=[/\\])/, (tilde) => Places.homeOf(machineOf(options)) ?? tilde))

export const openPlugin = (
  folder: string,
  workspace: string,
  options: Options
): Effect.Effect<Source, InvalidConfig, FileSystem | Path> =>
  Effect.gen(function* () {
    const file = (yield* Path).join(folder, "mcp.json")
    if (options.untrusted) {
      const description = "a plugin's folder cannot be read with `untrusted`. Name its mcp.json."
      return yield* new InvalidConfig({ file, reason: "Unreadable", description })
    }
    const Plugin = yield* Effect.promise(() => import("./plugin/plugin.js"))
    const document = yield* Plugin.read(folder, machineOf(options), (count) => checkCount(file, count, options))
    return { file, workspace, document }
  })

/** An Agent Plugin can be named by its folder, or by its `mcp.json`. */
export const open = (given: string, options: Options): Effect.Effect<Source, InvalidConfig, FileSystem | Path> =>
  Effect.gen(function* () {
    const [fs, path] = [yield* FileSystem, yield* Path]
    const machine = machineOf(options)
    const file = absolute(path, given, options)
    const workspace = path.resolve(options.workspace ?? Places.projectOf(path, machine, file) ?? ".")
    const typeOf = (it: string) =>
      Effect.match(fs.stat(it), { onFailure: () => undefined, onSuccess: ({ type }) => type })
    if ((yield* typeOf(file)) === "Directory" && (yield* typeOf(path.join(file, "plugin.json")))) {
      return yield* openPlugin(file, workspace, options)
    }
    const document = yield* documentOf(yield* contentOf(fs, file, maxBytes.JSON), file, workspace, options)
    const isPlugins = Document.textAt(document.root, "$schema")?.startsWith("https://agent-plugins.org/")
    if (isPlugins && path.basename(file) === "mcp.json" && options.dialect === undefined && !options.untrusted) {
      return yield* openPlugin(path.dirname(file), workspace, options)
    }
    return { file, workspace, document }
  })

/** Reads the files that a config refers to. `text` gives nothing for one that cannot be read, and `json` the error. */
export interface Reader {
  readonly text: (file: string) => Effect.Effect<string | undefined>
  readonly json: (file: string) => Effect.Effect<unknown>
}

const once = <A>(read: (file: string) => Effect.Effect<A, InvalidConfig>) => {
  const results = new Map<string, A | undefined>()
  return (file: string): Effect.Effect<A | undefined> =>
    Effect.gen(function* () {
      if (!results.has(file)) results.set(file, Option.getOrUndefined(yield* Effect.option(read(file))))
      return results.get(file)
    })
}

/** Reads each file once, as a pipe gives its text only once. */
export const makeReader = (recall: Recall): Effect.Effect<Reader, never, FileSystem> =>
  Effect.map(FileSystem, (fs) => {
    let left = maxReferred
    const text = (file: string) =>
      Effect.flatMap(contentOf(fs, file, Math.min(left, maxBytes.text)), (bytes) => {
        left -= bytes.length
        return Syntax.decode(file, bytes)
      })
    const json = (file: string) =>
      Effect.flatMap(contentOf(fs, file, maxBytes.JSON), (bytes) => Syntax.parse(file, bytes))
    const parsed = (file: string) =>
      Effect.catchIf(recall(`json ${file}`, json(file)), (error) => !isAbsent(error), Effect.succeed)
    return { text: once(text), json: once(parsed) }
  })

/** An entry stops at the first file or variable that it lacks, so this is also how many of those one entry may name. */
const maxPasses = 32

export const entriesOf = (
  { document, file, workspace }: Source,
  entries: ReadonlyArray<Document.RawEntry>,
  options: Options,
  reader: Reader,
  answer?: Answer
): Effect.Effect<McpConfig["servers"], never, Path> =>
  Effect.gen(function* () {
    const bare = yield* contextOf(document, file, options)
    if (options.untrusted) return entries.map((entry) => Entry.read(entry, bare))
    const path = yield* Path
    let doubt: Problem | undefined
    const json = (other: string) =>
      Effect.map(other === file ? Effect.succeed(document.root) : reader.json(other), (value) => {
        if (!(value instanceof InvalidConfig)) return value
        doubt = malformed(`a file that may switch it off cannot be read. ${value.message}`)
        return undefined
      })
    const isOff = yield* Switches.read({ path, machine: machineOf(options), file, workspace, json }, document.root)
    const texts = new Map<string, string | undefined>()
    const wanted = new Set<string>()
    const values = new Map<string, Supplied>()
    const lacking = new Map<string, Variable>()
    const context: Entry.Context = {
      ...bare,
      folder: path.dirname(file),
      workspace,
      cwd: workspace === path.resolve(".") ? undefined : workspace,
      resolve: (...paths) => path.resolve(workspace, ...paths),
      textOf: (other) => (texts.has(other) ? texts.get(other) : void wanted.add(other)),
      supplied: (variable) => {
        if (answer && !values.has(keyOf(variable))) lacking.set(keyOf(variable), variable)
        return values.get(keyOf(variable))
      }
    }
    // The name of a file may hold variables, and variables may come from a file, so each pass finds out what is wanted.
    for (let pass = 0; ; pass++) {
      const ofPass = { ...context, spend: makeAllowance() }
      const servers = entries.map((raw) =>
        Entry.read({ ...raw, value: doubt ?? raw.value, excluded: raw.excluded || isOff(raw.name) }, ofPass)
      )
      if (wanted.size + lacking.size === 0 || pass === maxPasses) return servers
      // A file may yet give a variable.
      for (const [key, variable] of wanted.size === 0 ? lacking : [])
        values.set(key, answer && (yield* answer(variable)))
      for (const other of wanted) texts.set(other, yield* reader.text(other))
      wanted.clear()
      lacking.clear()
    }
  })

export const locations = (options: Places.Search): Effect.Effect<ReadonlyArray<string>, never, Path> =>
  Effect.map(Path, (path) => Places.all(path, machineOf(options), path.resolve(options.workspace ?? "."), options))
