/** Decides whether a project's entry counts: by an earlier answer, or by asking the person at the terminal. */
import { canonicalJson } from "#base/json"
import { nest } from "#config/document"
import * as Load from "#config/load"
import { projectOf } from "#config/places"
import { detailsOf } from "#node/terminal/entry"
import { confirm } from "#node/terminal/keyboard"
import type { FileSystem } from "#effect/FileSystem"
import { Path } from "#effect/Path"
import * as McpConfig from "effect-mcp-client/McpConfig"
import * as Effect from "#effect/Effect"
import type { Failure } from "../Failure.js"
import * as Layout from "#base/layout"
import * as Terminal from "../terminal/terminal.js"
import * as Answers from "./answers.js"

type Stored<A> = Effect.Effect<A, Failure, FileSystem | Path>

/** `changed` is an entry that was trusted as it used to be. */
export type Standing = "trusted" | "refused" | "changed" | "new"

const subjectOf = ({ file, name }: McpConfig.Entry): Answers.Subject => ({ project: process.cwd(), file, name })

const digestOf = (written: unknown): string => Answers.digestOf(canonicalJson(written) ?? "")

/**
 * Whether the file still has the entry that `add` wrote, and that text alone makes it what it is. A fingerprint would
 * not do, since the entry's variables are often set only after it has been added.
 */
const isAsAdded = (entry: McpConfig.Entry, added: string, options: McpConfig.Options) =>
  Effect.gen(function* () {
    const { file, name } = entry
    const raw = (yield* Load.open(file, options)).document.entries.find((one) => one.name === name)
    if (raw === undefined || digestOf(raw.value) !== added) return false
    const text = JSON.stringify(nest(raw.path, { [name]: raw.value }))
    const { servers } = yield* McpConfig.parse(text, {
      ...options,
      file,
      dialect: raw.dialect,
      env: process.env,
      workspace: process.cwd()
    })
    return servers[0]?.fingerprint === entry.fingerprint
  }).pipe(Effect.orElseSucceed(() => false))

export const standingOf = (entry: McpConfig.Entry, options: McpConfig.Options): Stored<Standing> =>
  Effect.gen(function* () {
    const { added, answers } = yield* Answers.read(subjectOf(entry))
    const answer = answers.find(({ fingerprint }) => fingerprint === entry.fingerprint)
    if (answer !== undefined) return answer.trusted ? "trusted" : "refused"
    if (added !== undefined && (yield* isAsAdded(entry, added, options))) return "trusted"
    return added !== undefined || answers.some(({ trusted }) => trusted) ? "changed" : "new"
  })

export const remember = (entry: McpConfig.Entry, trusted: boolean): Stored<void> =>
  Answers.update(subjectOf(entry), (old) => {
    const { fingerprint } = entry
    const others = old.answers.filter((answer) => answer.fingerprint !== fingerprint)
    return { ...old, answers: [{ fingerprint, trusted }, ...others] }
  })

/** Also for every earlier form of the entry. */
export const revoke = (entry: McpConfig.Entry): Stored<void> =>
  Answers.update(subjectOf(entry), () => ({ answers: [{ fingerprint: entry.fingerprint, trusted: false }] }))

export const rememberAdded = (file: string, name: string, written: unknown): Stored<void> =>
  Effect.flatMap(Path, (path) => {
    const project = projectOf(path, Load.machineOf({}), file) ?? path.dirname(file)
    return Answers.update({ project, file, name }, () => ({ answers: [], added: digestOf(written) }))
  })

/** Ctrl-D is a no that is not remembered. */
export const ask = (entry: McpConfig.StdioEntry | McpConfig.RemoteEntry, standing: Standing): Stored<boolean> =>
  Terminal.dialogue((read) =>
    Effect.gen(function* () {
      const what = standing === "changed" ? "has changed since you trusted it" : "comes from this project's files"
      yield* Terminal.note(`The server ${Layout.oneLine(entry.name)} ${what}.\n${detailsOf(entry)}`)
      const isYes = yield* confirm(read, "Trust it?")
      if (isYes !== undefined) yield* remember(entry, isYes)
      return isYes === true
    })
  )
