/** Identifiers for tools and definitions. Each starts with a capital, so none is a keyword or a helper. */
import { createHash } from "node:crypto"

/** What the module imports or uses, and the globals that a reader or a bundler's output counts on. */
const reserved = new Set(
  `McpTool Schema Array ReadonlyArray Object Record RegExp Set Map JSON String Number Boolean Symbol BigInt Date Error
   Function Promise Proxy Reflect Math Infinity NaN URL`.split(/\s+/)
)

const maxLength = 64

export const digest = (text: string): string => createHash("sha256").update(text, "utf16le").digest("hex").slice(0, 12)

/** `kind` is added to a name that cannot stand alone. The result has no underscore. */
const pascalCase = (text: string, kind: string): string => {
  const words =
    text
      .slice(0, 1000)
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .match(/[A-Za-z\d]+/g) ?? []
  const name = words
    .map((word) => word.charAt(0).toUpperCase() + (/[a-z]/.test(text) ? word.slice(1) : word.slice(1).toLowerCase()))
    .join("")
    .slice(0, maxLength)
  return !/^[A-Z]/.test(name) ? kind + name : reserved.has(name) ? name + kind : name
}

/**
 * Names each of these distinct tools. Where several would share a name none gets it, so that a new tool can break a
 * caller's import but never take it over.
 */
export const toolNamer = (tools: ReadonlyArray<string>): ((tool: string) => string) => {
  const counts = new Map<string, number>()
  for (const name of tools.map((tool) => pascalCase(tool, "Tool"))) counts.set(name, (counts.get(name) ?? 0) + 1)
  return (tool) => {
    const name = pascalCase(tool, "Tool")
    return counts.get(name) === 1 ? name : `${name}_${digest(tool)}`
  }
}

/** Takes a free name for a definition: its own, or else that behind its tool's. */
export const claim = (taken: Set<string>, hint: string, tool: string): string => {
  const own = pascalCase(hint, "Type")
  const qualified = pascalCase(`${tool} ${own}`, "Type")
  let name = taken.has(own) ? qualified : own
  for (let count = 2; taken.has(name); count++) name = `${qualified}${count}`
  taken.add(name)
  return name
}
