/** The session's end of the protocol: it runs each command's calls on the one client. */
import { asSent, parseAsSent, stringifyExact } from "#base/exactJson"
import { asList, mapStrings } from "#base/json"
import { Opaque } from "#base/opaque"
import type { Peer } from "effect-mcp-client/jsonrpc/Peer"
import * as Router from "effect-mcp-client/jsonrpc/Router"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import * as Layout from "#base/layout"
import type { Target } from "../server/target.js"
import * as Protocol from "./protocol.js"

export interface Commands {
  /** Those that are attached. */
  readonly peers: Set<Peer>
  /** When the last one left. */
  leftAt: number
}

/** A command that does not read, because it is suspended, misses the line. */
export const tell = ({ peers }: Commands, text: string): Effect.Effect<void> =>
  Effect.forEach(
    [...peers],
    (peer) => Effect.ignore(Effect.timeout(peer.notify(Protocol.Note, { text }), "1 second")),
    {
      concurrency: "unbounded",
      discard: true
    }
  )

const advice =
  "Run one call at a time. If an earlier call was stopped, wait for the server to finish it, or start the session again."

/** For a form that the client cannot tie to a call. Even the only command that is attached may not have caused it. */
export const decline =
  (commands: Commands) =>
  (params: McpSchema.ElicitParams): Effect.Effect<McpSchema.ElicitResult> => {
    const text = `Declined a question, as the server did not say which command it is for: ${Layout.oneLine(params.message)}`
    return Effect.as(tell(commands, `${text}\n${advice}`), { action: "decline" })
  }

const secretsOf = (mcp: McpClient) => [...(mcp[Opaque].context.transport.secrets?.() ?? [])]

const call = (mcp: McpClient, { args, cache, id, member, timeout }: Protocol.Invocation, peer: Peer) => {
  const options: CallOptions<McpError> = {
    cache,
    timeout,
    onProgress: (progress) => peer.request(Protocol.Emit, { id, items: [progress] }),
    onElicit: (params) => peer.request(Protocol.Elicit, { id, params })
  }
  // The command called a member of the same type with these arguments.
  const run = mcp[member] as (...args: Array<unknown>) => Effect.Effect<unknown, McpError>
  // A large integer has arrived as a string, and goes on as it was typed.
  const typed = asList(parseAsSent(stringifyExact(args, asSent)))
  const given = Array.from({ length: Protocol.calls[member] }, (_, index) => typed[index] ?? undefined)
  return Effect.map(run(...given, options), (value) => ({ value, secrets: secretsOf(mcp) }))
}

const streamOf = (mcp: McpClient, subject: Protocol.Subject): Stream.Stream<unknown, McpError> => {
  if (typeof subject === "object") return mcp.watchResource(subject.uri)
  if (subject === "status") return Stream.map(mcp.status.changes, (one) => Schema.encodeSync(Protocol.Status)(one))
  if (subject !== "logs") return mcp[subject]
  // The command may not know the newest secrets.
  return Stream.map(mcp.logs, (log) => Object.assign({}, log, { data: mapStrings(log.data, mcp[Opaque].context.mask) }))
}

export const router = (
  client: Effect.Effect<McpClient>,
  commands: Commands,
  { allow, deny, digest, name }: Pick<Target, "allow" | "deny" | "name"> & { readonly digest: string }
): Router.Router<Scope> => {
  const attend = (peer: Peer) =>
    Effect.acquireRelease(
      Effect.sync(() => commands.peers.add(peer)),
      () =>
        Effect.clockWith((clock) =>
          Effect.sync(() => {
            commands.peers.delete(peer)
            commands.leftAt = clock.currentTimeMillisUnsafe()
          })
        )
    )
  return Router.empty.pipe(
    Router.handle(Protocol.Attach, ({ logLevel }, peer) =>
      Effect.gen(function* () {
        const mcp = yield* Effect.andThen(attend(peer), client)
        // A server need not have a log.
        if (logLevel !== undefined) yield* Effect.ignore(mcp.setLogLevel(logLevel, { timeout: "2 seconds" }))
        const server = yield* mcp.server
        return { version: Protocol.version, name, allow, deny, digest, server, secrets: secretsOf(mcp) }
      })
    ),
    Router.handle(Protocol.Call, (invocation, peer) => Effect.flatMap(client, (mcp) => call(mcp, invocation, peer))),
    Router.handle(Protocol.Follow, ({ id, subject }, peer) =>
      Effect.flatMap(client, (mcp) =>
        Stream.runForEachArray(streamOf(mcp, subject), (items) =>
          peer.request(Protocol.Emit, { id, items: [...items] })
        )
      )
    )
  )
}
