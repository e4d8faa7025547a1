/** `servers`: what the config files list. It starts nothing. */
import type * as McpConfig from "effect-mcp-client/McpConfig"
import { usage, withFlags } from "../Failure.js"
import * as Layout from "../output/layout.js"
import { readConfig } from "../server/target.js"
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

const rowOf = (entry: McpConfig.Entry): ReadonlyArray<string> => [
  entry.name,
  (entry.disabled ? "(disabled) " : "") +
    (entry._tag === "Broken" ? `broken: ${withFlags(entry.error.description)}` : entry.summary)
]

const render = (entries: ReadonlyArray<McpConfig.Entry>): string =>
  Array.from(new Set(entries.map((entry) => entry.file)), (file) => {
    const rows = entries.filter((entry) => entry.file === file).map(rowOf)
    return `${file}\n${Layout.indent(Layout.table(rows))}`
  }).join("\n\n")

export const servers: Command.Command = Command.make(
  "servers",
  "List the servers in config files, and start none.",
  { ...Flags.config, json: Flags.json },
  function* (flags) {
    if (flags.program !== undefined) return yield* usage("servers reads config files, and takes no command.")
    const { errors, servers: entries } = yield* readConfig(flags)
    for (const error of errors) yield* Terminal.note(`Skipped ${error.message}`)
    const listed = entries.map((one) => ({
      name: one.name,
      file: one.file,
      disabled: one.disabled,
      ...detailsOf(one)
    }))
    const none = flags.config ? "It lists no servers." : "The usual places list no servers. Try --config FILE."
    yield* Command.output(flags, { servers: listed }, () => render(entries), none)
  }
)
