/**
 * Where a URL that a server supplied may lead. Only the text of the URL is judged: names are not resolved.
 * `URL` has already rewritten decimal, octal and hexadecimal IPv4 hosts, and every IPv6 host, to one spelling.
 */
import * as Result from "#effect/Result"
import { excerpt } from "#base/text"
import { parseUrl, showUrl } from "#base/url"
import { Failure } from "./Failure.js"

export type Reach = "public" | "private" | "link-local" | "loopback"

const reachOfV4 = (a: number, b: number): Reach => {
  if (a === 127 || a === 0) return "loopback"
  if (a === 169 && b === 254) return "link-local"
  const isPrivate =
    a === 10 || (a === 172 && b >= 16 && b < 32) || (a === 192 && b === 168) || (a === 100 && b >= 64 && b < 128)
  return isPrivate ? "private" : "public"
}

/** The first six groups of the IPv6 ranges that carry an IPv4 address: compatible, mapped, translated and NAT64. */
const carriers = new Set(["0:0:0:0:0:0", "0:0:0:0:0:ffff", "0:0:0:0:ffff:0", "64:ff9b:0:0:0:0"])

const reachOfV6 = (host: string): Reach => {
  const [head = [], tail = []] = host.split("::").map((half) => half.split(":").filter(Boolean))
  const groups = [...head, ...Array.from({ length: 8 - head.length - tail.length }, () => "0"), ...tail]
  const [first = 0, , , , , , seventh = 0] = groups.map((group) => Number.parseInt(group, 16))
  if (carriers.has(groups.slice(0, 6).join(":"))) return reachOfV4(seventh >> 8, seventh & 0xff)
  if (first >= 0xfe80 && first < 0xfec0) return "link-local"
  return first >= 0xfc00 && first < 0xff00 ? "private" : "public"
}

export const reachOf = (url: URL): Reach => {
  if (url.hostname.startsWith("[")) return reachOfV6(url.hostname.slice(1, -1))
  const v4 = /^(\d+)\.(\d+)\.\d+\.\d+$/.exec(url.hostname)
  if (v4 !== null) return reachOfV4(Number(v4[1]), Number(v4[2]))
  return url.hostname.split(".").findLast(Boolean) === "localhost" ? "loopback" : "public"
}

/** Where a server at each kind of address may send the client. */
const mayName: Record<Reach, ReadonlyArray<Reach>> = {
  public: ["public"],
  private: ["public", "private"],
  "link-local": ["public", "link-local"],
  loopback: ["public", "private", "loopback"]
}

/** Accepts a URL that is fit to carry a secret: https, or http on loopback. */
export const secure = (what: string, text: string): Result.Result<URL, Failure> => {
  const url = parseUrl(text)
  const refuse = (why: string) => Result.fail(new Failure({ reason: `${what} ${why}` }))
  if (url === undefined) return refuse(`is not a URL: "${excerpt(text)}"`)
  if (url.username !== "" || url.password !== "") return refuse(`holds a user name or password: ${showUrl(url)}`)
  return url.protocol === "https:" || (url.protocol === "http:" && reachOf(url) === "loopback")
    ? Result.succeed(url)
    : refuse(`is ${showUrl(url)}, and only https, or http on loopback, is allowed`)
}

/** Judges a URL that the server at `source` named, in a header, a document or a redirect. */
export type Guard = (what: string, text: string, source: URL) => Result.Result<URL, Failure>

export const makeGuard =
  (allowPrivateAddresses: boolean): Guard =>
  (what, text, source) =>
    Result.filterOrFail(
      secure(what, text),
      (url) => allowPrivateAddresses || mayName[reachOf(source)].includes(reachOf(url)),
      (url) =>
        new Failure({
          reason:
            `${source.host} gave ${what} as ${showUrl(url)}, a ${reachOf(url)} address. ` +
            "If you trust it to, set `allowPrivateAddresses`"
        })
    )
