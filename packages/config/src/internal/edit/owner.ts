/** By whose rules a file may be edited. */
import { isObject, type JsonObject } from "#base/json"
import { looksLikeServer } from "../document.js"
import { type Program, programOf } from "../programs.js"
import type { Format } from "../syntax.js"

/** Where programs keep their settings, as `.roo/mcp.json` and `.config/amp/settings.json` show. */
const settingsPath = /\/\.[^/.][^/]*\/([^/]+\/)?[^/]+$|\/(Application Support|AppData\/Roaming)\/|mcp_settings\.json$/

/** A file that is no known program's is the user's own, unless its path or a setting in it points to some other program. */
export const ownerOf = (file: string, root: JsonObject, format: Format): Program | undefined => {
  const known = programOf(file, root)
  const keys = Object.keys(root).filter((key) => !/^(\/\/|[_#]|\$comment)/.test(key))
  const hasOnly = (...tables: ReadonlyArray<string>) => keys.every((key) => tables.includes(key))
  // Visual Studio has VS Code's format under the name of Claude Code's file.
  const isEditors = keys.includes("servers") && hasOnly("servers", "inputs", "sandbox")
  if (known !== undefined) return known === "claude-code" && isEditors ? "vscode" : known
  if (isObject(root.context_servers)) return "zed"
  if (settingsPath.test(file.replaceAll("\\", "/"))) return undefined
  // These are never written, and only choose what is printed.
  if (format === "TOML") return keys.length === 0 || isObject(root.mcp_servers) ? "codex" : undefined
  if (format === "YAML" && isObject(root.extensions)) return "goose"
  if (format === "YAML" && Array.isArray(root.mcpServers)) return "continue"
  if (isEditors) return "vscode"
  return hasOnly("mcpServers", "servers", "inputs") || keys.every((key) => looksLikeServer(root[key]))
    ? "standard"
    : undefined
}
