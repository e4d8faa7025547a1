/** The config that a command works with: the file that was given, or else the usual places. */
import type { FileSystem } from "#effect/FileSystem"
import type { Path } from "#effect/Path"
import * as McpConfig from "effect-mcp-client/McpConfig"
import * as Effect from "#effect/Effect"
import * as Redacted from "#effect/Redacted"
import { type Failure, withFlags } from "../Failure.js"
import * as Layout from "#base/layout"
import * as Terminal from "../terminal/terminal.js"
import type * as Trust from "../trust/trust.js"
import type { ConfigFlags } from "../usage/flags.js"

type Read = Effect.Effect<McpConfig.Discovered, Failure | McpConfig.InvalidConfig, FileSystem | Path>

/** Loaded only in a project that has servers. */
export const trusting: Effect.Effect<typeof Trust> = Effect.promise(() => import("../trust/trust.js"))

const optionsOf = ({ input }: ConfigFlags) => ({
  inputs: Object.fromEntries(input.map(([id, value]) => [id, Redacted.make(value)]))
})

export const readWith = (flags: ConfigFlags, rule: McpConfig.ReadOptions<Failure, FileSystem | Path>): Read => {
  const { config: file } = flags
  const options = { ...optionsOf(flags), ...rule }
  return file === undefined
    ? McpConfig.discover(options)
    : Effect.map(McpConfig.read(file, options), (config) => ({ ...config, files: [file], errors: [] }))
}

/** With the project's entries that the user trusts. A person at a terminal is asked about those that are `wanted`. */
export const readConfig = (flags: ConfigFlags, wanted?: (entry: McpConfig.Entry) => boolean, mayAsk = true): Read =>
  Effect.gen(function* () {
    const lapsed = new Set<string>()
    const trust = (entry: McpConfig.Entry) =>
      Effect.gen(function* () {
        const { ask, standingOf } = yield* trusting
        const standing = yield* standingOf(entry, optionsOf(flags))
        if (standing === "trusted" || standing === "refused") return standing === "trusted"
        if (mayAsk && Terminal.isInteractive && entry._tag !== "Broken" && wanted?.(entry))
          return yield* ask(entry, standing)
        if (standing === "changed" && wanted?.(entry)) lapsed.add(entry.name)
        return false
      })
    const config = yield* readWith(flags, { trust })
    // Here that name has meant the project's server, so a script must not get the user's in its place.
    return { ...config, servers: config.servers.filter(({ name }) => !lapsed.has(name)) }
  })

/** Why an entry is not used, and the way out. */
export const heldBackText = (entry: McpConfig.Entry, { config }: ConfigFlags): string => {
  const name = Layout.oneLine(entry.name)
  if (entry._tag === "Broken") return `This project's ${name} cannot be used: ${withFlags(entry.error.description)}`
  // A name is the project's text, and this line is made to be pasted into a shell.
  const command = `effect-mcp-client trust ${/^\w[\w.-]*$/.test(name) ? name : "NAME"}`
  const flag = config === undefined ? "" : " with the same --config"
  return `This project's ${name} is held back, as it is not trusted. To allow it, run "${command}"${flag}.`
}
