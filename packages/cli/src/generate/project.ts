/** Which major of Effect the user's project has. */
import { childOf } from "#base/json"
import { FileSystem } from "#effect/FileSystem"
import * as Effect from "#effect/Effect"
import { dirname, join, resolve } from "node:path"
import type { Major } from "./syntax.js"

const sections = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"]

/** The first JSON file at this path, from a folder upwards. One that cannot be read counts as absent. */
const nearest = (folder: string, path: string): Effect.Effect<unknown, never, FileSystem> =>
  Effect.flatMap(FileSystem, (fs) => fs.readFileString(join(folder, path))).pipe(
    Effect.flatMap((text) => Effect.try((): unknown => JSON.parse(text.trim()))),
    Effect.catch(() => (dirname(folder) === folder ? Effect.void : nearest(dirname(folder), path)))
  )

/** The major that a version or a range starts with. A tag, a URL or `*` has none. */
const majorIn = (range: unknown): Major | undefined => {
  const [, digits] = /^(?:npm:effect@)?[\s^~>=v]*(\d+)/.exec(typeof range === "string" ? range : "") ?? []
  return digits === undefined ? undefined : Number(digits) < 4 ? 3 : 4
}

const majorAt = (folder: string) =>
  Effect.gen(function* () {
    const installed = childOf(yield* nearest(folder, "node_modules/effect/package.json"), "version")
    const manifest = yield* nearest(folder, "package.json")
    const declared = sections.map((section) => childOf(childOf(manifest, section), "effect"))
    return [installed, ...declared].map(majorIn).find((major) => major !== undefined)
  })

/** Looks from the module's folder, which need not exist yet, and then from the working directory. The default is 3. */
export const projectMajor = (file: string | undefined): Effect.Effect<Major, never, FileSystem> =>
  Effect.gen(function* () {
    const beside = file === undefined ? undefined : yield* majorAt(dirname(resolve(file)))
    return beside ?? (yield* majorAt(resolve())) ?? 3
  })
