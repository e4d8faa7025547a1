/**
 * One interface for whatever lists tools and runs them. A client and a hub are sources as they stand. A wrapper takes a
 * source and gives one, so wrappers stack, and whatever consumes tools takes any source.
 *
 * ```ts
 * const readOnly = McpToolSource.filter(hub, (tool) => tool.annotations?.readOnlyHint === true)
 * ```
 */
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { currentMillis } from "#major/clock"
import type { CallOptions } from "effect-mcp-client/McpClient"
import type { JsonObject, Tool } from "effect-mcp-client/McpSchema"
import { CallRefused, UnknownTool } from "./internal/errors.js"
import {
  callExactly,
  findTool,
  isSameList,
  type McpToolSource,
  originOf,
  unconfirmed,
  withFinder
} from "./internal/source.js"

export { CallRefused, UnknownTool } from "./internal/errors.js"
export type { McpToolSource } from "./internal/source.js"

/** Lists only the tools that pass. A call to any other fails with `UnknownTool`, and is not sent. */
export const filter = <T extends Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>,
  predicate: (tool: NoInfer<T>) => boolean
): McpToolSource<T, E | ListE | UnknownTool, ListE, R> => {
  const pick = (tools: ReadonlyArray<T>) => tools.filter((tool) => predicate(tool))
  const find = (name: string, options: CallOptions<unknown, unknown> | undefined) =>
    Effect.flatMapEager(findTool(source, name, options), (tool) =>
      predicate(tool) ? Effect.succeed(tool) : Effect.fail(new UnknownTool({ tool: name }))
    )
  return withFinder<T, E | ListE | UnknownTool, ListE, R>(
    find,
    {
      name: source.name,
      listTools: () => Effect.map(source.listTools(), pick),
      watchTools: Stream.changesWith(Stream.map(source.watchTools, pick), isSameList),
      callTool: (name, args, options) =>
        Effect.suspend(() =>
          Effect.flatMapEager(find(name, options), (tool) => {
            if (!unconfirmed.has(tool)) return source.callTool(name, args, options)
            // The call starts the server. If that lists another definition, the predicate has to see it.
            const gone = new UnknownTool({ tool: name })
            return Effect.catchIf(
              callExactly(source, { tool, isStale: false }, args, options, () => gone),
              (error) => error === gone,
              () => Effect.flatMap(find(name, options), () => source.callTool(name, args, options))
            )
          })
        )
    },
    source
  )
}

/** After a hook that took this many milliseconds, the server is asked whether the tool is still the same. */
const staleAfter = 1000

const changed = "the tool has changed since it was approved. Look at its new definition, and call it again."

/** A call that waits for approval. */
export interface Call<T extends Tool = Tool> {
  /** The definition of the tool that is to run. */
  readonly tool: T
  /** The arguments that it is to run with. */
  readonly args: JsonObject
}

/**
 * Asks the hook before each call, in the caller's fiber and with the caller's services. Only `true` lets the call
 * through.
 *
 * Any other answer, or a failure of the hook, makes the call fail with `CallRefused`, and a model is shown the
 * `reason`. The call is also refused if the tool's definition changes between being shown to the hook and being sent.
 */
export const approve = <T extends Tool, E = never, ListE = never, R = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  hook: (call: Call<NoInfer<T>>) => Effect.Effect<boolean | { readonly reason: string }, unknown, R2>
): McpToolSource<T, E | ListE | UnknownTool | CallRefused, ListE, R | R2> => {
  const refusal = (tool: T, why: { readonly reason?: string; readonly cause?: unknown }) =>
    new CallRefused({ ...originOf(source, tool), ...why })
  const ask = <E2, R3>(
    clock: Clock.Clock,
    tool: T,
    args: JsonObject | undefined,
    options: CallOptions<E2, R3> | undefined
  ) => {
    const shownAt = currentMillis(clock)
    return Effect.matchEffect(hook({ tool, args: args ?? {} }), {
      onFailure: (cause) => Effect.fail(refusal(tool, { reason: "it could not be approved.", cause })),
      onSuccess: (answer) => {
        if (answer !== true) return Effect.fail(refusal(tool, answer ? { reason: answer.reason } : {}))
        const isStale = currentMillis(clock) - shownAt >= staleAfter
        return callExactly(source, { tool, isStale }, args, options, () => refusal(tool, { reason: changed }))
      }
    })
  }
  return withFinder<T, E | ListE | UnknownTool | CallRefused, ListE, R | R2>(
    (name, options) => findTool(source, name, options),
    {
      name: source.name,
      listTools: () => source.listTools(),
      watchTools: source.watchTools,
      callTool: (name, args, options) =>
        Clock.clockWith((clock) =>
          Effect.flatMapEager(findTool(source, name, options), (tool) => ask(clock, tool, args, options))
        )
    },
    source
  )
}
