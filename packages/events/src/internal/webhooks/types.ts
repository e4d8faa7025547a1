/** What `McpWebhooks` takes and gives. */
import type * as Effect from "#effect/Effect"
import type { HttpServerRequest } from "#effect/http/HttpServerRequest"
import type { HttpServerResponse } from "#effect/http/HttpServerResponse"
import type { Scope } from "#effect/Scope"
import type { Store } from "#major/keyValueStore"
import type { McpClient } from "effect-mcp-client/McpClient"
import type { JsonObject } from "effect-mcp-client/McpSchema"
import type { HubError, McpHub } from "effect-mcp-client/McpHub"
import type { Event, Gap, UnknownEventType } from "../protocol.js"
import type { EventStoreFailed } from "../saved.js"

/** @inline */
type User = { readonly hub: McpHub; readonly values: Store }

/** What a receiver uses of `McpUsers`. */
export interface Users {
  /** The user's servers, and where their subscriptions are kept. It gives nothing for one who has been removed. */
  readonly find: (user: string) => Effect.Effect<User | undefined, Error, Scope>
  /** The same, for a user who subscribes. */
  readonly get: (user: string) => Effect.Effect<User, Error, Scope>
}

/** Whose servers send the events: one client, a hub, or `McpUsers`. */
export type From = McpClient | McpHub | Users

/** What tells one subscription from another. It names a `server` for a hub, and a `user` too for `McpUsers`. */
export type Subscription<F extends From = From> = {
  /** The event type. */
  readonly name: string
  /** There are none by default. */
  readonly args?: JsonObject | undefined
} & (F extends McpClient
  ? { readonly user?: undefined; readonly server?: undefined }
  : F extends McpHub
    ? { readonly user?: undefined; readonly server: string }
    : { readonly user: string; readonly server: string })

/** The subscription is over, and nothing of it is stored any more: the server has ended it, or its login has ended. */
export interface Ended {
  readonly _tag: "Ended"
  readonly error: HubError | UnknownEventType
}

/** The settings of a receiver. `R` is what `handler` needs. */
export interface Options<F extends From, R = never> {
  /** Where servers reach `handle` or `app`. Each subscription adds a query parameter to it. */
  readonly url: string | URL
  /** Whose servers send the events. Every replica gives the same. */
  readonly from: F
  /** The server is answered once this has succeeded. If it fails, that is logged, and the server sends the event again. */
  readonly handler: (event: Event | Gap | Ended, subscription: Subscription<F>) => Effect.Effect<unknown, unknown, R>
}

/** @inline */
export type Failure = HubError | UnknownEventType | EventStoreFailed

/** An endpoint for webhooks, and the subscriptions that lead to it. */
export interface McpWebhooks<F extends From = From> {
  /** Subscribes from now on, until `unsubscribe`, through restarts. Doing so again changes nothing. */
  readonly subscribe: (subscription: Subscription<F>) => Effect.Effect<void, Failure>
  /** Ends a subscription on all replicas, and tells its server if that can be reached within ten seconds. */
  readonly unsubscribe: (subscription: Subscription<F>) => Effect.Effect<void, EventStoreFailed>
  /** Answers a delivery. */
  readonly handle: (request: Request) => Effect.Effect<Response>
  /** `handle`, as a route of Effect's HTTP server. */
  readonly app: Effect.Effect<HttpServerResponse, never, HttpServerRequest>
}
