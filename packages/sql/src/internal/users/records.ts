/** The stored forms of a user's servers, pending logins, logouts, refusals and waiting calls. This is version 1 of each. */
import * as Effect from "#effect/Effect"
import type { AnyPaused } from "effect-mcp-client/McpInput"
import { SqlStoreFailed } from "../SqlStoreFailed.js"
import type { Wants } from "./types.js"

const version = 1

export interface OwnServer {
  readonly name: string
  readonly url: string
  readonly headers: Readonly<Record<string, string>>
  readonly wants: Wants
}

export interface Servers {
  /** Grows with each change, so that a replica never goes back to an earlier list. */
  readonly revision: number
  readonly servers: ReadonlyArray<OwnServer>
}

export interface Pending {
  readonly name: string
  readonly url: string
  readonly pending: string
  /** The `Logout` of its server, as it was stored when the login began. */
  readonly after?: string | undefined
}

/** The latest logout from a server. It is kept for as long as a login from before it may be pending. */
export interface Logout {
  readonly id: string
}

export interface Kept {
  readonly paused: AnyPaused
}

export interface Refusal {
  readonly wants: Exclude<Wants, "nothing">
  readonly scopes?: ReadonlyArray<string> | undefined
  readonly expires: number
}

type Stored = Servers | Pending | Logout | Kept | Refusal

export const print = (record: Stored): string => JSON.stringify({ version, ...record })

/** Text that decrypts was written by `print`, so only its version needs a check. */
export const parse = <A extends Stored>(text: string): Effect.Effect<A, SqlStoreFailed> => {
  const record: A & { readonly version: number } = JSON.parse(text)
  const description = `has a user's record of version ${record.version}, and this program reads version ${version}`
  return record.version === version
    ? Effect.succeed(record)
    : new SqlStoreFailed({ reason: "UnknownVersion", description })
}
