/** Where each program keeps its servers in a file, and which program wrote this one. */
import { childOf, isObject, type JsonObject } from "#base/json"
import type { Dialect, Input } from "./model.js"

/** An entry as the file has it. */
export interface RawEntry {
  readonly name: string
  readonly value: unknown
  readonly dialect: Dialect
  /** A list elsewhere in the file turns it off. */
  readonly excluded: boolean
}

export interface Document {
  readonly entries: ReadonlyArray<RawEntry>
  readonly inputs: ReadonlyArray<Input>
}

type Table = ReadonlyArray<readonly [name: string, value: unknown]>

const listAt = (value: unknown, key: string): ReadonlyArray<unknown> | undefined => {
  const list = childOf(value, key)
  return Array.isArray(list) ? list : undefined
}

const textAt = (value: unknown, key: string): string | undefined => {
  const text = childOf(value, key)
  return typeof text === "string" ? text : undefined
}

const loosely = (word: string): string => word.trim().toLowerCase()

const namesIn = (list: ReadonlyArray<unknown>): ReadonlySet<string> =>
  new Set(list.filter((item) => typeof item === "string").map(loosely))

/** Servers by name, or a list of servers that each carry a `name`. */
const tableOf = (value: unknown): Table | undefined => {
  if (Array.isArray(value)) return value.map((item, index) => [textAt(item, "name") ?? `server-${index + 1}`, item])
  if (!isObject(value)) return undefined
  // Strict JSON has no comments, so people write them as keys.
  return Object.entries(value).filter(([name, item]) => isObject(item) || !/^(\/\/|[_$#])/.test(name))
}

const looksLikeServer = (value: unknown): boolean =>
  ["command", "url", "serverUrl", "httpUrl", "type", "enabled"].some((key) => {
    const field = childOf(value, key)
    return field !== undefined && !isObject(field)
  })

const comparable = (path: string): string =>
  path
    .replaceAll("\\", "/")
    .replace(/\/$/, "")
    .replace(/^[a-z]:/, (drive) => drive.toUpperCase())

const projectOf = (root: JsonObject, workspace: string | undefined): unknown =>
  workspace === undefined
    ? undefined
    : tableOf(childOf(root, "projects"))?.find(([path]) => comparable(path) === comparable(workspace))?.[1]

const dialectOf = (file: string, servers: Table | undefined): Dialect => {
  if (/claude_desktop_config[^/\\]*$/i.test(file)) return "claude-desktop"
  const isGemini = /(^|[/\\])\.gemini[/\\]settings\.json$/i.test(file)
  return isGemini || servers?.some(([, entry]) => childOf(entry, "httpUrl") !== undefined) ? "gemini" : "standard"
}

/** `mcp` holds opencode's servers, VS Code's `servers` and `inputs`, or settings of Gemini's that are no servers. */
const underMcp = (root: JsonObject): readonly [Table | undefined, Dialect] => {
  const mcp = childOf(root, "mcp")
  const nested = childOf(mcp, "servers")
  if (nested === undefined || looksLikeServer(nested)) {
    const table = tableOf(mcp)?.filter(([, value]) => isObject(value))
    return [table?.length === 0 && isObject(mcp) && Object.keys(mcp).length > 0 ? undefined : table, "opencode"]
  }
  const table = tableOf(nested)
  const isOpencode = table?.some(([, entry]) => ["local", "remote"].includes(loosely(textAt(entry, "type") ?? "")))
  return [table, isOpencode ? "opencode" : "standard"]
}

const inputsOf = (root: JsonObject): ReadonlyArray<Input> =>
  (listAt(root, "inputs") ?? listAt(childOf(root, "mcp"), "inputs") ?? listAt(root, "mcp.inputs") ?? []).flatMap(
    (input) => {
      const id = textAt(input, "id")
      const password = childOf(input, "password") === true
      return id === undefined
        ? []
        : [{ id, description: textAt(input, "description"), password, default: textAt(input, "default") }]
    }
  )

/** The entries of a parsed file, or nothing if it has no place for any. Of two with one name, the later wins. */
export const read = (
  root: unknown,
  file: string,
  options: { readonly workspace: string | undefined; readonly dialect: Dialect | undefined }
): Document | undefined => {
  if (!isObject(root)) return undefined
  const project = projectOf(root, options.workspace)
  const main = tableOf(childOf(root, "mcpServers"))
  const dialect = dialectOf(file, main)
  const places: ReadonlyArray<readonly [Table | undefined, Dialect]> = [
    [main, dialect],
    [tableOf(childOf(project, "mcpServers")), "standard"],
    [looksLikeServer(childOf(root, "servers")) ? undefined : tableOf(childOf(root, "servers")), "standard"],
    [tableOf(childOf(root, "mcp.servers")), "standard"],
    [tableOf(childOf(root, "mcp_servers")), "codex"],
    [tableOf(childOf(root, "context_servers")), "zed"],
    ...(dialect === "gemini" ? [] : [underMcp(root)])
  ]
  const found = places.filter(([table]) => table !== undefined)
  if (found.length === 0) {
    // The servers alone, as in a plugin's `.mcp.json`.
    const bare = tableOf(root) ?? []
    if (bare.length === 0 || !bare.every(([, value]) => looksLikeServer(value))) return undefined
    found.push([bare, dialect])
  }
  const listed = listAt(childOf(root, "mcp"), "allowed")
  const allowed = listed && namesIn(listed)
  const excluded = namesIn([
    ...(listAt(childOf(root, "mcp"), "excluded") ?? []),
    ...(listAt(project, "disabledMcpServers") ?? [])
  ])
  const entries = new Map<string, RawEntry>()
  for (const [table = [], own] of found) {
    for (const [name, value] of table) {
      const isExcluded = excluded.has(loosely(name)) || allowed?.has(loosely(name)) === false
      entries.set(name, { name, value, dialect: options.dialect ?? own, excluded: isExcluded })
    }
  }
  return { entries: [...entries.values()], inputs: inputsOf(root) }
}
