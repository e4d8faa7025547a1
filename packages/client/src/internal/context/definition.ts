/** Holding a call to the definition of its tool that someone has seen and approved. */
import { canonicalJson, childOf, type JsonObject } from "#base/json"
import type { Tool } from "effect-mcp-client/McpSchema"

/** The definition that a call is held to. */
export interface Expected {
  readonly tool: Tool
  /** Whether so much time has passed that the server should be asked for its tools again. */
  readonly isStale: boolean
}

/** A hub gives a tool these, and leaves the rest as the server wrote it. */
const naming = new Set(["name", "server", "originalName"])

const keysOf = (tool: Tool): ReadonlyArray<string> => Object.keys(tool).filter((key) => !naming.has(key))

const isSame = (ours: unknown, theirs: unknown): boolean => {
  if (ours === theirs) return true
  const text = canonicalJson(ours)
  return text !== undefined && text === canonicalJson(theirs)
}

export const isSameDefinition = (a: Tool, b: Tool | undefined): boolean => {
  if (a === b || b === undefined) return a === b
  for (const key of Object.keys(a)) if (!naming.has(key) && !isSame(childOf(a, key), childOf(b, key))) return false
  for (const key of Object.keys(b)) if (!naming.has(key) && !Object.hasOwn(a, key)) return false
  return true
}

/** A tool without the members that only name it. */
export const definitionOf = (tool: Tool): JsonObject =>
  Object.fromEntries(keysOf(tool).map((key) => [key, childOf(tool, key)]))
