/** Adds a server to a config file or removes one, as the file's own program would. */
import * as Effect from "#effect/Effect"
import { FileSystem } from "#effect/FileSystem"
import * as Redacted from "#effect/Redacted"
import * as Result from "#effect/Result"
import { areUint8ArraysEqual, concatUint8Arrays } from "uint8array-extras"
import { folderOf } from "#base/files"
import { asObject, childOf, isObject, type JsonObject, valueAt } from "#base/json"
import * as Document from "../document.js"
import { type KeyPath, nest } from "../document.js"
import * as Load from "../load.js"
import { Problem } from "../model.js"
import { dialectOf } from "../programs.js"
import * as Syntax from "../syntax.js"
import { type Details, EditRefused } from "./EditRefused.js"
import { entryOf, type Server } from "./entry.js"
import { type Host, hostOf } from "./hosts.js"
import { ownerOf } from "./owner.js"
import * as Splice from "./splice.js"
import type * as Api from "./types.js"
import { update } from "./update.js"

export interface AddOptions extends Api.AddOptions {
  /** A new file is then readable by its owner alone. */
  readonly secret?: boolean | undefined
}

export interface Added {
  /** As it was written. */
  readonly entry: JsonObject
  readonly isReplaced: boolean
}

type Edited<A> = Effect.Effect<A, Api.EditError, FileSystem>

const encode = (text: string) => new TextEncoder().encode(text)

/** The byte-order marks that come before a text in its bytes, if those are its UTF-8 and nothing was lost in decoding. */
const marksOf = (bytes: Uint8Array, text: string): Uint8Array | undefined => {
  let end = 0
  while (areUint8ArraysEqual(bytes.subarray(end, end + 3), encode("\ufeff"))) end += 3
  return areUint8ArraysEqual(bytes.subarray(end), encode(text)) ? bytes.subarray(0, end) : undefined
}

const open = (file: string, bytes: Uint8Array, options: Api.EditOptions) =>
  Effect.gen(function* () {
    const refuse = (reason: EditRefused["reason"], description: string, more?: Details) =>
      new EditRefused({ file, reason, description, ...more })
    const decoded = yield* Syntax.decode(file, bytes)
    const format = Syntax.formatOf(file, decoded)
    const root = (yield* Syntax.parse(file, decoded)) ?? {}
    if (!isObject(root)) return yield* refuse("Unsupported", "It is no config file: it does not hold an object.")
    const program = options.program ?? ownerOf(file, root, format)
    if (program === undefined) {
      const advice = "Edit it by hand, or name the program whose rules it follows with `program`."
      return yield* refuse("UnknownProgram", `It seems to belong to a program whose rules are not known. ${advice}`)
    }
    const entries = Document.read(root, file, { workspace: options.workspace, dialect: undefined })?.entries ?? []
    /** Changes the text at a table, or else says why that would harm the rest. */
    const edit = (
      path: KeyPath,
      change: (text: string) => string,
      byHand: (why: string) => Effect.Effect<never, EditRefused>
    ) =>
      Effect.gen(function* () {
        if (format !== "JSON") return yield* byHand(`It is ${format}.`)
        const marks = marksOf(bytes, decoded)
        if (marks === undefined) return yield* byHand("It is not UTF-8.")
        if (!path.every((_, at) => isObject(valueAt(root, path.slice(0, at + 1)) ?? {}))) {
          return yield* byHand(`"${path.join(".")}" is not an object.`)
        }
        const edited = change(decoded)
        // It must still be within the limits.
        yield* Effect.catchIf(
          Load.documentOf(edited, file, options.workspace, {}),
          ({ reason }) => reason === "NoServers",
          () => Effect.void
        )
        return concatUint8Arrays([marks, encode(edited)])
      })
    return { format, root, program, entries, refuse, edit }
  })

const isAt = (a: KeyPath, b: KeyPath): boolean => a.length === b.length && a.every((key, at) => key === b[at])

/** Beside the other servers that the program loads, or else in the innermost of its tables that the file has. */
const tableFor = ({ tables }: Host, root: JsonObject, entries: ReadonlyArray<Document.RawEntry>): KeyPath =>
  tables.find((path) => entries.some((entry) => isAt(entry.path, path))) ??
  tables.findLast((path) => path.length > 0 && isObject(valueAt(root, path))) ??
  tables[0]

