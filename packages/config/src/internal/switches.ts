/** The other files in which Claude Code and Gemini CLI switch off the servers of this one. */
import * as Effect from "#effect/Effect"
import type { Path } from "#effect/Path"
import { childOf, type JsonObject } from "#base/json"
import { matches } from "#base/wildcard"
import { listAt, loosely, offIn, projectOf, textAt } from "./document.js"
import { claudeFiles, geminiFolder, isExtension, type Machine } from "./places.js"

export type IsOff = (server: string) => boolean

export interface Place {
  readonly path: Path
  readonly machine: Machine
  readonly file: string
  readonly workspace: string
  /** What a JSON file holds, or nothing if it cannot be read. */
  readonly json: (file: string) => Effect.Effect<unknown>
}

const ofClaude = ({ json, machine, path, workspace }: Place): Effect.Effect<IsOff> =>
  Effect.gen(function* () {
    const user = claudeFiles(path, machine)
    const project = user && projectOf(yield* json(user.state), workspace)
    const ofProject = ["settings.json", "settings.local.json"].map((name) => path.join(workspace, ".claude", name))
    const settings = yield* Effect.forEach([...ofProject, ...(user ? [user.settings] : [])], json)
    const names = new Set([
      ...(listAt(project, "disabledMcpServers") ?? []),
      ...[project, ...settings].flatMap((one) => listAt(one, "disabledMcpjsonServers") ?? [])
    ])
    return (server) => names.has(server)
  })

/** Each rule is a folder, with `*` for those below it and `!` for off. The last that matches decides. */
const isOffByRules = (rules: ReadonlyArray<unknown>, workspace: string): boolean => {
  const folder = `/${workspace.replaceAll("\\", "/")}/`.replace(/^\/+|\/+$/g, "/")
  const rule = rules.findLast((one) => typeof one === "string" && matches(one.replace(/^!/, ""), "*", folder))
  return String(rule).startsWith("!")
}

const ofGemini = ({ file, json, machine, path, workspace }: Place, root: JsonObject): Effect.Effect<IsOff> =>
  Effect.gen(function* () {
    const folder = geminiFolder(path, machine)
    const ofUser = (name: string) => (folder === undefined ? Effect.void : json(path.join(folder, name)))
    if (isExtension(file)) {
      const extension = childOf(yield* ofUser("extensions/extension-enablement.json"), textAt(root, "name") ?? "")
      if (isOffByRules(listAt(extension, "overrides") ?? [], workspace)) return () => true
    }
    const lists = [yield* json(path.join(workspace, ".gemini/settings.json")), yield* ofUser("settings.json")].map(
      offIn
    )
    const states = yield* ofUser("mcp-server-enablement.json")
    return (server: string) =>
      lists.some((isOff) => isOff(server)) || childOf(childOf(states, loosely(server)), "enabled") === false
  })

/** Only a file that has its program's own name is subject to that program's other files. */
export const read = (place: Place, root: JsonObject): Effect.Effect<IsOff> => {
  const { file, path } = place
  if (path.basename(file) === ".mcp.json") return ofClaude(place)
  const isGemini = isExtension(file) || file.endsWith(path.normalize("/.gemini/settings.json"))
  return isGemini ? ofGemini(place, root) : Effect.succeed(() => false)
}
