/**
 * Tells whether a server still has the tools that a module was generated from, and whether the module was edited. It ends
 * in a fingerprint of each tool and of its own code, in line comments, which formatters leave alone.
 */
import { isObject, isTooDeep } from "#base/json"
import { excerpt, jsonExcerpt, printable } from "#base/text"
import type { Tool } from "effect-mcp-client/McpSchema"
import { digest } from "./names.js"
import type { Major } from "./syntax.js"
import { literal } from "./text.js"
import { tokensOf } from "./tokens.js"

/** The tools in the order of their names. Of two with one name, the first counts. */
export const distinct = (tools: ReadonlyArray<Tool>): ReadonlyArray<Tool> =>
  [...new Map(tools.toReversed().map((tool) => [tool.name, tool])).values()].toSorted((a, b) =>
    a.name < b.name ? -1 : 1
  )

/** Leaves out the order of keys and of `required`, which a server that keeps them in a hash table does not fix. */
const canonical = (key: string, value: unknown): unknown => {
  if (isObject(value)) return Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
  const isNames = key === "required" && Array.isArray(value) && value.every((item) => typeof item === "string")
  return isNames ? value.toSorted() : value
}

const fingerprint = (value: unknown): string =>
  digest(isTooDeep(value) ? "too deep" : JSON.stringify(value ?? null, canonical))

export const descriptionOf = (tool: Tool): string => tool.description ?? tool.title ?? ""

const parts = ["input schema", "output schema", "description"]

const fingerprintsOf = (tool: Tool): ReadonlyArray<string> =>
  [tool.inputSchema, tool.outputSchema, descriptionOf(tool)].map(fingerprint)

const heading = "// What `effect-mcp-client generate --check` compares: each tool's input, output and description."

const codeLabel = "// The code above, apart from its format: "

const codeLine = (source: string): string => codeLabel + fingerprint(tokensOf(source))

/** The end of a generated module. `tools` are distinct. */
export const manifest = (tools: ReadonlyArray<Tool>, code: string): string =>
  [heading, ...tools.map((tool) => `// ${fingerprintsOf(tool).join(" ")} ${literal(tool.name)}`), codeLine(code)].join(
    "\n"
  )

const entry = /^\/\/ ((?:[\da-f]{12} ){3})(".*")$/

/** What has changed since the module was generated, in the tools or in its code, one line for each. Empty if nothing. */
export const drift = (existingSource: string, tools: ReadonlyArray<Tool>): ReadonlyArray<string> => {
  const lines = existingSource.split(/[\r\n]/).map((line) => line.trim())
  if (!lines.includes(heading))
    return ["the file was not written by `generate`, or the comments at its end were removed"]
  const recorded = new Map<string, ReadonlyArray<string>>()
  for (const line of lines) {
    const [, fingerprints, name] = entry.exec(line) ?? []
    if (fingerprints !== undefined && name !== undefined) recorded.set(name, fingerprints.split(" "))
  }
  const changes = distinct(tools).flatMap((tool) => {
    const before = recorded.get(literal(tool.name))
    if (before === undefined) return [`the tool ${jsonExcerpt(tool.name)} was added`]
    recorded.delete(literal(tool.name))
    const now = fingerprintsOf(tool)
    const changed = parts.filter((_, index) => before[index] !== now[index])
    return changed.length === 0 ? [] : [`the tool ${jsonExcerpt(tool.name)} changed its ${changed.join(" and ")}`]
  })
  const removed = [...recorded.keys()].map((name) => `the tool ${printable(excerpt(name, 120))} was removed`)
  // A module of the first release has no such line.
  const code = lines.findLast((line) => line.startsWith(codeLabel))
  const isEdited = code !== undefined && code !== codeLine(existingSource)
  return [...changes, ...removed, ...(isEdited ? ["its code was edited after it was generated"] : [])]
}

/** The major that a module was written for, by an import that comes before any text of a server's. */
export const majorOf = (existingSource: string): Major | undefined => {
  const found = /["']effect-mcp-client\/(v4\/)?McpTool["']/.exec(existingSource)
  return found === null ? undefined : found[1] === undefined ? 3 : 4
}
