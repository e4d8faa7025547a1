/** The settings that `McpClient` takes. */
import type { Input as DurationInput } from "#effect/Duration"
import type * as Effect from "#effect/Effect"
import type * as Schedule from "#effect/Schedule"
import type * as Subscribable from "#major/subscribable"
import type * as Peer from "effect-mcp-client/jsonrpc/Peer"
import type { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"

/**
 * Answers a server's request for input. Its time does not count against any call. It is told which server asks.
 *
 * If the server does not say which call is asking, the clocks of all pending calls stop. A handler is interrupted if
 * the server cancels its request, or if its call is interrupted. If a handler fails, the failure goes to the logger and
 * to `diagnostics`, and the server does not see it:
 *
 * | Case | Before 2026-07-28 | On 2026-07-28 |
 * | --- | --- | --- |
 * | `onElicit` fails | The server gets `decline` | The server gets `decline` |
 * | `onSample` fails | The server gets error -1 | The call fails with `InputRefused` |
 * | There is no handler | The server gets error -32601 | The call fails with `CapabilityMissing` |
 */
export type Handler<Params, Result, R = never> = (
  params: Params,
  context: {
    readonly server: string
    /** What the server calls the request, for a call's own handler in a round of input. */
    readonly key?: string | undefined
  }
) => Effect.Effect<Result, unknown, R>

/** Settings for a client. `RE` and `RS` are the services that `onElicit` and `onSample` need. */
export interface Options<RE = never, RS = RE> {
  /**
   * The server's label in errors, logs and spans. Defaults to the id of the `McpClient.Tag`, or else to the command or
   * URL.
   */
  readonly name?: string | undefined
  /** How the client introduces itself to the server. Defaults to this library's name and version. */
  readonly clientInfo?: McpSchema.Implementation | undefined
  /**
   * The revision of MCP to insist on. Defaults to `"auto"`, which picks the newest that both sides speak.
   *
   * Detection begins with the probe `server/discover`. Some failures of it say nothing of the revision, and may concern
   * only that method. After each of these, `initialize` gets one try, and if that fails too, the error is the probe's
   * or else `Unauthorized`:
   *
   * - A 401 or 403. With `auth`, the client first checks whether the same credentials are good for `initialize`, so
   *   that a gateway's refusal spends no token and opens no browser. A challenge that names an error, or that meets no
   *   token, goes straight to the login.
   * - A 502, 503 or 504 with no `Retry-After` that outlasts its retries, or a browser's refusal under CORS.
   * - An answer that lists only revisions which the client does not know.
   */
  readonly protocol?: "auto" | McpSchema.ProtocolVersion | undefined
  /** How long a call may go without an answer or progress. Defaults to 60 seconds. */
  readonly timeout?: DurationInput | undefined
  /**
   * How long a call may take in all, even if it reports progress. Defaults to 1 hour, or to `timeout` if that is
   * longer.
   */
  readonly maxTotalTimeout?: DurationInput | undefined
  /** How long the server may take to start and introduce itself. Defaults to 60 seconds. */
  readonly connectTimeout?: DurationInput | undefined
  /** How long `onElicit` or `onSample` may take before the call fails with `InputRefused`. Defaults to 24 hours. */
  readonly inputTimeout?: DurationInput | undefined
  /**
   * How long a server may go on with a call that was interrupted or timed out. Until then, or until it answers that
   * call, a form that names no call goes to no call's own `onElicit`. Defaults to `timeout`.
   */
  readonly orphanTimeout?: DurationInput | undefined
  /**
   * After a call has timed out, a server that says nothing for this long, even to a ping, is replaced. That never
   * happens while a call from before the timeout is still within its own limit. Defaults to 2 minutes.
   *
   * The ping is sent after half of this time. At its end the client closes the connection, and the next call restarts
   * the server. It waits for earlier calls because a busy server may not answer pings. Meanwhile a hub's pool uses its
   * other connections.
   */
  readonly hangTimeout?: DurationInput | undefined
  /**
   * The waits between restarts while the server keeps failing, or `false` never to restart it. The first restart is
   * immediate. By default there are five more, after waits that start at 250 ms and double, with jitter.
   */
  readonly reconnect?: Schedule.Schedule<unknown, McpError> | false | undefined
  /**
   * What a tool call does if the session in which earlier tools ran has been replaced. By default it fails once with
   * `SessionLost`. `"continue"` sends it in the new session, which suits a server that keeps no state.
   */
  readonly onSessionLost?: "fail" | "continue" | undefined
  /**
   * Asks the person to fill in a form or visit a URL. The answer to a form gets the form's defaults, and is then
   * checked. For a URL, return once the person has finished there. If the handler fails, that is logged and the server
   * gets `decline`. By default, the client does not offer elicitation.
   */
  readonly onElicit?: Handler<McpSchema.ElicitParams, McpSchema.ElicitResult, RE> | undefined
  /**
   * Runs a model for the server. If the handler fails, that is logged and the server learns only that it was refused.
   * By default, the client does not offer sampling.
   *
   * The server runs any tools itself. A conversation in which a tool use has no result is refused.
   */
  readonly onSample?: Handler<McpSchema.CreateMessageParams, McpSchema.CreateMessageResult, RS> | undefined
  /**
   * The `file://` folders that the server should work in. Give a `Subscribable` or a `SubscriptionRef`, and the server
   * is told of each change. By default, the client does not offer roots.
   *
   * An invalid root fails the connection with `InvalidPayload`, and one that is added later is skipped with a
   * diagnostic.
   */
  readonly roots?: ReadonlyArray<McpSchema.Root> | Subscribable.Source<ReadonlyArray<McpSchema.Root>> | undefined
  /**
   * The capabilities to declare. Each key replaces the one that follows from the handlers, and `extensions` and
   * `experimental` can be added. By default, they follow from `onElicit`, `onSample` and `roots`.
   *
   * `{ elicitation: { form: {} } }` accepts forms but no URLs, and `{ sampling: {} }` accepts sampling without tools.
   */
  readonly capabilities?: McpSchema.ClientCapabilities | undefined
  /** The least severe level of message that the server should send to `logs`. By default, no level is asked for. */
  readonly logLevel?: McpSchema.LoggingLevel | undefined
  /** Whether the server's log messages also go to Effect's logger. Defaults to `false`. */
  readonly forwardLogs?: boolean | undefined
  /** Whether each call gets a span. By default, a call gets one only when its caller is inside a span. */
  readonly tracing?: boolean | undefined
  /** Bounds on what the server can make the client do or hold. `McpClient.Limits` gives the defaults. */
  readonly limits?: Limits | undefined
}

/**
 * Bounds on what a server can make the client do or hold.
 *
 * These further limits are fixed:
 *
 * | What | Limit | Beyond it |
 * | --- | --- | --- |
 * | Events held for each reader of a stream | 1,024 | The oldest are dropped |
 * | stderr in an error | 8 KiB | The start is cut off |
 * | Nesting of a value that is checked | 256 levels | `InvalidPayload`, or a diagnostic |
 * | Nesting of a frame | 250,000 levels | `MalformedFrame` |
 * | A parsed frame's estimated memory | Four times `maxFrameBytes`, and at least 64 MB | `MalformedFrame` |
 * | All pages of one list | 64 MiB, or `maxFrameBytes` if larger | `LimitExceeded` |
 * | Fetches for one watch | 64 in a burst | A list is fetched once a second, and a resource ten times |
 * | Members of a batch | 10,000 | The frame is malformed |
 *
 * If an oversized frame has no id at either end, every call in flight on that pipe, socket or SSE stream fails. While a
 * server is not reading, callers wait, and a call that times out meanwhile is never sent.
 *
 * A tool's `outputSchema` and a form's `requestedSchema` are read in the dialect that `$schema` names, from draft-04 to
 * the default of 2020-12. Nothing is fetched, and no code is generated. In these cases the value is left unchecked, and
 * you get an `UnusableSchema` diagnostic:
 *
 * - The schema has another dialect, a `$ref` that is external or broken, or references that loop without reading
 *   anything.
 * - It has a dynamic reference beside `$ref`, or among several resources.
 * - It has over 100,000 parts or 256 patterns, or a pattern that can take exponential time, such as `(a+)+`.
 * - The value has over 5 million parts, or an array of over 2,000 items where the schema uses `uniqueItems`.
 * - A pattern backtracks, as `.*a.*b` does, and the value has a string that is too long for it. The limit is about
 *   30,000 characters if the cost is quadratic, and 1,000 if it is cubic.
 * - Checking the value exceeds a budget of steps, or one second.
 */
export interface Limits extends Peer.Limits {
  /** How many pages one list may have. Defaults to 1,000. */
  readonly maxPages?: number | undefined
  /** How many items one list may have. Defaults to 100,000. */
  readonly maxItems?: number | undefined
  /** How many times one call may come back for input. Defaults to 16. */
  readonly maxInputRounds?: number | undefined
  /**
   * How many times the server may ask `onSample` during one call. Defaults to 16.
   *
   * If the server does not show which call asks, the calls in flight share their allowances, and further requests get
   * an error. Between calls, a server may use what the last call left, if that succeeded.
   */
  readonly maxSamples?: number | undefined
  /** How many notifications of one `stream` of an extension may wait for their reader. Defaults to 10,000. */
  readonly maxUnread?: number | undefined
}

/**
 * Settings for one call. `E` is the error of `onProgress`, and `R` is what the callbacks need.
 *
 * On 2026-07-28, every form belongs to a known call. An older server's form reaches a call's handler if it comes on
 * that call's HTTP stream or names its task. Otherwise it is taken to belong to the only request that the server is
 * working on, which is right only for a server that asks before it answers. Any other form goes to the client's
 * `onElicit`, or is declined with a diagnostic.
 */
export interface CallOptions<E = never, R = never> {
  /** How long this call may go without an answer or progress. Defaults to the client's `timeout`. */
  readonly timeout?: DurationInput | undefined
  /** How long this call may take in all. Defaults to the client's `maxTotalTimeout`. */
  readonly maxTotalTimeout?: DurationInput | undefined
  /**
   * Runs for each progress event, in order, before the call returns. If it fails, the call is cancelled. By default,
   * nothing runs.
   */
  readonly onProgress?: ((progress: McpSchema.Progress) => Effect.Effect<unknown, E, R>) | undefined
  /**
   * Answers this call's forms, and gets none that may be another running call's. Before 2026-07-28, a server asks only
   * a client that has an `onElicit` of its own, or has `elicitation` in its `capabilities`. Defaults to the client's
   * `onElicit`.
   */
  readonly onElicit?: Handler<McpSchema.ElicitParams, McpSchema.ElicitResult, R> | undefined
  /**
   * Runs a model for this call, and never for what may be another. A server asks only a client that has an `onSample` of
   * its own, or has `sampling` in its `capabilities`. Defaults to the client's `onSample`.
   */
  readonly onSample?: Handler<McpSchema.CreateMessageParams, McpSchema.CreateMessageResult, R> | undefined
  /**
   * Fields to add to the request's `_meta`. A call that has them neither reads nor fills the cache. There are none by
   * default.
   */
  readonly meta?: { readonly [key: string]: unknown } | undefined
  /**
   * Whether a request that may already have arrived can be sent again. Defaults to `true` for reads, and to `false` for
   * tools and `request`.
   */
  readonly idempotent?: boolean | undefined
  /**
   * Whether a fresh result from the cache will do. With `false`, the server is always asked. Defaults to `true`.
   *
   * A paged list expires with its first page to expire. Unless its `cacheScope` is `"public"`, a result is used only
   * with the headers that fetched it. A change notification clears what it names. A restart or the end of a login
   * clears everything. Calls with `meta` and reads that needed input are not cached. Each client keeps 256 entries and
   * about 32 MiB, and evicts the least recently used.
   */
  readonly cache?: boolean | undefined
}
