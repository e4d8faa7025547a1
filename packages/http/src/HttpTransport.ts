/**
 * Reaches a remote MCP server over the platform's `HttpClient`: Streamable HTTP in both eras, and the older HTTP+SSE.
 *
 * It keeps the session, listens for what the server starts, resumes a stream that was cut, and follows redirects within
 * the server's origin. Which revision to speak, and when to send a call again, is the client's to decide.
 *
 * The specification says 404 for a session that the server has forgotten, and servers say anything from 200 to 503. A
 * 404 is believed unless it holds a JSON-RPC error about something else, and so is a 400 that names the session. After
 * another refusal, the client sends a ping in the session. If that is refused too, it opens a session on trial, pings
 * in it and ends it. The old session is lost if only the new one works. This takes at most five seconds, and comes
 * before any refresh or login. It is skipped after 407, 408, 413 and 429, and after a `Retry-After` or a challenge
 * unless the body speaks of a session. A JSON-RPC error with 200 counts if it speaks of a session and a ping gets the
 * same one.
 *
 * A lost session gets one new handshake, even with `reconnect: false`. A refused call is sent once more if it got a
 * 4xx, a 501, or a 503 that names the session, the ping got the same, and its `onProgress` has not run. Any other may
 * have run, and follows the rules for retries. Tools that ran in the old session lead to `SessionLost`.
 *
 * It also copes with servers that break the rules:
 *
 * | The server | The client |
 * | --- | --- |
 * | Says 202 to a request, or leaves its POST hanging, and replies on the GET stream | Takes the reply from there |
 * | Ends a reply's stream with no reply and no event id | Waits two seconds for the reply on the GET stream, if there is one |
 * | Leaves the POST of `notifications/initialized` hanging | Goes on after three seconds |
 * | Names its session late, or renames it | Uses the last name |
 * | Wants `params` in `notifications/initialized` | Sends it again with them. Requests always have `params`, and tools and prompts `arguments` |
 * | Refuses `_meta` as an unknown member, and names it | Leaves it out for that session, which then has no progress or trace context. A tool is sent again only after a 400 or 422 with no JSON-RPC error, or if a ping is refused for it too |
 * | Names its HTTP+SSE endpoint without the prefix of its proxy | Tries `initialize` under each of the first four prefixes of the stream's path |
 * | Redirects without that prefix, or from `http://` to `https://` | Fails with `HttpFailed`, which names the target and the URL to use |
 *
 * If the GET stream ends or fails to open, the client reopens it. The wait doubles from 250 ms to 30 seconds with
 * jitter, or follows the server's `retry` up to five minutes. Once the stream is back, or after an oversized event, the
 * client clears its cache, fetches whatever is watched and reports `Dropped`. If the first GET gets 501, or a 4xx other
 * than 401, 403, 408, 409 and 429, the server has no such stream and is not asked again.
 */
import type * as Effect from "#effect/Effect"
import type { HttpClient } from "#effect/http/HttpClient"
import * as Layer from "#effect/Layer"
import type { Scope } from "#effect/Scope"
import type { NoInfer } from "#effect/Types"
import { layerPerLogin } from "#base/perLogin"
import type { ConnectionFailed } from "effect-mcp-client/jsonrpc/RpcError"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { Headers } from "./internal/credentials.js"
import { make as makeTransport, type Options } from "./internal/transport.js"

export type { Headers, Options }

/**
 * Makes a transport, and sends nothing yet. It fails only if the URL is not an `http` or `https` one.
 *
 * ```ts
 * const hub = yield* McpHub.make({ notes: yield* HttpTransport.make("https://notes.example/mcp") })
 * ```
 *
 * - A `headers` Effect runs for each request, so cache whatever is slow in it.
 * - A user name and password in the URL are sent as Basic authorization.
 * - A credential does not go to a public host over `http://` or `ws://`: the request fails with `ConnectionFailed`,
 *   unless you set `allowInsecureHttp`. That covers a login, a secret in the URL, and a header that is `Redacted` or
 *   named like a secret. On a private network, which includes names with no dot or under `.internal` or `.local`, HTTP
 *   logs one warning.
 * - Requests have `User-Agent: effect-mcp-client/<version>` unless you set another. They have no HTTP spans and no `b3`
 *   or `traceparent` headers, because the trace context travels in `_meta`.
 * - Cookies are sent back to their origin, by path and until they expire, so a load balancer can keep a session on one
 *   replica. `Domain` and `Secure` are not read. Each client keeps up to 50 in memory. On 2026-07-28, a cookie that was
 *   set under one credential from a `headers` Effect is not sent under another.
 * - A gzip body is always read, and the frame limit applies to its unpacked size.
 * - If a server behind a TLS proxy names its own host with `http://`, the client stays on https.
 */
export const make = <RH = never, RA = never>(
  url: string | URL,
  options: Options<RH, RA> = {}
): Effect.Effect<Transport, ConnectionFailed, HttpClient | Scope | NoInfer<RH | RA>> => makeTransport(url, options)

/**
 * Provides the `Transport` for `McpClient.layer`. `McpClient.layerHttp` is the two in one. With `auth`, it gives one
 * transport for each `OAuthStore`.
 *
 * ```ts
 * const Client = Layer.provide(McpClient.layer(), HttpTransport.layer("https://notes.example/sse", { mode: "sse" }))
 * ```
 */
export const layer = <RH = never, RA = never>(
  url: string | URL,
  options?: Options<RH, RA>
): Layer.Layer<Transport, ConnectionFailed, HttpClient | NoInfer<Exclude<RH | RA, Scope>>> => {
  const own = () => Layer.effect(Transport, make(url, options))
  return options?.auth === undefined ? own() : layerPerLogin(own)
}
