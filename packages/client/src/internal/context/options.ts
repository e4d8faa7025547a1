/** The settings that `McpClient` takes. */
import type { Input as DurationInput } from "#effect/Duration"
import type * as Effect from "#effect/Effect"
import type * as Schedule from "#effect/Schedule"
import type * as Subscribable from "#major/subscribable"
import type { Opaque } from "#base/opaque"
import type * as Peer from "effect-mcp-client/jsonrpc/Peer"
import type { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { Expected } from "./definition.js"

/** Answers a server's request for input. Its time does not count against any call. It is told which server asks. */
export type Handler<Params, Result, R = never> = (
  params: Params,
  context: { readonly server: string }
) => Effect.Effect<Result, unknown, R>

/** Settings for a client. `RE` and `RS` are the services that `onElicit` and `onSample` need. */
export interface Options<RE = never, RS = RE> {
  /** The server's label in errors, logs and spans. Default: the id of the `Tag`, or else the command or URL. */
  readonly name?: string | undefined
  /** How the client introduces itself. Default: this library's name and version. */
  readonly clientInfo?: McpSchema.Implementation | undefined
  /** A revision to insist on. Default `"auto"`: the newest that both sides speak. */
  readonly protocol?: "auto" | McpSchema.ProtocolVersion | undefined
  /** How long a call may go without an answer or progress. Default 60 seconds. */
  readonly timeout?: DurationInput | undefined
  /** How long a call may take in all. Default 1 hour, or `timeout` if that is longer. */
  readonly maxTotalTimeout?: DurationInput | undefined
  /** How long the server may take to start and introduce itself. Default 60 seconds. */
  readonly connectTimeout?: DurationInput | undefined
  /** How long `onElicit` or `onSample` may take. Past it, the call fails with `InputRefused`. Default 24 hours. */
  readonly inputTimeout?: DurationInput | undefined
  /**
   * How long a server may say nothing, even to a ping, after a call to it has timed out. It is then replaced, though
   * never while a call from before that timeout is within its own limit. Default 2 minutes.
   */
  readonly hangTimeout?: DurationInput | undefined
  /**
   * The waits between restarts while the server keeps failing; the first restart is immediate. `false` never
   * restarts. Default: five more tries, from 250 ms and doubling, with jitter.
   */
  readonly reconnect?: Schedule.Schedule<unknown, McpError> | false | undefined
  /**
   * Asks the person to fill in a form or visit a URL. For a form, defaults are filled into the answer and it is
   * checked. For a URL, return once the person has finished there. A failure is logged, and sent as `decline`.
   */
  readonly onElicit?: Handler<McpSchema.ElicitParams, McpSchema.ElicitResult, RE> | undefined
  /** Runs a model for the server. A failure is logged, and the server learns only that it was refused. */
  readonly onSample?: Handler<McpSchema.CreateMessageParams, McpSchema.CreateMessageResult, RS> | undefined
  /** The `file://` folders that the server should work in. The server is told when a Subscribable changes. */
  readonly roots?: ReadonlyArray<McpSchema.Root> | Subscribable.Source<ReadonlyArray<McpSchema.Root>> | undefined
  /** Replaces capabilities that follow from the handlers, key by key, or adds `extensions` and `experimental`. */
  readonly capabilities?: McpSchema.ClientCapabilities | undefined
  /** The least severe level that the server should send to `logs`. Default: none is asked for. */
  readonly logLevel?: McpSchema.LoggingLevel | undefined
  /** Whether `logs` also goes to Effect's logger. Default false. */
  readonly forwardLogs?: boolean | undefined
  /** Whether each call gets a span. Default: only when its caller is inside one. */
  readonly tracing?: boolean | undefined
  readonly limits?: Limits | undefined
}

/** Bounds on what a server can make the client do or hold. */
export interface Limits extends Peer.Limits {
  /** Pages in one list. Default 1,000. */
  readonly maxPages?: number | undefined
  /** Items in one list. Default 100,000. */
  readonly maxItems?: number | undefined
  /** How often one call may come back for input. Default 16. */
  readonly maxInputRounds?: number | undefined
}

/** Settings for one call. `E` is the error of `onProgress`, and `R` is what the two callbacks need. */
export interface CallOptions<E = never, R = never> {
  /** In place of the client's `timeout`. */
  readonly timeout?: DurationInput | undefined
  /** In place of the client's `maxTotalTimeout`. */
  readonly maxTotalTimeout?: DurationInput | undefined
  /** Run for each progress event, in order, before the call returns. If it fails, the call is cancelled. */
  readonly onProgress?: ((progress: McpSchema.Progress) => Effect.Effect<unknown, E, R>) | undefined
  /**
   * Answers this call's forms, in place of the client's `onElicit`. It never gets a form that may be another call's.
   * Before 2026-07-28 a server asks only a client that has `onElicit`, or has `elicitation` in its `capabilities`.
   */
  readonly onElicit?: Handler<McpSchema.ElicitParams, McpSchema.ElicitResult, R> | undefined
  /** Added to the request's `_meta`. Such a call neither reads nor fills the cache. */
  readonly meta?: { readonly [key: string]: unknown } | undefined
  /** Whether a request that may have arrived can be sent again. Default: true for reads, false for tools and `request`. */
  readonly idempotent?: boolean | undefined
  /** `false` asks the server even if a fresh result is cached. Default true. */
  readonly cache?: boolean | undefined
  readonly [Opaque]?: Expected | undefined
}
