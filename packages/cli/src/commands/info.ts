/** `info`: what a server says of itself. */
import { asObject } from "#base/json"
import type { Server } from "effect-mcp-client/McpClient"
import * as Layout from "#base/layout"
import * as Connection from "../server/connect.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

const featuresOf = (capability: unknown): string =>
  Object.entries(asObject(capability))
    .flatMap(([name, value]) => (value ? [name] : []))
    .join(", ")

const render = ({ capabilities, info, instructions, protocolVersion }: Server): string => {
  const rows = Object.entries(capabilities).map(([name, capability]) => [name, featuresOf(capability)])
  return [
    `${Layout.oneLine(`${info.name} ${info.version}`)} speaks ${protocolVersion}`,
    `Capabilities:\n${Layout.indent(Layout.table(rows) || "none")}`,
    `Instructions:\n${Layout.indent(instructions || "none")}`
  ].join("\n\n")
}

export const info: Command.Command = Command.make(
  "info",
  "Show a server's name, capabilities and instructions.",
  { ...Flags.server, json: Flags.json },
  function* (flags) {
    const server = yield* (yield* Connection.open(flags)).mcp.server
    const { capabilities, instructions, protocolVersion } = server
    const result = { info: server.info, protocolVersion, capabilities, instructions }
    yield* Command.output(flags, result, () => render(server))
  }
)
