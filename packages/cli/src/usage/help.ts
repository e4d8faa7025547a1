/** The help texts, made from the commands' own declarations. */
import * as Layout from "#base/layout"
import type { Declaration, Parameter } from "./flags.js"

export const name = "effect-mcp-client"

export const overview = (all: ReadonlyArray<Declaration>): string => `Usage: ${name} COMMAND [ARGUMENTS] [FLAGS] SERVER

Try an MCP server from a terminal.

Commands:
${Layout.indent(Layout.table(all.map((one) => [one.name, one.summary])))}

SERVER is one of:
  --server NAME [--config FILE]  an entry of a config file
  --url URL                      a remote server
  --session NAME                 one that "session start" keeps running
  -- PROGRAM [ARGUMENTS]         a local server; this comes last

For every server of a config, give --config FILE alone, or --all.
With --json-stderr, failures, saved paths and notes are lines of JSON.

Example:
  ${name} call echo message=hello -- npx -y @modelcontextprotocol/server-everything

For a command's flags, run "${name} COMMAND --help".`

const termOf = ({ count, name, placeholder }: Parameter): string =>
  `${name}${placeholder === undefined ? "" : ` ${placeholder}`}${count === "repeated" ? "..." : ""}`

export const of = (command: Declaration): string => {
  const parameters = Object.values(command.parameters)
  const operands = parameters
    .filter((one) => one.name.startsWith("<"))
    .map((one) => (one.count === "required" ? termOf(one) : `[${termOf(one)}]`))
  const program = "env" in command.parameters ? ["[-- PROGRAM [ARGUMENTS]]"] : []
  const usage = [name, command.name, ...operands, "[FLAGS]", ...program].join(" ")
  const rows = parameters.map((one) => [termOf(one), one.description])
  return `Usage: ${usage}\n\n${command.summary}\n\n${Layout.indent(Layout.table(rows))}`
}
