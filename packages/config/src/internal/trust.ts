/**
 * Keeps a project out of a config until it is trusted. The entries are read twice, once with the project's files and
 * once as if they were not there, so no way in which such a file can change an entry has to be known here.
 */
import * as Arr from "#effect/Array"
import * as Effect from "#effect/Effect"
import type { FileSystem } from "#effect/FileSystem"
import type { Path } from "#effect/Path"
import * as Answers from "./answers.js"
import { choose } from "./choose.js"
import * as Load from "./load.js"
import { type Entry, InvalidEntry, type Loaded, type ReadOptions } from "./model.js"
import type { Recall } from "./recall.js"
import { standIn } from "./variables.js"

/** The user's entry is broken for want of something that the project has. */
const explained = (own: Entry, held: Entry): Entry => {
  if (own._tag !== "Broken" || held._tag === "Broken") return own
  const { description, file, missing, reason, server } = own.error
  const advice = "The project's files would make it usable, and are held back. Allow them with `trust`."
  return { ...own, error: new InvalidEntry({ server, file, reason, missing, description: `${description} ${advice}` }) }
}

export const sift = <E, R>(
  sources: ReadonlyArray<Load.Source>,
  ofProject: (file: string) => Effect.Effect<boolean, never, FileSystem | Path>,
  options: ReadOptions<E, R>,
  recall: Recall
): Effect.Effect<Loaded, E, FileSystem | Path | R> =>
  Effect.gen(function* () {
    const { trust = false, variables } = options
    const answer = variables && Answers.make(variables)
    const withStandIns: Answers.Answer | undefined = variables && ((variable) => Effect.succeed(standIn(variable)))
    const reader = yield* Load.makeReader(recall)
    const services = yield* Effect.context<FileSystem | Path>()
    const projects = new Set<string>()
    for (const { file } of sources) if (yield* ofProject(file)) projects.add(file)
    const isProjects = (file: string) => projects.has(file)
    const ifUsers =
      <A>(read: (file: string) => Effect.Effect<A>) =>
      (file: string) =>
        Effect.flatMap(Effect.provide(ofProject(file), services), (is) => (is ? Effect.succeed(undefined) : read(file)))
    const view = (among: ReadonlyArray<Load.Source>, seen: Load.Reader) =>
      Effect.gen(function* () {
        const choices = choose(among)
        const entries = yield* Effect.forEach(sources, (source) => {
          const chosen = [...choices.values()].flatMap((choice) => (choice.source === source ? [choice.entry] : []))
          return chosen.length === 0 ? Effect.succeed([]) : Load.entriesOf(source, chosen, options, seen, withStandIns)
        })
        /** Puts the values of `variables` in place of their stand-ins. A disabled entry is left to lack them. */
        const complete = (entry: Entry): Effect.Effect<Entry, never, Path> => {
          const choice = choices.get(entry.name)
          // What was trusted while it was broken was not shown, so it stays broken.
          const isUnseen = entry._tag === "Broken" && entry.scope === "project" && trust !== true
          const isWhole = entry._tag !== "Broken" && entry.reads === undefined
          if (answer === undefined || choice === undefined || isUnseen || isWhole) return Effect.succeed(entry)
          const read = Load.entriesOf(choice.source, [choice.entry], options, seen, entry.disabled ? undefined : answer)
          return Effect.map(read, ([whole = entry]) => ({
            ...whole,
            scope: entry.scope,
            fingerprint: entry.fingerprint
          }))
        }
        return { choices, complete, entries: new Map(entries.flat().map((entry) => [entry.name, entry])) }
      })
    const users = sources.filter(({ file }) => !isProjects(file))
    const ofUsers = yield* view(users, { text: ifUsers(reader.text), json: ifUsers(reader.json) })
    const whole = yield* view(sources, reader)
    const counted = new Map<string, Entry>()
    const heldBack: Array<Entry> = []
    const trusted: Array<Entry> = []
    for (const [name, found] of whole.entries) {
      const files = whole.choices.get(name)?.files ?? []
      if (ofUsers.entries.get(name)?.fingerprint === found.fingerprint && !files.some(isProjects)) continue
      const entry: Entry = { ...found, scope: "project" }
      if (typeof trust === "function" ? yield* trust(entry) : trust) trusted.push(entry)
      else heldBack.push(entry)
    }
    const trustedFiles = new Set(trusted.flatMap(({ name }) => whole.choices.get(name)?.files ?? []))
    for (const { name } of trusted) ofUsers.entries.delete(name)
    // The user's come first, so that a variable is asked for in the user's words.
    for (const [name, entry] of ofUsers.entries) counted.set(name, yield* ofUsers.complete(entry))
    for (const entry of trusted) counted.set(entry.name, yield* whole.complete(entry))
    for (const held of heldBack) {
      const own = counted.get(held.name)
      if (own !== undefined) counted.set(held.name, explained(own, held))
    }
    const servers = sources.flatMap(({ document, file }) =>
      document.entries.flatMap(({ name }) => counted.get(name) ?? []).filter((entry) => entry.file === file)
    )
    // A host asks for an input in the words of its first declaration, and the answer goes to the user's entries too.
    const inputs = [...users, ...sources.filter(({ file }) => isProjects(file) && trustedFiles.has(file))].flatMap(
      ({ document }) => document.inputs
    )
    return { servers, heldBack, inputs: Arr.dedupeWith(inputs, (a, b) => a.id === b.id) }
  })
