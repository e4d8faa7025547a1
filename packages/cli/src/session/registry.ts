/**
 * Which sessions there are. Each has a folder of its name, with one record in it, which holds no secret.
 *
 * No lock is needed. A name is claimed by renaming a folder onto it, which fails while a record is there. A record has
 * a file name of its own, so clearing a dead session can never remove the one that has just replaced it.
 */
import * as Effect from "#effect/Effect"
import * as Option from "#effect/Option"
import * as Schema from "#effect/Schema"
import type { Scope } from "#effect/Scope"
import { randomUUID } from "node:crypto"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import * as Failure from "../Failure.js"
import { stateFolder } from "../server/stateFolder.js"
import * as Processes from "./processes.js"

const root = join(stateFolder, "sessions")
const isWindows = process.platform === "win32"

const Identity = Schema.Struct({
  pid: Schema.Int.check(Schema.isGreaterThan(1)),
  birth: Schema.optional(Schema.String)
})

const Fields = Schema.Struct({
  address: Schema.String,
  /** The server's label, with secrets masked. */
  server: Schema.String,
  process: Identity,
  /** A local server's process. */
  child: Schema.optional(Identity)
})

type Fields = typeof Fields.Type

export interface Entry extends Fields {
  readonly name: string
  readonly file: string
}

export const isName = (name: string): boolean => /^\w[\w.-]{0,63}$/.test(name)

/** Gives nothing where it fails in one of the expected ways. */
const attempt = <A>(act: () => A, ...expected: Array<string>): Effect.Effect<A | undefined, Failure.Failure> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(act())
    } catch (cause) {
      // This is all that `node:fs` throws.
      const error = cause as NodeJS.ErrnoException
      return expected.includes(error.code ?? "")
        ? Effect.succeed(undefined)
        : Effect.fail(Failure.file(`use ${error.path ?? root}`, error))
    }
  })

const removeEmpty = (folder: string) => attempt(() => fs.rmdirSync(folder), "ENOENT", "ENOTEMPTY", "EEXIST")

const removeFile = (file: string) =>
  Effect.andThen(
    attempt(() => fs.unlinkSync(file), "ENOENT"),
    removeEmpty(dirname(file))
  )

export const names: Effect.Effect<ReadonlyArray<string>, Failure.Failure> = Effect.map(
  attempt(() => fs.readdirSync(root), "ENOENT"),
  (found = []) => found.filter(isName).toSorted()
)

/** A record is put in place whole, so one that cannot be read was damaged by a crash of the machine, and is dropped. */
export const find = (name: string): Effect.Effect<Entry | undefined, Failure.Failure> =>
  Effect.gen(function* () {
    const files = isName(name) ? yield* attempt(() => fs.readdirSync(join(root, name)), "ENOENT", "ENOTDIR") : []
    for (const file of (files ?? []).map((one) => join(root, name, one))) {
      const text = yield* attempt(() => fs.readFileSync(file, "utf8"), "ENOENT")
      const fields = Schema.decodeUnknownOption(Schema.fromJsonString(Fields))(text)
      if (Option.isSome(fields)) return { ...fields.value, name, file }
      yield* removeFile(file)
    }
    return undefined
  })

/** After a restart of the machine, another user could make a folder of the same name in `/tmp`. */
export const hasOwnSocket = ({ address }: Fields): Effect.Effect<boolean, Failure.Failure> =>
  isWindows
    ? Effect.succeed(true)
    : Effect.map(
        attempt(() => fs.lstatSync(dirname(address)), "ENOENT"),
        (folder) => folder !== undefined && folder.isDirectory() && folder.uid === process.getuid?.()
      )

/** Removes what a dead session has left: its server, if that is still running, its socket and its record. */
export const clear = (entry: Entry): Effect.Effect<void, Failure.Failure> =>
  Effect.gen(function* () {
    if (entry.child !== undefined) Processes.killGroup(entry.child)
    if (!isWindows && (yield* hasOwnSocket(entry))) yield* removeFile(entry.address)
    yield* removeFile(entry.file)
  })

/** A socket's path has room for about 100 bytes, which rules out the home folder, and a long `TMPDIR`. */
export const makeAddress: Effect.Effect<string, Failure.Failure, Scope> = Effect.suspend(() => {
  if (isWindows) return Effect.succeed(`\\\\.\\pipe\\effect-mcp-client-${randomUUID()}`)
  const parent = tmpdir().startsWith("/") && Buffer.byteLength(tmpdir()) <= 64 ? tmpdir() : "/tmp"
  return Effect.acquireRelease(
    // Only its owner can enter a folder that is made in this way.
    Effect.map(
      attempt(() => fs.mkdtempSync(join(parent, "effect-mcp-client-"))),
      (folder) => `${folder}/socket`
    ),
    (address) => Effect.ignore(removeFile(address))
  )
})

export interface Claim {
  readonly recordChild: (child: Processes.Identity) => Effect.Effect<void, Failure.Failure>
}

/** Holds the name until the scope closes. It gives nothing if the name is taken. */
export const claim = (name: string, fields: Fields): Effect.Effect<Claim | undefined, Failure.Failure, Scope> =>
  Effect.gen(function* () {
    const id = randomUUID()
    const [folder, draft] = [join(root, name), join(root, `.${id}`)]
    const [file, drafted] = [join(folder, `${id}.json`), join(draft, `${id}.json`)]
    const publish = (record: Fields, move: () => void, ...expected: Array<string>) =>
      attempt(
        () => {
          fs.mkdirSync(draft, { recursive: true, mode: 0o700 })
          fs.writeFileSync(drafted, JSON.stringify(record), { mode: 0o600 })
          move()
          return true
        },
        ...expected
      ).pipe(Effect.ensuring(Effect.ignore(removeFile(drafted))))

    yield* Effect.addFinalizer(() => Effect.ignore(removeFile(file)))
    // Windows does not rename onto an empty folder, and has its own code for one that is not.
    yield* removeEmpty(folder)
    const isOurs = yield* publish(fields, () => fs.renameSync(draft, folder), "ENOTEMPTY", "EEXIST", "EPERM")
    const recordChild: Claim["recordChild"] = (child) =>
      Effect.asVoid(publish({ ...fields, child }, () => fs.renameSync(drafted, file)))
    return isOurs ? { recordChild } : undefined
  })
