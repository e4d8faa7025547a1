/** What one server offers, and what it keeps across its connections. `FakeServer` and `McpGateway` each give `Features`. */
import * as Effect from "#effect/Effect"
import type { Fiber } from "#effect/Fiber"
import type { Scope } from "#effect/Scope"
import type { JsonObject } from "#base/json"
import type * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { Implementation, ProtocolVersion } from "effect-mcp-client/McpSchema"
import type { Context } from "./context.js"
import type { Change, Era, Job, Reply, Request } from "./era.js"

export interface Features {
  /** Newest first. */
  readonly protocols: ReadonlyArray<ProtocolVersion>
  readonly info: Implementation
  readonly describe: (protocol: ProtocolVersion) => Effect.Effect<{
    readonly capabilities: JsonObject
    readonly instructions: string | undefined
  }>
  /** Answers each method that means the same in all revisions. */
  readonly handle: (request: Request, context: Context, protocol: ProtocolVersion) => Reply
  /** Has the changes of a resource announced until the scope closes. */
  readonly watch: (uri: string) => Effect.Effect<void, Rpc.ErrorObject, Scope>
  readonly taskSupportOf: (tool: string) => "forbidden" | "optional" | "required"
  readonly page: (params: JsonObject, key: string, items: ReadonlyArray<unknown>) => Reply
  /** An id that clients present later. */
  readonly nextId: (kind: "task" | "round" | "session") => string
  readonly caching: { readonly ttlMs: number; readonly cacheScope: "public" | "private" }
  readonly pollIntervalMs: number
}

export interface State extends Features {
  readonly scope: Scope
  readonly tasks: Map<unknown, Job>
  /** The calls that wait for their next round, by `requestState`, the oldest first. */
  readonly rounds: Map<unknown, { readonly job: Job; readonly subject: string; readonly expiry: Fiber<void> }>
  readonly open: Set<Era>
  readonly announce: (change: Change) => Effect.Effect<void>
}

export const make = (features: Features, scope: Scope): State => {
  const open = new Set<Era>()
  return {
    ...features,
    scope,
    tasks: new Map(),
    rounds: new Map(),
    open,
    announce: (change) =>
      Effect.suspend(() => Effect.forEach([...open], (era) => era.announce(change), { discard: true }))
  }
}
