/**
 * How far away the host of a URL is. Only its text is judged: names are not resolved.
 * `URL` has already rewritten decimal, octal and hexadecimal IPv4 hosts, and every IPv6 host, to one spelling.
 */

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
