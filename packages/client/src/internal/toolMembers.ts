/** The members of a client that run a tool. Each takes the same road, and differs only in how it is sent at the end. */
import * as Effect from "#effect/Effect"
import * as Fiber from "#effect/Fiber"
import * as Stream from "#effect/Stream"
import * as Broadcast from "#base/broadcast"
import { isObject, type JsonObject } from "#base/json"
import { notSent } from "#jsonrpc/errors"
import type { McpError } from "effect-mcp-client/McpError"
import type { CallToolResult, Progress } from "effect-mcp-client/McpSchema"
import type { McpTool } from "effect-mcp-client/McpTool"
import type { ToolEvent } from "./context/model.js"
import type { CallOptions } from "./context/options.js"
import type { Call } from "./features/tools.js"
import * as TypedTools from "./features/typedTools.js"
import { labelOf } from "./session/telemetry.js"
import type { Internals, McpClient } from "./types.js"

/** What a client does with a call that has passed every hook. */
export type Send = <E, R>(
  client: Internals,
  call: Call,
  options: CallOptions<E, R> | undefined
) => Effect.Effect<CallToolResult, McpError | E, R>

/** Takes a call past the hooks, if there are any, and has `send` send it. */
export type Road = <E, R>(
  name: string,
  args: JsonObject | undefined,
  options: CallOptions<E, R> | undefined,
  send?: Send
) => Effect.Effect<CallToolResult, McpError | E, R>

/** Waits for the result, through a task if the call becomes one. */
export const sendAndWait: Send = ({ operations, tools }, call, options) =>
  operations.run({ method: "tools/call", target: call.name }, options, (operation) =>
    tools.send(operation, call, (reply) => tools.complete(operation, reply))
  )

/** For a call that has waited for a person: the server is asked again whether its tool is the one that was shown. */
export const afterWaiting =
  (send: Send): Send =>
  (client, call, options) =>
    send(client, { ...call, expected: call.expected && { ...call.expected, isStale: true } }, options)

const sendRaw =
  (params: JsonObject): Send =>
  ({ operations, tools }, call, options) => {
    const body = tools.request("tools/call", { ...params, name: call.name, arguments: call.args }, call)
    const sent = operations.run({ method: "tools/call", target: call.name }, options, body)
    // `request` gives it to its caller as unknown.
    return Effect.map(sent, (result) => result as CallToolResult)
  }

export const toolMembers = (
  { context, operations, tools }: Internals,
  road: Road
): Pick<McpClient, "call" | "callTool" | "request" | "stream" | "streamTool"> => {
  /** The call has a fiber of its own, so that a slow reader never delays the reply. */
  const streamTool: McpClient["streamTool"] = (name, args, options) =>
    Stream.unwrap(
      Effect.gen(function* () {
        const events = Broadcast.make<Progress>({
          onDropped: (count) => context.report("Dropped", `a slow listener lost ${count} of the progress events`)
        })
        const published = yield* events.subscribe
        const progress = options?.onProgress ? Stream.tap(published, options.onProgress) : published
        const onProgress = (event: Progress) => Effect.sync(() => events.publish(event))
        const call = Effect.interruptible(road(name, args, { ...options, onProgress }))
        const fiber = yield* Effect.forkScoped(Effect.ensuring(call, Effect.sync(events.end)))
        return Stream.concat(
          Stream.map(progress, (event) => ({ _tag: "Progress", ...event }) as const),
          Stream.fromEffect(Effect.map(Fiber.join(fiber), (result) => ({ _tag: "Done", result }) as const))
        )
      })
    )

  const optionsOf = <I, O, E, R>(tool: McpTool<I, O>, options: CallOptions<E, R> | undefined) =>
    tool.idempotent ? { ...options, idempotent: options?.idempotent ?? true } : options
  // The input may be left out only where its type admits undefined.
  const encode = <I, O>(tool: McpTool<I, O>, input: I | undefined) => TypedTools.encode(context.name, tool, input as I)

  return {
    callTool: (name, args, options) => road(name, args, options),
    streamTool,
    call: (tool, ...[input, options]) =>
      encode(tool, input).pipe(
        Effect.flatMap((args) => road(tool.name, args, optionsOf(tool, options))),
        Effect.flatMap((result) => TypedTools.decode(context, tool, result))
      ),
    stream: <I, O, E, R>(tool: McpTool<I, O>, input?: I, options?: CallOptions<E, R>) =>
      Stream.flatMap(Stream.fromEffect(encode(tool, input)), (args) =>
        streamTool(tool.name, args, optionsOf(tool, options))
      ).pipe(
        Stream.mapEffect((event) =>
          event._tag === "Progress"
            ? Effect.succeed<ToolEvent<O>>(event)
            : Effect.map(TypedTools.decode(context, tool, event.result), (result): ToolEvent<O> => ({
                _tag: "Done",
                result
              }))
        )
      ),
    request: (method, params, options) => {
      if (method !== "tools/call")
        return operations.run(labelOf(method, params), options, tools.request(method, params))
      const { arguments: args, name } = params ?? {}
      if (typeof name !== "string") return notSent(context.name, method, ["name"], "expected a string")
      if (args !== undefined && !isObject(args))
        return notSent(context.name, method, ["arguments"], "expected an object")
      return road(name, args, options, sendRaw({ ...params }))
    }
  }
}