const printers = {
  JSON: async (value: unknown) => JSON.stringify(value, undefined, 2),
  TOML: async (value: unknown) => (await import("smol-toml")).stringify(value),
  YAML: async (value: unknown) => (await import("js-yaml")).dump(value)
}

const added = (file: string, bytes: Uint8Array, name: string, server: Server, options: AddOptions) =>
  Effect.gen(function* () {
    const { edit, entries, format, program, refuse, root } = yield* open(file, bytes, options)
    const host = hostOf(program, file)
    const old = entries.find((entry) => entry.name === name)
    if (old && !options.replace) {
      return yield* refuse("NameTaken", `It already has a server "${name}". To overwrite that, set \`replace\`.`)
    }
    const isLoaded = old !== undefined && (old.isLocal || host.tables.some((path) => isAt(path, old.path)))
    const path = isLoaded ? old.path : tableFor(host, root, entries)
    const table = valueAt(root, path)
    if (!old && childOf(asObject(table), name) !== undefined) {
      return yield* refuse("NameTaken", `It uses "${name}" for something else. Choose another name.`)
    }
    const spelled = Result.try(() => entryOf(program, host, name, server))
    if (Result.isFailure(spelled)) {
      if (!(spelled.failure instanceof Problem)) return yield* Effect.die(spelled.failure)
      return yield* refuse("Unsupported", spelled.failure.message, { variable: spelled.failure.missing })
    }
    const entry = spelled.success
    // A variable that is not set yet is no fault of the entry's.
    const alone = JSON.stringify({ mcpServers: { [name]: entry } })
    const [read] = (yield* Load.parse(alone, "config", { dialect: dialectOf(program) })).servers
    if (read?._tag === "Broken" && read.error.reason === "Malformed") {
      return yield* refuse("Unsupported", `The server cannot be used: ${read.error.description}`)
    }
    const byHand = (why: string) =>
      Effect.gen(function* () {
        const servers = Array.isArray(table) || program === "continue" ? [{ name, ...entry }] : { [name]: entry }
        const snippet = Redacted.make(yield* Effect.promise(() => printers[format](nest(path, servers))))
        return yield* refuse("ByHand", `${why} Paste the entry into it${old ? ", over the old one" : ""}.`, { snippet })
      })
    const change = (text: string) =>
      Splice.set(old && !isLoaded ? Splice.remove(text, [...old.path, name]) : text, [...path, name], entry)
    return { bytes: yield* edit(path, change, byHand), entry, isReplaced: old !== undefined }
  })

/** `file` is absolute, and is made if it is missing. */
export const add = (file: string, name: string, server: Server, options: AddOptions = {}): Edited<Added> =>
  Effect.gen(function* () {
    const hasManifest = Effect.isSuccess((yield* FileSystem).stat(`${folderOf(file)}plugin.json`))
    if (/[/\\]mcp\.json$/.test(file) && options.program === undefined && (yield* hasManifest)) {
      const description = "It belongs to an Agent Plugin, whose entries have rules of their own. Edit it by hand."
      return yield* new EditRefused({ file, reason: "UnknownProgram", description })
    }
    const { entry, isReplaced } = yield* update(
      file,
      (bytes) => added(file, bytes, name, server, options),
      options.secret
    )
    return { entry, isReplaced }
  })

const removed = (file: string, bytes: Uint8Array, name: string, options: Api.EditOptions) =>
  Effect.gen(function* () {
    const { edit, entries, refuse, root } = yield* open(file, bytes, options)
    const old = entries.find((entry) => entry.name === name)
    if (old === undefined) {
      return yield* refuse("NoSuchServer", `It has no server "${name}".`, { names: entries.map((one) => one.name) })
    }
    const path = [...old.path, name]
    const byHand = (why: string) => Effect.fail(refuse("ByHand", `${why} Delete ${path.join(".")} in an editor.`))
    // An entry that this one hides in another table would take its place. That of a project only uncovers the user's.
    const hidden = old.isLocal
      ? []
      : ["mcpServers", "servers"].filter((table) => Document.looksLikeServer(valueAt(root, [table, name])))
    const change = (text: string) => [path, ...hidden.map((table) => [table, name])].reduce(Splice.remove, text)
    return { bytes: yield* edit(old.path, change, byHand) }
  })

/** `file` is absolute. */
export const remove = (file: string, name: string, options: Api.EditOptions = {}): Edited<void> =>
  Effect.asVoid(update(file, (bytes) => removed(file, bytes, name, options)))
