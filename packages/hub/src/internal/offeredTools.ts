/** The names under which a hub offers a server's tools, and the lists that keep some out. */
import { matches } from "#base/wildcard"
import { modelName } from "#tools/modelName"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { Filter, Tool } from "./types.js"

/** Whether a filter lets through a tool that goes by these names. */
export const permits = ({ allow, deny = [] }: Filter, ...names: ReadonlyArray<string>): boolean => {
  const isListed = (patterns: ReadonlyArray<string>) =>
    patterns.some((pattern) => names.some((name) => matches(pattern, "*", name)))
  return (allow === undefined || isListed(allow)) && !isListed(deny)
}

/** The tools to offer, by their names in the hub. Of two with one name, the first counts. */
export const offer = (server: string, tools: ReadonlyArray<McpSchema.Tool>): ReadonlyMap<string, Tool> => {
  const offered = new Map<string, Tool>()
  for (const tool of tools) {
    const name = modelName(tool.name, server)
    // V8 gives each object that starts with a spread and then grows a hidden class of its own, of 200 bytes.
    if (!offered.has(name)) offered.set(name, Object.assign({}, tool, { name, server, originalName: tool.name }))
  }
  return offered
}
