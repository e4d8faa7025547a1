/** VS Code's `sandboxEnabled`, whose rules are in the entry's or the file's `sandbox`. */
import { childOf, isObject, type JsonObject } from "#base/json"
import { excerpt } from "#base/text"
import type { Sandbox } from "#jsonrpc/process/confinement"
import { flag, list, malformed } from "./fields.js"
import { Problem } from "./model.js"
import type { Variables } from "./variables.js"

/** A key that is misspelt or unknown may have been meant to forbid something. */
const partOf = (value: unknown, name: string, keys: ReadonlyArray<string>): JsonObject => {
  const part = value ?? {}
  if (!isObject(part)) throw malformed(`"${name}" must be an object.`)
  const odd = Object.keys(part).find((key) => !keys.includes(key))
  if (odd === undefined) return part
  throw new Problem("Unsupported", `"${name}" has the unknown key "${excerpt(odd)}". It takes ${keys.join(", ")}.`)
}

/** As in VS Code, a server may also write to the `cwd` that its entry names, and may be fetched by `npx`. */
export const read = (
  entry: JsonObject,
  root: JsonObject,
  cwd: string | undefined,
  { expand }: Variables
): Sandbox | undefined => {
  if (!flag(entry, "sandboxEnabled")) return undefined
  const written = entry.sandbox ?? root.sandbox ?? childOf(root.mcp, "sandbox")
  const sandbox = partOf(written, "sandbox", ["filesystem", "network"])
  const files = partOf(sandbox.filesystem, "filesystem", ["allowWrite", "denyWrite", "denyRead", "allowRead"])
  const hosts = partOf(sandbox.network, "network", ["allowedDomains", "deniedDomains"])
  const items = (part: JsonObject, key: string) => (list(part, key) ?? []).map(expand)
  return {
    filesystem: {
      allowWrite: [...items(files, "allowWrite"), "~/.npm", ...(cwd === undefined ? [] : [cwd])],
      denyWrite: items(files, "denyWrite"),
      denyRead: items(files, "denyRead"),
      allowRead: items(files, "allowRead")
    },
    network: {
      allowedDomains: [...items(hosts, "allowedDomains"), "registry.npmjs.org"],
      deniedDomains: items(hosts, "deniedDomains")
    }
  }
}
