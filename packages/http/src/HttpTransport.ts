/**
 * Reaches a remote MCP server over the platform's `HttpClient`: Streamable HTTP in both eras, and the older HTTP+SSE.
 *
 * It keeps the session, listens for what the server starts, resumes a stream that was cut, and follows redirects within
 * the server's origin. Which revision to speak, and when to send a call again, is the client's to decide.
 */
import type * as Effect from "#effect/Effect"
import type { HttpClient } from "#effect/http/HttpClient"
import * as Layer from "#effect/Layer"
import type { Redacted } from "#effect/Redacted"
import type { Scope } from "#effect/Scope"
import type { NoInfer } from "#effect/Types"
import type { ConnectionFailed } from "effect-mcp-client/jsonrpc/RpcError"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { Auth } from "./internal/Auth.js"
import * as Internal from "./internal/transport.js"

/** Header values by name. One that is undefined is not sent, and one that is `Redacted` is masked if it is echoed. */
export type Headers = Readonly<Record<string, string | Redacted | undefined>>

/** `RH` and `RA` are the services that `headers` and `auth` need. */
export interface Options<RH = never, RA = RH> {
  /**
   * Sent with every request, and only ever to the server's own origin. An Effect is run for each request, and if it
   * fails, the request fails as `Unauthorized`. Default: none.
   */
  readonly headers?: Headers | Effect.Effect<Headers, unknown, RH> | undefined
  /** A way to log in, from the `OAuth` module. Default: none, so a 401 fails as `Unauthorized`. */
  readonly auth?: Auth<RA> | undefined
  /** Pins Streamable HTTP or HTTP+SSE. Default: `"auto"`, which tries them in that order. */
  readonly mode?: "auto" | "streamable" | "sse" | undefined
}

/** Makes a transport, and sends nothing yet. It fails only if the URL is not an `http` or `https` one. */
export const make = <RH = never, RA = never>(
  url: string | URL,
  options: Options<RH, RA> = {}
): Effect.Effect<Transport, ConnectionFailed, HttpClient | Scope | NoInfer<RH | RA>> => Internal.make(url, options)

/** Provides the `Transport` for `McpClient.layer`. `McpClient.layerHttp` is the two in one. */
export const layer = <RH = never, RA = never>(
  url: string | URL,
  options?: Options<RH, RA>
): Layer.Layer<Transport, ConnectionFailed, HttpClient | NoInfer<Exclude<RH | RA, Scope>>> =>
  Layer.effect(Transport, make(url, options))
