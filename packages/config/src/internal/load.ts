/** The part of reading a config that acts: finds the surroundings, reads files, and hands them to the pure readers. */
import * as Effect from "#effect/Effect"
import { FileSystem } from "#effect/FileSystem"
import * as Option from "#effect/Option"
import { Path } from "#effect/Path"
import * as Platform from "#base/platform"
import { contentOf } from "./content.js"
import * as Document from "./document.js"
import * as Entry from "./entry.js"
import { type DiscoverOptions, InvalidConfig, type McpConfig, type Options } from "./model.js"
import * as Places from "./places.js"
import * as Switches from "./switches.js"
import * as Syntax from "./syntax.js"
import * as Untrusted from "./untrusted.js"

export const machineOf = (options: Options): Places.Machine => {
  const platform = Platform.current()
  return { env: options.env ?? platform.env, windows: platform.windows }
}

const documentOf = (
  content: string | Uint8Array,
  file: string,
  workspace: string | undefined,
  { dialect }: Options
): Effect.Effect<Document.Document, InvalidConfig> =>
  Effect.flatMap(Syntax.parse(file, Syntax.decode(content)), (root) => {
    const document = Document.read(root, file, { workspace, dialect })
    if (document !== undefined) return Effect.succeed(document)
    const description = 'no MCP servers are listed here. Put them under "mcpServers".'
    return Effect.fail(new InvalidConfig({ file, reason: "NoServers", description }))
  })

/** What entries may refer to with no file system. An untrusted file has nothing of this machine. */
const contextOf = ({ inputs: declared }: Document.Document, file: string, options: Options): Entry.Context => {
  const { inputs = {}, untrusted, workspace } = options
  const bare = { ...Untrusted.surroundings, file, inputs, declared }
  if (untrusted) return bare
  const machine = machineOf(options)
  const resolve = (...paths: ReadonlyArray<string>) => paths.at(-1) ?? ""
  return { ...bare, ...machine, untrusted, home: Places.homeOf(machine), workspace, cwd: workspace, resolve }
}

export const parse = (
  content: string | Uint8Array,
  file: string,
  options: Options
): Effect.Effect<McpConfig, InvalidConfig> =>
  Effect.map(documentOf(content, file, options.workspace, options), (document) => {
    const context = contextOf(document, file, options)
    return { servers: document.entries.map((entry) => Entry.read(entry, context)), inputs: document.inputs }
  })

/** A file that has been parsed, and whose entries are still as it has them. */
export interface Source {
  readonly file: string
  readonly workspace: string
  readonly document: Document.Document
}

export const open = (given: string, options: Options): Effect.Effect<Source, InvalidConfig, FileSystem | Path> =>
  Effect.gen(function* () {
    const [fs, path] = [yield* FileSystem, yield* Path]
    const machine = machineOf(options)
    const file = path.resolve(given.replace(/^~(?=[/\\])/, (tilde) => Places.homeOf(machine) ?? tilde))
    const workspace = path.resolve(options.workspace ?? Places.projectOf(path, machine, file) ?? ".")
    return { file, workspace, document: yield* documentOf(yield* contentOf(fs, file), file, workspace, options) }
  })

/** An entry stops at the first file that it lacks, so this is also how many files one entry may name. */
const maxPasses = 32

export const entriesOf = (
  { document, file, workspace }: Source,
  entries: ReadonlyArray<Document.RawEntry>,
  options: Options
): Effect.Effect<McpConfig["servers"], never, FileSystem | Path> =>
  Effect.gen(function* () {
    const bare = contextOf(document, file, options)
    if (options.untrusted) return entries.map((entry) => Entry.read(entry, bare))
    const [fs, path] = [yield* FileSystem, yield* Path]
    const textOf = (other: string) => Effect.map(contentOf(fs, other), Syntax.decode)
    const json = (other: string) =>
      other === file
        ? Effect.succeed(document.root)
        : Effect.flatMap(textOf(other), (text) => Syntax.parse(other, text)).pipe(Effect.catch(() => Effect.void))
    const isOff = yield* Switches.read({ path, machine: machineOf(options), file, workspace, json }, document.root)
    const texts = new Map<string, string | undefined>()
    const wanted = new Set<string>()
    const context: Entry.Context = {
      ...bare,
      folder: path.dirname(file),
      workspace,
      cwd: workspace === path.resolve(".") ? undefined : workspace,
      resolve: (...paths) => path.resolve(workspace, ...paths),
      textOf: (other) => (texts.has(other) ? texts.get(other) : void wanted.add(other))
    }
    // The name of a file may hold variables, and variables may come from a file, so each pass finds out what is wanted.
    for (let pass = 0; ; pass++) {
      const servers = entries.map((raw) => Entry.read({ ...raw, excluded: raw.excluded || isOff(raw.name) }, context))
      if (wanted.size === 0 || pass === maxPasses) return servers
      for (const other of wanted) texts.set(other, Option.getOrUndefined(yield* Effect.option(textOf(other))))
      wanted.clear()
    }
  })

export const locations = (options: DiscoverOptions): Effect.Effect<ReadonlyArray<string>, never, Path> =>
  Effect.map(Path, (path) => Places.all(path, machineOf(options), path.resolve(options.workspace ?? "."), options))
