/** The shape of a connected `McpClient`. */
import type * as Effect from "#effect/Effect"
import type * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import type * as Subscribable from "#major/subscribable"
import type { Opaque } from "#base/opaque"
import type { McpError, ToolFailed } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { McpTool } from "effect-mcp-client/McpTool"
import type { Diagnostic, Expansion, Server, Status, ToolEvent } from "./context/model.js"
import type { CallOptions } from "./context/options.js"
import type { FeatureDeps } from "./features/deps.js"
import type { SessionState } from "./features/sessionState.js"
import type { Tasks } from "./features/tasks.js"
import type { Tools } from "./features/tools.js"

/** @inline */
type Arguments = { readonly [name: string]: unknown }

/** @inline */
type Call<Args extends ReadonlyArray<unknown>, A> = <E = never, R = never>(
  ...args: [...Args, options?: CallOptions<E, R>]
) => Effect.Effect<A, McpError | NoInfer<E>, NoInfer<R>>

type Input<I, E, R> = undefined extends I
  ? [input?: I, options?: CallOptions<E, R>]
  : [input: I, options?: CallOptions<E, R>]

/** A connection to one MCP server, of any revision. It restarts the server when needed, and is safe to share. */
export interface McpClient {
  /** The server's label in errors, logs and spans. */
  readonly name: string
  /** What the server said of itself when it last connected. */
  readonly server: Effect.Effect<Server>
  /** The state of the connection: now, and as it changes. */
  readonly status: Subscribable.Subscribable<Status>

  /** Every tool, from every page. Empty where the server offers none. One that cannot be read is skipped and reported. */
  readonly listTools: Call<[], ReadonlyArray<McpSchema.Tool>>
  /** Every resource, read like `listTools`. */
  readonly listResources: Call<[], ReadonlyArray<McpSchema.Resource>>
  /** Every resource template, read like `listTools`. */
  readonly listResourceTemplates: Call<[], ReadonlyArray<McpSchema.ResourceTemplate>>
  /** Every prompt, read like `listTools`. */
  readonly listPrompts: Call<[], ReadonlyArray<McpSchema.Prompt>>

  /**
   * Runs a tool, through any rounds of input or task that it needs. `isError` stays data, since a model should see it.
   *
   * Once the tools have been listed, the client checks `structuredContent` against the tool's `outputSchema`, unless
   * the result has `isError`. A mismatch fails with `InvalidPayload`. If the content is missing or the schema is
   * unusable, you get the result and a diagnostic.
   *
   * A `bigint`, or a string of the digits of an integer beyond 2^53, counts as an integer in a schema check. It is sent
   * as a number or as a string, whichever the tool's `inputSchema` wants, so an id from one result can go into the next
   * call. Where the schema allows both, it keeps its type. Numbers in a schema stay numbers, so a large one is rounded
   * there. An argument that copies it is refused, with the exact digits, and a form's default is sent exact.
   *
   * An argument that JSON would change fails with `InvalidPayload`, and nothing is sent. Such values are `NaN`, a
   * `Set`, a `Map`, bytes, a `Redacted`, an `Option`, a function, and `undefined` in a list. A `Date` is sent as its
   * ISO text.
   */
  readonly callTool: <E = never, R = never>(
    name: string,
    args?: Arguments,
    options?: CallOptions<E, R>
  ) => Effect.Effect<McpSchema.CallToolResult, McpError | NoInfer<E>, NoInfer<R>>
  /** Runs a typed tool and decodes its output. `isError` fails as `ToolFailed`. */
  readonly call: <I, O, E = never, R = never>(
    tool: McpTool<I, O>,
    ...args: Input<NoInfer<I>, E, R>
  ) => Effect.Effect<O, McpError | ToolFailed | NoInfer<E>, NoInfer<R>>
  /** `callTool` as progress events and then the result. Ending the stream early cancels the call. */
  readonly streamTool: <E = never, R = never>(
    name: string,
    args?: Arguments,
    options?: CallOptions<E, R>
  ) => Stream.Stream<ToolEvent<McpSchema.CallToolResult>, McpError | NoInfer<E>, NoInfer<R>>
  /** `call` as progress events and then the output. Ending the stream early cancels the call. */
  readonly stream: <I, O, E = never, R = never>(
    tool: McpTool<I, O>,
    ...args: Input<NoInfer<I>, E, R>
  ) => Stream.Stream<ToolEvent<O>, McpError | ToolFailed | NoInfer<E>, NoInfer<R>>

