/**
 * Which server a URI is for. A URI stays as its server wrote it, so that links in results work. One that several servers
 * list gets its server's name in front.
 */
import { uriOf as viewOf } from "effect-mcp-client/McpApps"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { Placed } from "./backing.js"

const prefix = "mcp-server://"

/** How many of the links that results have given are remembered. */
const maxLinks = 10_000

export const distinct = <K extends string, A extends Placed<Record<K, string>>>(
  items: ReadonlyArray<A>,
  field: K
): ReadonlyArray<A> => {
  const counts = new Map<string, number>()
  for (const one of items) counts.set(one[field], (counts.get(one[field]) ?? 0) + 1)
  return items.map((one) =>
    counts.get(one[field]) === 1 || one.server === undefined
      ? one
      : { ...one, [field]: `${prefix}${encodeURIComponent(one.server)}/${one[field]}` }
  )
}

export interface Place {
  readonly uri: string
  readonly server: string | undefined
}

export const placeOf = (uri: string): Place => {
  const [, server, own] = /^mcp-server:\/\/([^/&+]+)\/(.+)$/s.exec(uri) ?? []
  return server && own
    ? { uri: own, server: new URLSearchParams(`s=${server}`).get("s") ?? "" }
    : { uri, server: undefined }
}

/** The servers of URIs that no list has: the views of tools, and the links in their results. */
export interface Links {
  readonly noteTools: (tools: ReadonlyArray<Placed<McpSchema.Tool>>) => void
  readonly noteResult: (tool: string, result: McpSchema.CallToolResult) => void
  readonly serverOf: (uri: string) => string | undefined
}

export const makeLinks = (): Links => {
  const links = new Map<string, string>()
  let tools = new Map<string, Placed<McpSchema.Tool>>()
  return {
    noteTools: (listed) => void (tools = new Map(listed.map((tool) => [tool.name, tool]))),
    noteResult: (name, { content }) => {
      const server = tools.get(name)?.server
      for (const block of content) {
        if (block.type !== "resource_link" || server === undefined) continue
        links.delete(block.uri)
        const [oldest = ""] = links.set(block.uri, server).keys()
        if (links.size > maxLinks) links.delete(oldest)
      }
    },
    serverOf: (uri) => links.get(uri) ?? [...tools.values()].find((tool) => viewOf(tool) === uri)?.server
  }
}
