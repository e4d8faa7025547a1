/**
 * The help texts and the grammar, both read from the commands' own declarations. The help that `@effect/cli` prints
 * spends eight lines on each flag, and its overview repeats every flag of every command.
 */
import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as HelpDoc from "@effect/cli/HelpDoc"
import type { Usage } from "@effect/cli/Usage"
import * as Option from "effect/Option"
import { stripVTControlCharacters } from "node:util"
import type { Subcommand } from "../commands/command.js"
import * as Layout from "../output/layout.js"
import type * as Argv from "./argv.js"

export const name = "effect-mcp-client"

export const overview = (all: ReadonlyArray<Subcommand>): string => `Usage: ${name} COMMAND [ARGUMENTS] [FLAGS] SERVER

Try an MCP server from a terminal.

Commands:
${Layout.indent(Layout.table(all.map((one) => [one.name, one.summary])))}

SERVER is one of:
  --server NAME [--config FILE]  an entry of a config file
  --url URL                      a remote server
  -- PROGRAM [ARGUMENTS]         a local server; this comes last

Example:
  ${name} call echo message=hello -- npx -y @modelcontextprotocol/server-everything

For a command's flags, run "${name} COMMAND --help".`

const paragraphsOf = (doc: HelpDoc.HelpDoc): ReadonlyArray<string> =>
  stripVTControlCharacters(HelpDoc.toAnsiText(doc))
    .trim()
    .split(/\n\s*\n/)

/** Each argument and flag with its description, which follows a paragraph on its type. */
const rowsOf = (doc: HelpDoc.HelpDoc): ReadonlyArray<readonly [string, string]> => {
  if (doc._tag === "Sequence") return [...rowsOf(doc.left), ...rowsOf(doc.right)]
  if (doc._tag !== "DescriptionList") return []
  return doc.definitions.map(([term, text]) => [paragraphsOf(HelpDoc.p(term)).join(""), paragraphsOf(text)[1] ?? ""])
}

const operandsOf = (part: Usage): ReadonlyArray<string> => {
  if ("left" in part) return [...operandsOf(part.left), ...operandsOf(part.right)]
  if ("usage" in part) return operandsOf(part.usage).map((word) => `[${word}${part._tag === "Repeated" ? "..." : ""}]`)
  return part._tag === "Named" ? part.names.filter((word) => word.startsWith("<")) : []
}

export const of = (one: Subcommand): string => {
  const rows = rowsOf(Command.getHelp(one.command, CliConfig.make({ showBuiltIns: false })))
  const server = rows.some(([term]) => term.startsWith("--env")) ? ["[-- PROGRAM [ARGUMENTS]]"] : []
  const words = [name, one.name, ...operandsOf(Command.getUsage(one.command)), "[FLAGS]", ...server]
  return `Usage: ${words.join(" ")}\n\n${one.summary}\n\n${Layout.indent(Layout.table(rows))}`
}

const flagsOf = (part: Usage, isRepeated = false): ReadonlyArray<readonly [string, Argv.Arity]> => {
  if ("left" in part) return [...flagsOf(part.left), ...flagsOf(part.right)]
  if ("usage" in part) return flagsOf(part.usage, isRepeated || part._tag === "Repeated")
  if (part._tag !== "Named") return []
  const arity = Option.isNone(part.acceptedValues) ? "switch" : isRepeated ? "repeated" : "value"
  return part.names.flatMap((flag) => (flag.startsWith("-") ? [[flag, arity] as const] : []))
}

export const grammar = (all: ReadonlyArray<Subcommand>): Argv.Grammar =>
  new Map(all.map((one) => [one.name, new Map(flagsOf(Command.getUsage(one.command)))]))
