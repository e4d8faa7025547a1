/**
 * Which server a URI is for. A URI stays as its server wrote it for as long as it can mean no other server's. Otherwise it
 * gets its server's name in front.
 */
import * as Effect from "#effect/Effect"
import { percentDecode } from "#base/url"
import { fits } from "#tools/resources/holdings"
import { uriOf as viewOf } from "effect-mcp-client/McpApps"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { Backing, Placed } from "./backing.js"

export interface Place {
  readonly uri: string
  readonly server: string | undefined
}

export interface Uris {
  readonly placeOf: (uri: string) => Place
  /** For a list of resources or templates. */
  readonly listed: <K extends string, A extends Placed<Record<K, string>>>(
    items: ReadonlyArray<A>,
    field: K
  ) => ReadonlyArray<A>
  /** For the links in a result that this server has given. */
  readonly linked: (server: string, result: McpSchema.CallToolResult) => Effect.Effect<McpSchema.CallToolResult>
  /** Notes whose the views of tools are, which no list of resources has. */
  readonly noteViews: (tools: ReadonlyArray<Placed<McpSchema.Tool>>) => void
}

/** How many links that were left as they are can be remembered. Any further one gets its server's name. */
const maxLinks = 10_000

export const named = (server: string, uri: string): string => `mcp-server://${encodeURIComponent(server)}/${uri}`

export const make = (backing: Backing | undefined): Uris => {
  const links = new Map<string, string>()
  /** A view that two servers have is left to the hub, which refuses to choose. */
  let views = new Map<string | undefined, string | undefined>()

  const isTakenBy = (from: Backing) =>
    Effect.zipWith(
      from.listResources(),
      from.listResourceTemplates(),
      (resources, templates) => (server: string, uri: string) =>
        resources.some((one) => one.server !== server && one.uri === uri) ||
        templates.some((one) => one.server !== server && fits(one, uri))
    ).pipe(Effect.catch(() => Effect.succeed(() => true)))

  return {
    placeOf: (uri) => {
      const [, server, own] = (backing?.hasServer && /^mcp-server:\/\/([^/]+)\/(.+)$/s.exec(uri)) || []
      return server && own
        ? { uri: own, server: percentDecode(server) }
        : { uri, server: links.get(uri) ?? views.get(uri) }
    },
    listed: (items, field) => {
      const counts = new Map<string, number>()
      for (const one of items) counts.set(one[field], (counts.get(one[field]) ?? 0) + 1)
      return items.map((one) => {
        const [{ server }, uri] = [one, one[field]]
        const isPlain = server === undefined || (counts.get(uri) === 1 && (links.get(uri) ?? server) === server)
        return isPlain ? one : { ...one, [field]: named(server, uri) }
      })
    },
    linked: (server, result) =>
      !backing?.hasServer || !result.content.some(({ type }) => type === "resource_link")
        ? Effect.succeed(result)
        : Effect.zipWith(backing.hasServer(server), isTakenBy(backing), (isServer, isTaken) => {
            const uriOf = (uri: string) => {
              const isFree = links.has(uri) ? links.get(uri) === server : links.size < maxLinks && !isTaken(server, uri)
              return isFree ? (links.set(uri, server), uri) : named(server, uri)
            }
            // A host opens a page of the web by itself.
            const isOurs = (uri: string) => isServer && !/^https?:/i.test(uri)
            const content = result.content.map((one) =>
              one.type === "resource_link" && isOurs(one.uri) ? { ...one, uri: uriOf(one.uri) } : one
            )
            return { ...result, content }
          }),
    noteViews: (tools) => {
      views = new Map()
      for (const tool of tools) {
        const view = viewOf(tool)
        views.set(view, views.has(view) && views.get(view) !== tool.server ? undefined : tool.server)
      }
    }
  }
}
