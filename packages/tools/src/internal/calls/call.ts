/** A call as hooks see it: a definition and arguments that no longer change, and their digest. */
import { sha256Of } from "#base/digest"
import { canonicalJson, childOf, isTooDeep } from "#base/json"
import { unwritable } from "#base/unwritable"
import { definitionOf } from "#client/context/definition"
import type { JsonObject, Tool } from "effect-mcp-client/McpSchema"

/** A call to a tool, once it has been looked up. */
export interface Call<T extends Tool = Tool> {
  /** The definition of the tool that is to run. Behind `call_tool` or in a script, it is the inner tool. */
  readonly tool: T
  /** Where the tool really comes from, whatever its definition says: its server, and that server's own name for it. */
  readonly origin: { readonly server: string; readonly tool: string }
  /** The arguments that it is to run with. They are a frozen copy, which `run(args)` of `around` can replace. */
  readonly args: JsonObject
  /** A digest of the tool's server, its definition and the arguments. For JSON, it is the same in every process. */
  readonly id: string
  /** The id that a model gave the call, if it came from one. The calls of a script have that of `run_code`. */
  readonly toolCallId?: string | undefined
}

export interface Origin {
  readonly server: string
  /** The server's own name for the tool. */
  readonly tool: string
}

/** Where a tool says that it comes from, as those of a hub do. */
export const statedOriginOf = (tool: Tool): Origin | undefined => {
  const [server, name] = [childOf(tool, "server"), childOf(tool, "originalName") ?? tool.name]
  return typeof server === "string" && typeof name === "string" ? { server, tool: name } : undefined
}

/** The server of a tool that has no other. */
export const unnamed = "tools"

/** A source's own name comes first, so that a server cannot pass its tool off as another's. */
export const originOf = (source: { readonly name?: string | undefined }, tool: Tool): Origin =>
  (source.name === undefined && statedOriginOf(tool)) || { server: source.name ?? unnamed, tool: tool.name }

/** What nests too deeply to be written gets a digest that nothing else has, so no approval covers it. */
export const digestOf = (...parts: ReadonlyArray<unknown>): string =>
  sha256Of(canonicalJson(parts) ?? crypto.randomUUID())

const ids = new WeakMap<Call, string>()

/** The digest is worked out only if someone reads it. All calls share this getter, since V8 is slow to add a new one. */
const id: PropertyDescriptor = {
  enumerable: true,
  get(this: Call) {
    const { args, origin, tool } = this
    if (!ids.has(this)) {
      // Two Sets look alike in JSON, so such a call too gets a digest that no other has.
      const written = isTooDeep(args) || unwritable(args) ? crypto.randomUUID() : args
      ids.set(this, digestOf(origin.server, origin.tool, definitionOf(tool), written))
    }
    return ids.get(this)
  }
}

export const makeCall = (origin: Origin, tool: Tool, args: JsonObject, toolCallId: string | undefined): Call =>
  // The type of `defineProperty` leaves out what it adds.
  Object.defineProperty({ tool, origin, args, toolCallId }, "id", id) as Call
