/** What every part of one client shares: its settings with defaults filled in, its clock and its event streams. */
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import type * as Scope from "#effect/Scope"
import * as Stream from "#effect/Stream"
import * as Latch from "#major/latch"
import { type Update, updater } from "#major/metric"
import * as Broadcast from "#base/broadcast"
import { describeIssue } from "#base/issue"
import { type JsonObject, mapStrings } from "#base/json"
import { library } from "#base/library"
import { mask } from "#base/text"
import { monotonic } from "#jsonrpc/peer/deadlines"
import { defaults } from "#jsonrpc/peer/endpoint"
import type { Decoder } from "#protocol/decode"
import { ErrorCode } from "effect-mcp-client/jsonrpc/Rpc"
import { InvalidPayload, RemoteError } from "effect-mcp-client/jsonrpc/RpcError"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { Diagnostic } from "./model.js"
import type { Limits, Options } from "./options.js"

export interface ClientContext {
  readonly name: string
  readonly transport: Transport
  readonly clientInfo: McpSchema.Implementation
  readonly protocol: "auto" | McpSchema.ProtocolVersion
  /** These are in milliseconds. */
  readonly timeout: number
  readonly maxTotalTimeout: number | undefined
  readonly connectTimeout: number
  readonly hangTimeout: number
  readonly inputTimeout: number
  readonly orphanTimeout: number
  readonly onSessionLost: Options["onSessionLost"]
  readonly tracing: boolean | undefined
  readonly limits: Limits &
    Record<"maxPages" | "maxItems" | "maxInputRounds" | "maxSamples" | "maxIncomingRequests" | "maxUnread", number>
  logLevel: McpSchema.LoggingLevel | undefined
  /** How many subscriptions keep the server awake. */
  keepers: number
  readonly now: () => number
  readonly updateMetric: Update
  readonly mask: (text: string) => string

  readonly diagnostics: Broadcast.Broadcast<Diagnostic>
  readonly logs: Broadcast.Broadcast<McpSchema.LogMessage>
  readonly notifications: Broadcast.Broadcast<{ readonly method: string; readonly params: JsonObject | undefined }>
  readonly stderr: Stream.Stream<string>
  /** Called in the read loop, so that what is stale is gone before any later reply is seen. */
  readonly changeListeners: Set<(change: Change) => void>

  readonly report: (tag: Diagnostic["_tag"], message: string) => void
  /** For an error object that came inside another message, and so has not been checked. */
  readonly remoteError: (method: string, error: JsonObject, otherwise: string) => RemoteError
  /** Decodes a result, reporting what it had to drop. */
  readonly decode: <A>(decoder: Decoder<A>, method: string, value: unknown) => Effect.Effect<A, InvalidPayload>
  readonly decodeNow: <A>(decoder: Decoder<A>, method: string, value: unknown) => Result.Result<A, InvalidPayload>
}

/** Something of the server's that can change: one of its lists, or the resource with this URI. */
export type Topic = "tools" | "prompts" | "resources" | { readonly uri: string }

/** Anything may have changed on a new `connection`, and after a `gap` in the notifications of one that stays. */
export type Change = Topic | "connection" | "gap"

export const make = (
  transport: Transport,
  options: Options<unknown>
): Effect.Effect<ClientContext, never, Scope.Scope> =>
  Effect.gen(function* () {
    const clock = yield* Clock.clockWith(Effect.succeed)
    const closed = yield* Latch.make()
    const name = options.name ?? transport.name
    const masked = (text: string): string => mask(text, transport.secrets?.() ?? [])
    const diagnostics = Broadcast.make<Diagnostic>({ replay: true })
    const report: ClientContext["report"] = (_tag, message) => diagnostics.publish({ _tag, message: masked(message) })
    const lost = (stream: string) => (count: number) => report("Dropped", `a slow reader of ${stream} lost ${count}`)

    const context: ClientContext = {
      name,
      transport,
      clientInfo: options.clientInfo ?? library,
      protocol: options.protocol ?? "auto",
      timeout: Duration.toMillis(options.timeout ?? "60 seconds"),
      maxTotalTimeout: options.maxTotalTimeout === undefined ? undefined : Duration.toMillis(options.maxTotalTimeout),
      connectTimeout: Duration.toMillis(options.connectTimeout ?? "60 seconds"),
      inputTimeout: Duration.toMillis(options.inputTimeout ?? "24 hours"),
      orphanTimeout: Duration.toMillis(options.orphanTimeout ?? options.timeout ?? "60 seconds"),
      hangTimeout: Duration.toMillis(options.hangTimeout ?? "2 minutes"),
      onSessionLost: options.onSessionLost,
      tracing: options.tracing,
      limits: {
        ...options.limits,
        maxPages: options.limits?.maxPages ?? 1000,
        maxItems: options.limits?.maxItems ?? 100_000,
        maxInputRounds: options.limits?.maxInputRounds ?? 16,
        maxSamples: options.limits?.maxSamples ?? 16,
        maxUnread: options.limits?.maxUnread ?? 10_000,
        maxIncomingRequests: options.limits?.maxIncomingRequests ?? defaults.maxIncomingRequests
      },
      logLevel: options.logLevel,
      keepers: 0,
      now: () => monotonic(clock),
      updateMetric: yield* updater,
      mask: masked,
      diagnostics,
      logs: Broadcast.make({ replay: true, onDropped: lost("logs") }),
      notifications: Broadcast.make({ onDropped: lost("notifications") }),
      stderr: transport.stderr ? Stream.interruptWhen(transport.stderr, closed.await) : Stream.empty,
      changeListeners: new Set(),
      report,
      remoteError: (method, { code, data, message }, otherwise) =>
        new RemoteError({
          server: name,
          method,
          code: typeof code === "number" ? code : ErrorCode.InternalError,
          remoteMessage: masked(typeof message === "string" ? message : otherwise),
          data: mapStrings(data, masked)
        }),
      decode: (decoder, method, value) => Effect.fromResult(context.decodeNow(decoder, method, value)),
      decodeNow: (decoder, method, value) =>
        Result.mapError(
          decoder(value, (issue) => report("Skipped", `${method}: ${describeIssue(issue)}`)),
          (issue) => new InvalidPayload({ server: name, method, direction: "incoming", ...issue })
        )
    }

    yield* Effect.addFinalizer(() =>
      Effect.sync(() => [context.diagnostics, context.logs, context.notifications].forEach((events) => events.end()))
    )
    yield* Effect.addFinalizer(() => closed.open)
    return context
  })
