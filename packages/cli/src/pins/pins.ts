/** A file of pins, and how tools and instructions differ from it. */
import { asObject, canonicalJson, childOf, isObject, parseJson } from "#base/json"
import { unmistakable } from "#base/text"
import { isSameDefinition } from "#client/context/definition"
import type { Tool } from "effect-mcp-client/McpSchema"
import * as Result from "#effect/Result"
import * as Effect from "#effect/Effect"
import * as Layout from "#base/layout"
import { type Failure, usage } from "../Failure.js"

const version = 1

/** The text of each server that has any, by its name in the config. A lone server's name is empty. */
export type Instructions = Readonly<Record<string, string>>

export interface Pins {
  readonly tools: ReadonlyArray<Tool>
  /** A file may lack these, and then says nothing of them. */
  readonly instructions?: Instructions | undefined
}

const byName = (a: string, b: string) => (a < b ? -1 : a > b ? 1 : 0)

/** In the order of their names, and with what would not show in a review escaped. */
export const print = ({ instructions = {}, tools }: Pins): string => {
  const sorted = {
    tools: tools.toSorted((a, b) => byName(a.name, b.name)),
    instructions: Object.fromEntries(Object.entries(instructions).toSorted(([a], [b]) => byName(a, b)))
  }
  return `${unmistakable(JSON.stringify({ version, ...sorted }, undefined, 2))}\n`
}

/** A pin is only compared, so its name is all that it must have. */
const isPin = (value: unknown): value is Tool => typeof childOf(value, "name") === "string"

const isInstructions = (value: unknown): value is Instructions | undefined =>
  value === undefined || (isObject(value) && Object.values(value).every((text) => typeof text === "string"))

/** Fails with the end of a sentence that begins with the file's name. */
export const parse = (text: string): Result.Result<Pins, string> => {
  const { instructions, tools, version: written } = asObject(parseJson(text))
  if (typeof written === "number" && written > version) {
    return Result.fail(`has version ${written}, and this effect-mcp-client reads pins of version ${version}.`)
  }
  return written === version && Array.isArray(tools) && tools.every(isPin) && isInstructions(instructions)
    ? Result.succeed({ tools, instructions })
    : Result.fail("is not a file of pins, or is damaged.")
}

export const read = (file: string, text: string): Effect.Effect<Pins, Failure> =>
  Effect.mapError(Effect.fromResult(parse(text)), (reason) => usage(`${file} ${reason}`))

/** Instructions are compared and shown in the shape of a tool, as `McpToolPins` gives them. */
export const asTools = (instructions: Instructions): ReadonlyArray<Tool & { readonly server?: string }> =>
  Object.entries(instructions).map(([server, description]) => ({
    name: server ? `instructions of ${server}` : "instructions of the server",
    description,
    inputSchema: { type: "object" },
    ...(server && { server })
  }))

export interface Change {
  readonly name: string
  readonly change: "added" | "changed" | "removed"
  readonly pinned?: Tool
  readonly current?: Tool
}

export const changes = (pins: ReadonlyArray<Tool>, tools: ReadonlyArray<Tool>): ReadonlyArray<Change> => {
  // A server may list two tools of one name.
  const named = new Map<string, Array<Tool>>()
  for (const pin of pins) named.set(pin.name, [...(named.get(pin.name) ?? []), pin])
  const listed = new Set(tools.map(({ name }) => name))
  return [
    ...tools.flatMap((current): Array<Change> => {
      const { name } = current
      const [pinned, ...others] = named.get(name) ?? []
      if (pinned === undefined) return [{ name, change: "added", current }]
      const isSame = [pinned, ...others].some((pin) => isSameDefinition(current, pin))
      return isSame ? [] : [{ name, change: "changed", pinned, current }]
    }),
    ...pins.flatMap((pinned): Array<Change> =>
      listed.has(pinned.name) ? [] : [{ name: pinned.name, change: "removed", pinned }]
    )
  ]
}

/** A name whole and on one line, with its white space as it is. */
const label = (name: string): string => JSON.stringify(name).slice(1, -1)

/** Objects are opened this many levels down. */
const maxLevels = 8

/** Values are shown whole, since what was slipped into a description is often at its end. */
const differences = (before: unknown, after: unknown, path: ReadonlyArray<string>): ReadonlyArray<string> => {
  if (isObject(before) && isObject(after) && path.length < maxLevels) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)])
    return [...keys].flatMap((key) => differences(childOf(before, key), childOf(after, key), [...path, key]))
  }
  const [old, now] = [before, after].map((value) =>
    value === undefined ? undefined : (canonicalJson(value) ?? Layout.json(value))
  )
  if (old === now) return []
  return [label(path.join(".")), ...(old ? [`  - ${old}`] : []), ...(now ? [`  + ${now}`] : [])]
}

export const render = ({ change, current, name, pinned }: Change): string => {
  const details = current ? differences(pinned ?? { name }, current, []) : []
  return unmistakable([`${change} ${label(name)}`, ...details.map((line) => `  ${line}`)].join("\n"))
}