  /** Reads a resource by its URI, or by a template and the variables to expand it with. */
  readonly readResource: Call<[uri: string | Expansion], McpSchema.ReadResourceResult>
  /** Fills in a prompt, and gives its messages. */
  readonly getPrompt: <E = never, R = never>(
    name: string,
    args?: { readonly [name: string]: string },
    options?: CallOptions<E, R>
  ) => Effect.Effect<McpSchema.GetPromptResult, McpError | NoInfer<E>, NoInfer<R>>
  /** Suggests values for an argument of a prompt or resource template. */
  readonly complete: Call<[params: McpSchema.CompleteParams], McpSchema.Completion>
  /** Succeeds once the server has answered. It is never served from the cache. */
  readonly ping: Call<[], void>
  /** Calls any other method, for extensions. The result is not checked. */
  readonly request: <E = never, R = never>(
    method: string,
    params?: Arguments,
    options?: CallOptions<E, R>
  ) => Effect.Effect<unknown, McpError | NoInfer<E>, NoInfer<R>>

  /**
   * The current tools, then the list after each change, across restarts. A slow reader gets the latest.
   *
   * - The client subscribes before it reads, so it misses no change. Watchers of one thing share a subscription and a
   *   fetch.
   * - A burst of notifications causes one or two fetches.
   * - While anything is watched, a server that dies is restarted at once. The value is emitted again only if it has
   *   changed.
   * - The stream fails if a restart or a fetch fails, and `Stream.retry` resumes it. It ends when the client closes.
   */
  readonly watchTools: Stream.Stream<ReadonlyArray<McpSchema.Tool>, McpError>
  /** The prompts, watched like `watchTools`. */
  readonly watchPrompts: Stream.Stream<ReadonlyArray<McpSchema.Prompt>, McpError>
  /** The resources, watched like `watchTools`. */
  readonly watchResources: Stream.Stream<ReadonlyArray<McpSchema.Resource>, McpError>
  /** The contents of one resource, watched like `watchTools`. The server must offer `resources.subscribe`. */
  readonly watchResource: (uri: string) => Stream.Stream<McpSchema.ReadResourceResult, McpError>

  /** The server's log messages, starting with recent ones. */
  readonly logs: Stream.Stream<McpSchema.LogMessage>
  /** Changes `logLevel`, for this connection and every later one. */
  readonly setLogLevel: Call<[level: McpSchema.LoggingLevel], void>
  /** Every notification from the moment that the stream runs, unchecked and in wire order. */
  readonly notifications: Stream.Stream<{ readonly method: string; readonly params: Arguments | undefined }>
  /** What was skipped and why, starting with recent events. */
  readonly diagnostics: Stream.Stream<Diagnostic>
  /** The lines that the server's process writes to stderr, starting with recent ones. Empty on other transports. */
  readonly stderr: Stream.Stream<string>

  /** Never present. It shows the compiler how a call fails, which it cannot read from a generic `callTool`. */
  readonly "~call"?: Effect.Effect<McpSchema.CallToolResult, McpError>
  readonly [Opaque]: Internals
}

/** What the library's other modules use of a client. Nothing here passes a hook. */
export interface Internals extends FeatureDeps {
  readonly tools: Tools
  readonly tasks: Tasks
  readonly sessionState: SessionState
  readonly listTools: Call<[], ReadonlyArray<McpSchema.Tool>>
  /** Whether a call has timed out, and the server has said nothing since. */
  readonly isSuspect: () => boolean
}
