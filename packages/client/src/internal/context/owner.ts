/**
 * Whose something is that outlives a connection, such as a catalog or a paused call: a server's address and a login.
 *
 * A catalog or a paused call holds the digest. A session, its cookies and the client's caches need none, since they end
 * with their connection.
 */
import * as Effect from "#effect/Effect"
import { digest } from "#base/digest"
import { reveal } from "#base/secrets"
import type { TransportError } from "effect-mcp-client/jsonrpc/RpcError"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"

/** It reveals neither part. `login` is empty where there is none. */
export const ownerOf = (transport: Pick<Transport, "address" | "name">, login: string): string =>
  digest(reveal(transport.address ?? transport.name), login)

/** The owner of a connection that was opened now. It holds on to nothing else of the transport. */
export const currentOwner = ({ address, login, name }: Transport): Effect.Effect<string, TransportError> =>
  Effect.map(login ?? Effect.succeed(""), (id) => ownerOf({ address, name }, id))
