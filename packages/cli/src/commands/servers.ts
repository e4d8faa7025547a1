/** `servers`: what the config files list. It starts nothing. */
import type * as McpConfig from "effect-mcp-client/McpConfig"
import { usage, withFlags } from "../Failure.js"
import * as Layout from "#base/layout"
import { readConfig } from "../server/config.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

/** Of variables and headers, only the names. */
const detailsOf = (entry: McpConfig.Entry) => {
  switch (entry._tag) {
    case "Stdio":
      return { transport: "stdio", summary: entry.summary, env: Object.keys(entry.env) }
    case "Remote":
      return { transport: entry.transport, summary: entry.summary, headers: Object.keys(entry.headers) }
    case "Broken":
      return { error: withFlags(entry.error.description) }
  }
}

const rowOf = (entry: McpConfig.Entry, isHeld: boolean): ReadonlyArray<string> => [
  entry.name,
  (entry.disabled ? "(disabled) " : "") +
    (entry._tag === "Broken" ? `broken: ${withFlags(entry.error.description)}` : entry.summary),
  isHeld ? "(held back)" : ""
]

const render = (entries: ReadonlyArray<McpConfig.Entry>, held: ReadonlySet<McpConfig.Entry>): string =>
  Array.from(new Set(entries.map((entry) => entry.file)), (file) => {
    const rows = entries.filter((entry) => entry.file === file).map((entry) => rowOf(entry, held.has(entry)))
    return `${file}\n${Layout.indent(Layout.table(rows))}`
  }).join("\n\n")

export const servers: Command.Command = Command.make(
  "servers",
  "List the servers in config files, and start none.",
  { ...Flags.config, json: Flags.json },
  function* (flags) {
    if (flags.program !== undefined) return yield* usage("servers reads config files, and takes no command.")
    const { errors, heldBack, servers: counted } = yield* readConfig(flags)
    const [entries, held] = [[...heldBack, ...counted], new Set(heldBack)]
    for (const error of errors) yield* Terminal.note(`Skipped ${error.message}`)
    const listed = entries.map((one) => ({
      name: one.name,
      file: one.file,
      scope: one.scope,
      heldBack: held.has(one),
      disabled: one.disabled,
      ...detailsOf(one)
    }))
    const none = flags.config ? "It lists no servers." : "The usual places list no servers. Try --config FILE."
    yield* Command.output(flags, { servers: listed }, () => render(entries, held), none)
    if (held.size > 0 && !flags.json) {
      yield* Terminal.note('To allow a server that is held back, run "effect-mcp-client trust NAME".')
    }
  }
)
