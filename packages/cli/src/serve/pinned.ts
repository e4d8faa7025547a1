/** A hub's tools and instructions, as far as a file of pins has them. */
import * as Effect from "#effect/Effect"
import { quote } from "#base/text"
import { isSameDefinition } from "#client/context/definition"
import { originOf } from "#tools/calls/call"
import { type Guard, guarded } from "#tools/calls/route"
import { coreOf, sourceOf } from "#tools/source"
import { ToolChanged } from "effect-mcp-client/McpError"
import type { HubError, McpHub } from "effect-mcp-client/McpHub"
import type { Tool } from "effect-mcp-client/McpSchema"
import type { McpToolSource } from "effect-mcp-client/McpToolSource"
import type { Pins } from "../pins/pins.js"
import * as Terminal from "../terminal/terminal.js"

export const pinned = (hub: McpHub, { instructions = {}, tools }: Pins): McpToolSource<Tool, HubError, never> => {
  const pins = new Map(tools.map((tool) => [tool.name, tool]))
  const noted = new Set<string>()
  const matches = (tool: Tool) => isSameDefinition(tool, pins.get(tool.name))
  const note = ({ name }: Tool) =>
    noted.has(name) || !noted.add(name)
      ? Effect.void
      : Terminal.note(
          `The tool ${quote(name)} is held back, as it is not as pinned. See "diff", and accept it with "pin".`
        )
  const guard: Guard = {
    admit: (all) =>
      Effect.as(
        Effect.forEach(
          all.filter((tool) => !matches(tool)),
          note
        ),
        all.filter(matches)
      ),
    check: (tool, listing) =>
      matches(tool) ? Effect.void : Effect.fail(new ToolChanged({ ...originOf(listing, tool), heldBack: true })),
    withholds: (server, text) => instructions[server] !== text
  }
  return sourceOf(undefined, guarded(coreOf(hub), guard))
}
