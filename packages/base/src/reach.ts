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

type Groups = ReadonlyArray<number>

const groupsOf = (host: string): Groups => {
  const [head = [], tail = []] = host.split("::").map((half) => half.split(":").filter(Boolean))
  const groups = [...head, ...Array.from({ length: 8 - head.length - tail.length }, () => "0"), ...tail]
  return groups.map((group) => Number.parseInt(group, 16))
}

/** The four bytes of an IPv4 address, also of one inside an IPv6 address, or the eight groups of any other. */
const addressOf = ({ hostname }: URL): Groups | undefined => {
  if (!hostname.startsWith("[")) return /^\d+(\.\d+){3}$/.test(hostname) ? hostname.split(".").map(Number) : undefined
  const groups = groupsOf(hostname.slice(1, -1))
  const prefix = groups.slice(0, 6).map((group) => group.toString(16))
  return carriers.has(prefix.join(":")) ? groups.slice(6).flatMap((group) => [group >> 8, group & 0xff]) : groups
}

export const reachOf = (url: URL): Reach => {
  const address = addressOf(url)
  if (address === undefined) return url.hostname.split(".").findLast(Boolean) === "localhost" ? "loopback" : "public"
  const [first = 0, second = 0] = address
  if (address.length === 4) return reachOfV4(first, second)
  if (first >= 0xfe80 && first < 0xfec0) return "link-local"
  return first >= 0xfc00 && first < 0xff00 ? "private" : "public"
}

/** Protocol assignments, documentation, 6to4 relays, benchmarking, and the address of Azure's host. */
const specialV4 = "192.0.0. 192.0.2. 198.51.100. 203.0.113. 192.88.99. 198.18. 198.19. 168.63.129.16.".split(" ")

/** Multicast and the reserved block start at 224. */
const isGlobalV4 = (bytes: Groups): boolean =>
  (bytes[0] ?? 0) < 224 && !specialV4.some((prefix) => `${bytes.join(".")}.`.startsWith(prefix))

/** 2000::/3, less protocol assignments such as Teredo, 6to4 and documentation. */
const isGlobalV6 = ([first = 0, second = 0]: Groups): boolean =>
  first >= 0x2000 && first < 0x3fff && first !== 0x2002 && !(first === 0x2001 && (second < 0x200 || second === 0xdb8))

/** A name with no dot is completed from the machine's own search domains. */
const isGlobalName = (name: string): boolean => {
  const labels = name.split(".").filter(Boolean)
  return labels.length > 1 && !["internal", "local", "localdomain", "arpa"].includes(labels.at(-1) ?? "")
}

/**
 * Whether a stranger may name this host. It is stricter than a `reachOf` of "public", which only says that an address
 * is not known to be near: here the ranges and names that are set aside for any special use are out as well.
 */
export const isPublic = (url: URL): boolean => {
  if (reachOf(url) !== "public") return false
  const address = addressOf(url)
  if (address === undefined) return isGlobalName(url.hostname)
  return address.length === 4 ? isGlobalV4(address) : isGlobalV6(address)
}
