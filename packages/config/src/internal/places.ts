/** Where programs keep their config files. */
import type { Path } from "#effect/Path"
import type { Values } from "./model.js"
import { lookUp, reveal } from "./variables.js"

const inProject = [
  ".mcp.json",
  "mcp.json",
  ".vscode/mcp.json",
  ".vscode/settings.json",
  ".cursor/mcp.json",
  ".gemini/settings.json",
  ".codex/config.toml",
  ".zed/settings.json",
  "opencode.json",
  "opencode.jsonc"
]

export interface Machine {
  readonly env: Values
  readonly windows: boolean
}

const variable = ({ env, windows }: Machine, name: string): string | undefined =>
  reveal(lookUp(env, name, windows) ?? "") || undefined

export const homeOf = (machine: Machine): string | undefined =>
  (machine.windows ? variable(machine, "USERPROFILE") : undefined) ?? variable(machine, "HOME")

const ofUser = (path: Path, machine: Machine): ReadonlyArray<string> => {
  const home = homeOf(machine)
  if (home === undefined) return []
  const config = variable(machine, "XDG_CONFIG_HOME") ?? path.join(home, ".config")
  const applications = machine.windows
    ? [variable(machine, "APPDATA") ?? path.join(home, "AppData/Roaming")]
    : [path.join(home, "Library/Application Support"), config]
  return [
    path.join(home, ".claude.json"),
    ...applications.map((folder) => path.join(folder, "Claude/claude_desktop_config.json")),
    path.join(home, ".cursor/mcp.json"),
    ...applications.flatMap((folder) =>
      ["mcp.json", "settings.json"].map((file) => path.join(folder, "Code/User", file))
    ),
    path.join(home, ".codeium/windsurf/mcp_config.json"),
    path.join(home, ".gemini/settings.json"),
    path.join(variable(machine, "CODEX_HOME") ?? path.join(home, ".codex"), "config.toml"),
    ...["opencode.json", "opencode.jsonc"].map((file) => path.join(config, "opencode", file)),
    ...(machine.windows ? applications : [config]).map((folder) => path.join(folder, "zed/settings.json"))
  ]
}

/** The project's files, then the user's. */
export const all = (path: Path, machine: Machine, workspace: string): ReadonlyArray<string> => [
  ...new Set([...inProject.map((file) => path.join(workspace, file)), ...ofUser(path, machine)])
]

/** The project that a file belongs to, where its name and folder say so. A plain `mcp.json` can be anywhere. */
export const projectOf = (path: Path, machine: Machine, file: string): string | undefined => {
  if (ofUser(path, machine).includes(file)) return undefined
  const ending = inProject.find((name) => name !== "mcp.json" && file.endsWith(path.sep + path.normalize(name)))
  return ending === undefined ? undefined : path.resolve(file.slice(0, -ending.length))
}
