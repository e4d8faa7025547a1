/**
 * Keeps requests to the public internet, for URLs that a stranger chose.
 *
 * `guardClient` judges the host as a URL has it, and `guardLookup` judges what a name resolves to. Use both: a host that
 * is a number is never looked up, and any name can resolve to any address.
 */
import * as Effect from "#effect/Effect"
import * as HttpClient from "#effect/http/HttpClient"
import { transportError } from "#major/httpError"
import { isPublic } from "#base/reach"
import { excerpt } from "#base/text"
import { parseUrl } from "#base/url"

/** It never says what a name resolved to, since the stranger may read it. */
const refusal = (host: string): Error =>
  Object.assign(new Error(`${excerpt(host)} is not a public address`), { code: "ERR_NOT_PUBLIC" })

/**
 * A client that fails, before it sends anything, where a URL's host is not public. It cannot see a redirect that the
 * given client follows by itself. This package follows each one through the client, so those are checked.
 */
export const guardClient = (client: HttpClient.HttpClient): HttpClient.HttpClient =>
  HttpClient.transform(client, (send, request) => {
    const url = parseUrl(request.url)
    const isAllowed = url !== undefined && /^https?:$/.test(url.protocol) && isPublic(url)
    return isAllowed ? send : Effect.fail(transportError(request, refusal(url?.hostname || "its host")))
  })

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
      return addresses.every(isPublicAddress) ? callback(null, found, family) : callback(refusal(hostname), [])
    })
