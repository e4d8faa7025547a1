/** The public types of a peer and of its router, which name each other. */
import type * as Duration from "#effect/Duration"
import type * as Effect from "#effect/Effect"
import type { Pipeable } from "#effect/Pipeable"
import type * as Scope from "#effect/Scope"
import type * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import type { Outcome } from "#major/outcome"
import type { Opaque } from "#base/opaque"
import type * as Method from "../../Method.js"
import type * as Rpc from "../../Rpc.js"
import type { RpcError, TransportError } from "../../RpcError.js"

/** An open connection. Every member may be used from many fibers at once. */
export interface Peer {
  /** Calls a method and waits for its result. A bare name skips the checks, and gives `unknown`. */
  readonly request: {
    <P, A, E>(method: Method.Request<P, A, E>, ...args: Arguments<NoInfer<P>>): Effect.Effect<A, E | RpcError>
    (method: string, params?: Rpc.Params, options?: CallOptions): Effect.Effect<unknown, RpcError>
  }
  /** Sends a notification, and waits until it is written. */
  readonly notify: {
    <P>(method: Method.Notification<P>, ...args: Arguments<NoInfer<P>>): Effect.Effect<void, RpcError>
    (method: string, params?: Rpc.Params, options?: CallOptions): Effect.Effect<void, RpcError>
  }
  /** Sends calls made with `Method.call` in one frame. Each has its own outcome, in the order given. */
  readonly batch: <const Calls extends ReadonlyArray<Method.Call<unknown, unknown>>>(
    calls: Calls,
    options?: CallOptions
  ) => Effect.Effect<Outcomes<Calls>>
  /** Every notification from the moment that the stream runs, in wire order. It ends with the connection. */
  readonly notifications: Stream.Stream<Rpc.Notification>
  /**
   * The params of one notification, from the moment that this Effect returns. Those that do not fit are skipped, and
   * reported in `diagnostics`.
   */
  readonly subscribe: <P>(method: Method.Notification<P>) => Effect.Effect<Stream.Stream<P>, never, Scope.Scope>
  /** What was skipped and why, starting with recent events. */
  readonly diagnostics: Stream.Stream<Diagnostic>
  /** False from the moment that the connection is known to have ended. */
  readonly isConnected: Effect.Effect<boolean>
  /** Waits for the connection to end, and gives the reason. */
  readonly closed: Effect.Effect<TransportError>
}

type Arguments<P> = undefined extends P ? [params?: P, options?: CallOptions] : [params: P, options?: CallOptions]

type Outcomes<Calls> = {
  readonly [K in keyof Calls]: Calls[K] extends Method.Call<infer A, infer E> ? Outcome<A, E | RpcError> : never
}

/** The last, optional argument of `request`, `notify` and `batch`. */
export interface CallOptions {
  /** How long this call waits for its reply. Defaults to the peer's `timeout`. */
  readonly timeout?: Duration.Input | undefined
}

/** Something that was skipped. No call was harmed by it, unless that call failed with an error of its own. */
export interface Diagnostic {
  readonly _tag: "Noise" | "Malformed" | "UnmatchedReply" | "Dropped"
  readonly message: string
  /** The start of the other side's text, with known secrets masked. It may hold control characters. */
  readonly excerpt?: string | undefined
}

/** Bounds on what the other side can make a peer hold. */
export interface Limits {
  /** The size of the largest message that is read. Defaults to 64 MiB. */
  readonly maxFrameBytes?: number | undefined
  /** How many bytes of replies may be waiting to be sent before handlers are held up. Defaults to 8 MiB. */
  readonly maxUnsentBytes?: number | undefined
  /** How many of the other side's requests run at once. Any more get an error reply. Defaults to 256. */
  readonly maxIncomingRequests?: number | undefined
}

/** How a protocol cancels a request, in both directions. JSON-RPC itself has no way. */
export interface Cancellation {
  /** The notification's method. */
  readonly method: string
  /** Makes the params of the notification that cancels the request with this id. */
  readonly params: (id: number) => Rpc.Params
  /** Finds the id in the params of the other side's notification. */
  readonly idOf: (params: Rpc.Params | undefined) => unknown
  /** What a cancelled request is answered with. By default, it gets no reply. */
  readonly reply?: Rpc.ErrorObject | undefined
}

/** Settings for a peer, whose handlers need the services `R`. */
export interface Options<R = never> {
  /** Handles the other side's calls. By default, each request gets the error -32601 (method not found). */
  readonly router?: Router<R> | undefined
  /** The label of the other side in errors and spans. Defaults to the transport's name. */
  readonly name?: string | undefined
  /** How long a call waits for its reply. Defaults to 60 seconds. */
  readonly timeout?: Duration.Input | undefined
  /**
   * How strictly messages are read. A server that must answer bad input takes `Rpc.standard`. Defaults to
   * `Rpc.tolerant`.
   */
  readonly profile?: Rpc.Profile | undefined
  /**
   * How a request is cancelled, or `false` to send and heed no cancellations. The default is LSP's: `$/cancelRequest`
   * with `{ id }`, answered with -32800.
   */
  readonly cancellation?: Cancellation | false | undefined
  /** The replacer that `JSON.stringify` is given for each message. There is none by default. */
  readonly replacer?: Rpc.JsonHook | undefined
  /** The reviver that `JSON.parse` is given for each message. There is none by default. */
  readonly reviver?: Rpc.JsonHook | undefined
  /** Whether each call gets a span. By default, a call gets one only when its caller is inside a span. */
  readonly tracing?: boolean | undefined
  /**
   * Whether a malformed message ends the connection. Defaults to `false`, so that it fails only the call that it
   * answers.
   */
  readonly closeOnMalformed?: boolean | undefined
  /** Bounds on what the other side can make this one hold. `Peer.Limits` gives the defaults. */
  readonly limits?: Limits | undefined
}

/** An immutable table of handlers, which need the services `R`. */
export interface Router<out R = never> extends Pipeable {
  readonly [Opaque]: Readonly<Record<"requests" | "notifications", ReadonlyMap<string, Route<R>>>>
}

export type Route<R> = (params: Rpc.Params | undefined, peer: Peer) => Effect.Effect<unknown, Rpc.ErrorObject, R>
