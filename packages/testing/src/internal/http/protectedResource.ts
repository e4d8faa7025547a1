/** Puts the check of access tokens in front of an MCP endpoint, and publishes its metadata (RFC 9728 and RFC 6750). */
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import { childOf } from "#base/json"
import { Opaque } from "#base/opaque"
import { type McpEndpoint, messagesIn } from "#server/streamable"
import type { Authorization } from "../server/script.js"
import { empty, type Route, wellKnown } from "./route.js"

const toolsCalledIn = (body: string): ReadonlyArray<string> =>
  messagesIn(body).flatMap((message) =>
    message._tag === "Request" && message.method === "tools/call" ? [String(childOf(message.params, "name"))] : []
  )

/** All that must be reachable for a client to use the endpoint at `url`. */
export const routes = (
  url: URL,
  authorization: Authorization | undefined,
  mcp: McpEndpoint<Error>
): ReadonlyArray<Route> => {
  const endpoint = (...asked: Parameters<typeof mcp>) =>
    Effect.map(mcp(...asked), ({ body, ...init }) => new Response(body, init))
  if (authorization === undefined) return [{ url, handle: (request) => endpoint(request, undefined) }]
  const { scopes = [], server } = authorization
  const toolScopes = new Map(Object.entries(authorization.toolScopes ?? {}))
  const metadataUrl = wellKnown("oauth-protected-resource", url)
  const metadata = {
    resource: url.href,
    authorization_servers: [server.issuer],
    scopes_supported: scopes.length > 0 ? scopes : undefined
  }

  const challenge = (status: number, error: string | undefined, needed: ReadonlyArray<string>) => {
    const fields = Object.entries({ error, scope: needed.join(" "), resource_metadata: metadataUrl.href })
    const given = fields.flatMap(([name, value]) => (value ? [`${name}="${value}"`] : []))
    return Effect.succeed(empty(status, { "www-authenticate": `Bearer ${given.join(", ")}` }))
  }

  const handle: Route["handle"] = (request) =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const token = /^Bearer (\S+)$/i.exec(request.headers.authorization ?? "")?.[1]
      if (token === undefined) return challenge(401, undefined, scopes)
      const grant = server[Opaque].verify(token, now)
      if (grant?.resource !== url.href) return challenge(401, "invalid_token", scopes)
      const needed = new Set([...scopes, ...toolsCalledIn(request.body).flatMap((name) => toolScopes.get(name) ?? [])])
      return [...needed].every((scope) => grant.scopes.includes(scope))
        ? endpoint(request, grant.user)
        : challenge(403, "insufficient_scope", [...needed])
    })

  return [
    { url, handle },
    { url: metadataUrl, handle: () => Effect.sync(() => Response.json(metadata)) },
    ...server[Opaque].routes
  ]
}
