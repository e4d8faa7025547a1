/**
 * Keeps requests to the public internet, for URLs that a stranger chose. On Node, `PublicHttp.layer` does all of it.
 * This module is for a host that has a checking proxy, or that builds a client of its own.
 */
import * as Effect from "#effect/Effect"
import * as HttpClient from "#effect/http/HttpClient"
import * as Layer from "#effect/Layer"
import { isPublic } from "#base/reach"
import { parseUrl } from "#base/url"
import { type InvalidOrigin, originsOf } from "./internal/origins.js"
import { guard, mark, notPublic, refusal, refusing } from "./internal/strangers.js"

export { InvalidOrigin } from "./internal/origins.js"

/** The exceptions to the rule that a stranger's URL is public and uses https. */
export interface Options {
  /** Exact origins, such as `http://10.0.0.5:8080`, to reach although they break that rule. There are none by default. */
  readonly allow?: ReadonlyArray<string> | undefined
}

/**
 * Marks the `HttpClient` that it is given as one whose proxy, firewall or platform refuses a name that resolves to a
 * private address, so that an `untrusted` entry can use it. The scheme and host of each URL are still checked here.
 *
 * ```ts
 * const Http = Layer.provide(PublicAddress.layerBehindProxy(), ProxiedHttpClient)
 * ```
 */
export const layerBehindProxy = (
  options: Options = {}
): Layer.Layer<HttpClient.HttpClient, InvalidOrigin, HttpClient.HttpClient> =>
  Layer.effect(
    HttpClient.HttpClient,
    Effect.gen(function* () {
      const allowed = yield* originsOf(options.allow)
      return mark(guard(yield* HttpClient.HttpClient, allowed), allowed)
    })
  )

/**
 * A client that fails, before it sends anything, where a URL's host is not public. It judges only the URL's text, so it
 * is not enough for an `untrusted` entry.
 */
export const guardClient = (client: HttpClient.HttpClient): HttpClient.HttpClient =>
  refusing(client, (url) => (/^https?:$/.test(url.protocol) && isPublic(url) ? undefined : notPublic(url.hostname)))

/** The shape of Node's `dns.lookup`, as a socket calls it. */
export type Lookup = (
  hostname: string,
  options: { family?: number | "IPv4" | "IPv6" | undefined; hints?: number | undefined; all?: boolean | undefined },
  callback: (error: Error | null, found: string | Array<{ address: string; family: number }>, family?: number) => void
) => void

const isPublicAddress = (address: string): boolean => {
  const url = parseUrl(`http://${address.includes(":") ? `[${address}]` : address}`)
  return url !== undefined && isPublic(url)
}

/**
 * A `lookup` for Node's agents and undici's, which fails unless every address of the name is public. The socket connects
 * to the very addresses that were checked, so a name cannot change its answer in between.
 */
export const guardLookup =
  (lookup: Lookup): Lookup =>
  (hostname, options, callback) =>
    lookup(hostname, options, (error, found, family) => {
      if (error) return callback(error, [])
      const addresses = typeof found === "string" ? [found] : found.map(({ address }) => address)
      return addresses.every(isPublicAddress)
        ? callback(null, found, family)
        : callback(refusal(notPublic(hostname)), [])
    })
