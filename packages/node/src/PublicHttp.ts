/**
 * An `HttpClient` for URLs that a stranger chose. It reaches only public addresses, over https.
 *
 * ```ts
 * McpConfig.connect(entry).pipe(Effect.provide(PublicHttp.layer()))
 * ```
 */
import * as Effect from "#effect/Effect"
import { identity } from "#effect/Function"
import * as HttpClient from "#effect/http/HttpClient"
import * as Layer from "#effect/Layer"
import { httpClient } from "#major/node"
import { parseUrl } from "#base/url"
import { originsOf } from "#http/origins"
import { guard, mark } from "#http/strangers"
import * as PublicAddress from "effect-mcp-client/PublicAddress"
import dns from "node:dns"

/** The exceptions, and the parts of the client that a host may replace. */
export interface Options extends PublicAddress.Options {
  /** Resolves names. Its answers are checked. Defaults to `dns.lookup`. */
  readonly lookup?: PublicAddress.Lookup | undefined
  /** Wraps the checking client, as for logging or retries. A wrapper from outside makes it an unknown client. */
  readonly transformClient?: ((client: HttpClient.HttpClient) => HttpClient.HttpClient) | undefined
}

/**
 * Provides an `HttpClient` that checks the host of each request and every address that a name resolves to, and connects
 * to those very addresses. It follows no redirect by itself, and uses no proxy.
 *
 * It needs `@effect/platform-node`. A refused address fails with `ConnectionFailed`, or `Unauthorized` in a login, and
 * the error does not reveal what the name resolved to. These hosts are refused, unless `allow` has their origin:
 *
 * - Loopback, private, link-local, carrier-grade NAT, multicast, cloud metadata and other special-purpose addresses. An
 *   IPv4 address is recognized in any spelling, including IPv4-mapped and NAT64. 6to4 and Teredo are always refused.
 * - Names with no dot, and names that end in `.localhost`, `.local`, `.localdomain`, `.internal` or `.arpa`.
 */
export const layer = (options: Options = {}): Layer.Layer<HttpClient.HttpClient, PublicAddress.InvalidOrigin> =>
  Layer.effect(
    HttpClient.HttpClient,
    Effect.gen(function* () {
      const { lookup = dns.lookup, transformClient = identity } = options
      const allowed = yield* originsOf(options.allow)
      // A lookup is told neither scheme nor port, so the allowed origins have an agent of their own.
      const direct = yield* httpClient({ lookup })
      const checking = yield* httpClient({ lookup: PublicAddress.guardLookup(lookup) })
      const routed = HttpClient.transform(checking, (send, request) =>
        allowed.has(parseUrl(request.url)?.origin ?? "") ? direct.execute(request) : send
      )
      return mark(transformClient(guard(routed, allowed)), allowed)
    })
  )
