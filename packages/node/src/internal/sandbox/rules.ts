/** Several sandboxes as one, which allows only what they all do. */
import type { Sandbox } from "#jsonrpc/process/confinement"

type List = ReadonlyArray<string>

export interface Rules {
  readonly filesystem: Record<"allowWrite" | "denyWrite" | "denyRead" | "allowRead", Array<string>>
  readonly network: Record<"allowedDomains" | "deniedDomains", Array<string>>
}

export const holdsPath = (outer: string, inner: string): boolean => `${inner}/`.startsWith(outer.replace(/\/?$/, "/"))

const holdsDomain = (outer: string, inner: string): boolean => {
  const host = /:\d+$/.test(outer) ? inner : inner.replace(/:\d+$/, "")
  return outer === host || (outer.startsWith("*.") && host.endsWith(outer.slice(1)))
}

const common = (lists: ReadonlyArray<List>, holds: typeof holdsPath): Array<string> =>
  [...new Set(lists.flat())].filter((item) => lists.every((list) => list.some((outer) => holds(outer, item))))

/** `resolve` makes a path absolute, and follows its links. */
export const rulesOf = (sandboxes: ReadonlyArray<Sandbox>, resolve: (path: string) => string): Rules => {
  const paths = (key: keyof Rules["filesystem"]) => sandboxes.map((one) => (one.filesystem?.[key] ?? []).map(resolve))
  const hosts = (key: keyof Rules["network"]) => sandboxes.map((one) => one.network?.[key] ?? [])
  const [hidden, shown] = [paths("denyRead"), paths("allowRead")]
  const isHidden = (path: string) =>
    hidden.some(
      (list, at) => list.some((outer) => holdsPath(outer, path)) && !shown[at]?.some((outer) => holdsPath(outer, path))
    )
  return {
    filesystem: {
      allowWrite: common(paths("allowWrite"), holdsPath),
      denyWrite: paths("denyWrite").flat(),
      denyRead: hidden.flat(),
      allowRead: shown.flat().filter((path) => !isHidden(path))
    },
    network: {
      allowedDomains: common(hosts("allowedDomains"), holdsDomain),
      deniedDomains: hosts("deniedDomains").flat()
    }
  }
}
