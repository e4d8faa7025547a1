/** Our own tools, such as `call_tool`, which only carry a model to other tools. Guards judge those, and not these. */
import * as Effect from "#effect/Effect"
import { snapshotOf } from "#base/snapshot"
import { CallRefused } from "effect-mcp-client/McpError"
import type { CallToolResult, JsonObject, Tool } from "effect-mcp-client/McpSchema"
import { makeCall, originOf } from "./call.js"
import type { Guard, Options, Prepared, Route, Untyped } from "./route.js"

/**
 * Known by the schema, which survives a spread and which no server can write. A copy that is not known is judged like any
 * tool, and its inner tools are judged all the same.
 */
const schemas = new WeakSet<object>()

export const carrier = (tool: Tool): Tool => {
  schemas.add(tool.inputSchema)
  return tool
}

export const isCarrier = (tool: Tool): boolean => schemas.has(tool.inputSchema)

/** The route from a carrier to its inner tools. */
export const behind = (route: Route): Route =>
  route.passed ? { ...route, guards: [...route.guards, ...route.passed], passed: undefined } : route

/**
 * Guards reach an inner tool through a user's source in the fiber's context, which that source can lose, by a queue or a
 * Promise. So the arguments also say which guards are due.
 */
const Due = Symbol("effect-mcp-client/guards")

const dueFor = (args: JsonObject | undefined): ReadonlyArray<Guard> => Reflect.get(args ?? {}, Due) ?? []

/** A copy of a carrier's arguments, for a user's source. */
export const handedOver = (args: JsonObject | undefined, { guards }: Route): JsonObject => {
  const due = [...dueFor(args), ...guards]
  return due.length === 0 ? snapshotOf(args) : { ...snapshotOf(args), [Due]: due }
}

const outOfReach =
  "a wrapper took it to another fiber, where the hooks outside that wrapper cannot judge it. Put them inside the source that lists this tool."

export const requireGuards = (
  source: { readonly name?: string | undefined },
  tool: Tool,
  args: JsonObject | undefined,
  route: Route
): Effect.Effect<void, CallRefused> =>
  dueFor(args).every((guard) => behind(route).guards.includes(guard))
    ? Effect.void
    : Effect.fail(new CallRefused({ ...originOf(source, tool), reason: outOfReach }))

export const prepareCarrier = (
  source: { readonly name?: string | undefined },
  tool: Tool,
  args: JsonObject | undefined,
  route: Route,
  run: (options: Options) => Untyped<CallToolResult>
): Prepared => {
  const origin = originOf(source, tool)
  const call = makeCall(origin, tool, args ?? {}, route.toolCallId)
  return { call, origin, run, asks: () => Effect.succeed([]), expected: () => undefined }
}
