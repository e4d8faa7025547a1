/** The part of reading a config that acts: finds the surroundings, reads files, and hands them to the pure readers. */
import * as Effect from "#effect/Effect"
import { FileSystem } from "#effect/FileSystem"
import * as Option from "#effect/Option"
import { Path } from "#effect/Path"
import type { PlatformError } from "#effect/PlatformError"
import { reasonOf } from "#major/platformError"
import * as Platform from "#base/platform"
import * as Document from "./document.js"
import * as Entry from "./entry.js"
import { InvalidConfig, type McpConfig, type Options } from "./model.js"
import * as Places from "./places.js"
import * as Syntax from "./syntax.js"

const machineOf = (options: Options): Places.Machine => {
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

const configOf = (
  document: Document.Document,
  options: Options,
  place: Pick<Entry.Context, "file" | "workspace" | "cwd" | "resolve" | "envFile">
): McpConfig => {
  const machine = machineOf(options)
  const inputs = options.inputs ?? {}
  const context = { ...machine, ...place, home: Places.homeOf(machine), inputs, declared: document.inputs }
  return { servers: document.entries.map((entry) => Entry.read(entry, context)), inputs: document.inputs }
}

export const parse = (
  content: string | Uint8Array,
  file: string,
  options: Options
): Effect.Effect<McpConfig, InvalidConfig> => {
  const { workspace } = options
  const place = { file, workspace, cwd: workspace, resolve: (path: string) => path, envFile: () => undefined }
  return Effect.map(documentOf(content, file, workspace, options), (document) => configOf(document, options, place))
}

const unreadable = (file: string, error: PlatformError): InvalidConfig => {
  if (reasonOf(error) === "NotFound") {
    return new InvalidConfig({ file, reason: "NotFound", description: "there is no such file." })
  }
  const denied = reasonOf(error) === "PermissionDenied"
  const description = denied ? "permission to read it was denied." : "it cannot be read. Is it a folder?"
  return new InvalidConfig({ file, reason: "Unreadable", description })
}

const maxMebibytes = 64

/** A project's file can name any path, or be a link to one. A device counts as empty: `/dev/null` is, and others never end. */
const contentOf = (fs: FileSystem, file: string): Effect.Effect<Uint8Array, InvalidConfig> =>
  Effect.gen(function* () {
    // If this fails, reading says why.
    const info = Option.getOrUndefined(yield* Effect.option(fs.stat(file)))
    if (info?.type === "CharacterDevice" || info?.type === "BlockDevice") return new Uint8Array()
    if (info !== undefined && info.size > maxMebibytes * 2 ** 20) {
      const description = `it is over ${maxMebibytes} MiB. Put the servers in a file of their own.`
      return yield* new InvalidConfig({ file, reason: "Unreadable", description })
    }
    return yield* Effect.mapError(fs.readFile(file), (error) => unreadable(file, error))
  })

export const read = (given: string, options: Options): Effect.Effect<McpConfig, InvalidConfig, FileSystem | Path> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const path = yield* Path
    const machine = machineOf(options)
    const file = path.resolve(given.replace(/^~(?=[/\\])/, (tilde) => Places.homeOf(machine) ?? tilde))
    const workspace = path.resolve(options.workspace ?? Places.projectOf(path, machine, file) ?? ".")
    const document = yield* documentOf(yield* contentOf(fs, file), file, workspace, options)
    const envFiles = new Map<string, ReadonlyArray<readonly [string, string]> | undefined>()
    const build = () =>
      configOf(document, options, {
        file,
        workspace,
        cwd: workspace === path.resolve(".") ? undefined : workspace,
        resolve: (relative) => path.resolve(workspace, relative),
        envFile: (envFile) => envFiles.set(envFile, envFiles.get(envFile)).get(envFile)
      })
    // The name of an env file may hold variables, so a first pass finds out which are wanted.
    const first = build()
    for (const envFile of envFiles.keys()) {
      const content = yield* Effect.option(contentOf(fs, envFile))
      if (Option.isSome(content)) envFiles.set(envFile, Syntax.parseEnvFile(Syntax.decode(content.value)))
    }
    return envFiles.size === 0 ? first : build()
  })

export const locations = (options: Options): Effect.Effect<ReadonlyArray<string>, never, Path> =>
  Effect.map(Path, (path) => Places.all(path, machineOf(options), path.resolve(options.workspace ?? ".")))
