/**
 * What the user has said about projects' entries. Each entry has a file of its own, so commands that answer for
 * different entries need no lock. A file holds names and digests, and none of its entry's values.
 */
import { when } from "#base/files"
import { childOf, parseJson } from "#base/json"
import { FileSystem } from "#effect/FileSystem"
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import { createHash } from "node:crypto"
import { join } from "node:path"
import { writeText } from "../arguments/files.js"
import * as Failure from "../Failure.js"
import { stateFolder } from "../server/stateFolder.js"

const version = 1

/** Enough for an entry that differs between the branches of a project. */
const maxAnswers = 32

const Answers = Schema.Struct({
  /** The newest first. */
  answers: Schema.Array(Schema.Struct({ fingerprint: Schema.String, trusted: Schema.Boolean })),
  /** A digest of the entry as `add` wrote it, with its variables not filled in. */
  added: Schema.optional(Schema.String)
})

export type Answers = typeof Answers.Type

/** One of the user's own files can have an entry that each project changes in its own way. */
export interface Subject {
  readonly project: string
  readonly file: string
  readonly name: string
}

export const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex")

const fileOf = ({ file, name, project }: Subject) =>
  join(stateFolder, "trust", `${digestOf(JSON.stringify([project, file, name]))}.json`)

/** A damaged file trusts nothing. */
export const read = (subject: Subject): Effect.Effect<Answers, Failure.Failure, FileSystem> =>
  Effect.gen(function* () {
    const file = fileOf(subject)
    const text = yield* (yield* FileSystem).readFileString(file).pipe(
      when("NotFound", ""),
      Effect.mapError((error) => Failure.file(`read ${file}`, error))
    )
    const stored = parseJson(text)
    const found = childOf(stored, "version")
    if (typeof found === "number" && found > version) {
      return yield* Failure.file(`read ${file}`, { message: `it has version ${found}. Upgrade, or delete it` })
    }
    return found === version && Schema.is(Answers)(stored) ? stored : { answers: [] }
  })

export const update = (
  subject: Subject,
  change: (old: Answers) => Answers
): Effect.Effect<void, Failure.Failure, FileSystem> =>
  Effect.flatMap(read(subject), (old) => {
    const { added, answers } = change(old)
    const stored = { version, ...subject, answers: answers.slice(0, maxAnswers), added }
    return writeText(fileOf(subject), `${JSON.stringify(stored, undefined, 2)}\n`, true)
  })
