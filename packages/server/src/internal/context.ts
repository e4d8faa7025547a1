/** What a server can do on a connection, and a handler while it runs. */
import type * as Effect from "#effect/Effect"
import type * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type * as McpSchema from "effect-mcp-client/McpSchema"

/** One connection, from the server's side. Once it has ended, nothing more is sent. */
export interface Connection {
  /** 0 for the first connection, 1 for the next, and so on. */
  readonly index: number
  /** Sends a notification exactly as given. */
  readonly notify: (method: string, params?: McpSchema.JsonObject) => Effect.Effect<void>
  /** Sends a request exactly as given, whatever the revision. Interrupting it cancels it on the wire. */
  readonly request: (method: string, params?: McpSchema.JsonObject) => Effect.Effect<unknown, Rpc.ErrorObject>
  /** Sends one frame: a string as it stands, anything else as JSON. */
  readonly send: (frame: unknown) => Effect.Effect<void>
  /** Ends the connection at once. The handlers that it was running are interrupted, and send no reply. */
  readonly crash: Effect.Effect<void>
}

/** What a handler can do while it runs. It behaves alike in every revision. */
export interface Context extends Omit<Connection, "index"> {
  /** The `_meta` of the request. */
  readonly meta: McpSchema.JsonObject
  /** What the client has declared. */
  readonly capabilities: McpSchema.JsonObject
  /** Whose access token came with the request, if the server demands one. */
  readonly user?: string | undefined
  /** Sent if the request has a progress token. In a task, `message` also becomes the status message. */
  readonly progress: (progress: McpSchema.Progress) => Effect.Effect<void>
  /** Sent if the client's log level lets it through. */
  readonly log: (level: McpSchema.LoggingLevel, data: unknown, logger?: string) => Effect.Effect<void>
  /** Asks the user. Like `sample` and `listRoots`, it fails if the client lacks the capability or refuses. `key` names it in a round of input. */
  readonly elicit: (
    params: (Omit<McpSchema.ElicitFormParams, "mode"> & { readonly mode?: "form" }) | McpSchema.ElicitUrlParams,
    key?: string
  ) => Effect.Effect<McpSchema.ElicitResult, Rpc.ErrorObject>
  /** Asks the client to run its model, and waits for the answer. */
  readonly sample: (
    params: McpSchema.CreateMessageParams,
    key?: string
  ) => Effect.Effect<McpSchema.CreateMessageResult, Rpc.ErrorObject>
  readonly listRoots: Effect.Effect<ReadonlyArray<McpSchema.Root>, Rpc.ErrorObject>
}
