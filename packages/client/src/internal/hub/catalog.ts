/** Which of a server's tools a hub offers, and under which names. */
import type * as McpSchema from "../../McpSchema.js"
import { modelName } from "../modelName.js"
import type { Filter, Tool } from "./api.js"

/** Linear in the name, which a server chose: a regular expression could take far longer. */
const matches = (pattern: string, name: string): boolean => {
  const [first = "", ...middle] = pattern.split("*")
  const last = middle.pop()
  if (last === undefined) return pattern === name
  let from = name.startsWith(first) ? first.length : -1
  for (const part of middle) {
    const found = from === -1 ? -1 : name.indexOf(part, from)
    from = found === -1 ? -1 : found + part.length
  }
  return from !== -1 && from + last.length <= name.length && name.endsWith(last)
}

/** Whether a filter lets through a tool that goes by these names. */
export const permits = ({ allow, deny = [] }: Filter, ...names: ReadonlyArray<string>): boolean => {
  const isListed = (patterns: ReadonlyArray<string>) =>
    patterns.some((pattern) => names.some((name) => matches(pattern, name)))
  return (allow === undefined || isListed(allow)) && !isListed(deny)
}

/** The tools to offer, by their names in the hub. Of two with one name, the first counts. */
export const offer = (
  server: string,
  tools: ReadonlyArray<McpSchema.Tool>,
  filters: { readonly own: Filter; readonly hub: Filter }
): ReadonlyMap<string, Tool> => {
  const offered = new Map<string, Tool>()
  for (const tool of tools) {
    const name = modelName(tool.name, server)
    if (offered.has(name) || !permits(filters.own, tool.name)) continue
    if (!permits(filters.hub, name, `${server}__${tool.name}`)) continue
    offered.set(name, { ...tool, name, server, originalName: tool.name })
  }
  return offered
}
