/** Holding a call to the definition of its tool that someone has seen and approved. */
import { canonicalJson, childOf } from "#base/json"
import { notSent } from "#jsonrpc/errors"
import { InvalidPayload } from "effect-mcp-client/McpError"
import type { Tool } from "effect-mcp-client/McpSchema"

/** What a wrapper adds to the options of a call. */
export interface Expected {
  readonly tool: Tool
  /** Whether so much time has passed that the server should be asked for its tools again. */
  readonly isStale: boolean
}

/** The `listTools` of each source that heeds `Expected`. A user's copy that lists other tools is not among them. */
export const heedsExpected: WeakSet<object> = new WeakSet()

/** A hub gives a tool these, and leaves the rest as the server wrote it. */
const naming = new Set(["name", "server", "originalName"])

const keysOf = (tool: Tool): ReadonlyArray<string> => Object.keys(tool).filter((key) => !naming.has(key))

export const isSameDefinition = (a: Tool, b: Tool | undefined): boolean => {
  if (a === b || b === undefined) return a === b
  const isSameAt = (key: string): boolean => {
    const [ours, theirs] = [childOf(a, key), childOf(b, key)]
    if (ours === theirs) return true
    const text = canonicalJson(ours)
    return text !== undefined && text === canonicalJson(theirs)
  }
  return keysOf(a).every(isSameAt) && keysOf(b).every((key) => Object.hasOwn(a, key))
}

const reason = "the tool's definition has changed since it was shown"

export const definitionChanged = (server: string): InvalidPayload => notSent(server, "tools/call", [], reason)

export const isDefinitionChanged = (error: unknown): boolean =>
  error instanceof InvalidPayload && error.reason === reason
