/** Whose a call is. One that waits, in a hook or as a paused call, goes on only under the login that it began with. */
import * as Effect from "#effect/Effect"
import { ToolChanged } from "effect-mcp-client/McpError"
import { type Origin, originOf } from "./call.js"
import type { Found, Listing, Untyped } from "./route.js"

export const ownerIn = (listing: Listing, server: string): Untyped<string | undefined> =>
  listing.ownerOf?.(server) ??
  Effect.map(
    Effect.forEach(listing.beneath?.listings.values() ?? [], (inner) => ownerIn(inner, server)),
    (owners) => owners.find((owner) => owner !== undefined)
  )

const loginIn = ({ beneath, loginOf }: Listing, server: string): Untyped<string> | undefined =>
  loginOf?.(server) ??
  (beneath && Array.from(beneath.listings.values(), (inner) => loginIn(inner, server)).find(Boolean))

/** The server that will run a tool. A user's source may give that server, or the tool, a name of its own. */
export const serverOf = ({ listing, tool }: Found): string => {
  const { server } = originOf(listing, tool)
  if (listing.beneath === undefined) return server
  const ours = [...listing.beneath.listings.values()]
  const serversBy = (key: "inputSchema" | "name") =>
    new Set(
      ours.flatMap((inner) =>
        inner.tools().flatMap((one) => (one[key] === tool[key] ? [serverOf({ listing: inner, tool: one })] : []))
      )
    )
  const [only = server] = [serversBy("inputSchema"), serversBy("name")].find(({ size }) => size === 1) ?? []
  return only
}

/** Runs a step of a call, unless its login has ended. */
export type WhileLoggedIn = <A>(step: () => Untyped<A>) => Untyped<A>

/** Notes the login of this moment, if the server takes one. What begins before there is a login passes to the first. */
export const noteLogin = (found: Found, origin: Origin): Untyped<WhileLoggedIn | undefined> | undefined => {
  const login = loginIn(found.listing, serverOf(found))
  // A store that cannot be read fails the call when it is sent.
  const read = login && Effect.catch(login, () => Effect.succeed(undefined))
  return (
    read &&
    Effect.map(read, (first): WhileLoggedIn | undefined =>
      first
        ? (step) =>
            Effect.flatMap(read, (now = first) =>
              now === first ? step() : Effect.fail(new ToolChanged({ ...origin, loginEnded: true }))
            )
        : undefined
    )
  )
}
