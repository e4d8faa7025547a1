/**
 * The tools of a client, a hub or any other source, as a toolkit for Effect's `LanguageModel`.
 *
 * ```ts
 * LanguageModel.generateText({ prompt, toolkit: McpToolkit.make(hub) })
 * ```
 *
 * Each tool result has two sides. `result` is for the host: the whole `CallToolResult`, or a typed `Failure`.
 * `encodedResult` is what the model reads: text of a bounded length, with a note in place of binary content.
 */
import type { Prompt } from "#effect/ai/Prompt"
import type * as AiTool from "#effect/ai/Tool"
import type * as Toolkit from "#effect/ai/Toolkit"
import * as Context from "#effect/Context"
import type { Input as DurationInput } from "#effect/Duration"
import * as Effect from "#effect/Effect"
import type { NoInfer } from "#effect/Types"
import { type Dynamic, dynamicToolkit, type HandlerResult } from "#major/ai"
import { unchecked } from "#major/schema"
import { explain } from "#tools/mistakes"
import { callOffered } from "#tools/modelCall"
import * as Render from "#tools/render"
import * as Parameters from "#tools/schema/parameters"
import { originOf } from "#tools/source"
import { isForModel } from "#tools/visibility"
import type { McpClient } from "effect-mcp-client/McpClient"
import { type McpError, ToolFailed } from "effect-mcp-client/McpError"
import type { HubError, McpHub, Tool as HubTool } from "effect-mcp-client/McpHub"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import { type McpToolSource, UnknownTool } from "effect-mcp-client/McpToolSource"
import * as Images from "./internal/images.js"
import * as Tools from "./internal/tool.js"

/** Why a call gave no result. Bad arguments are an `InvalidPayload`, and a result with `isError` is a `ToolFailed`. */
export type Failure = HubError | ToolFailed

/** An MCP tool in a toolkit. Its failures go back to the model, and never fail a generation. */
export type Tool<E = never> = Dynamic<McpSchema.CallToolResult, Failure | E>

/** The tools of one moment, with their handlers. `E` is what else its source may fail a call with. */
export type McpToolkit<E = never> = Toolkit.WithHandler<Record<string, Tool<E>>>

/** Which tools a model gets, and what it reads of their results. */
export interface Options<T extends McpSchema.Tool = McpSchema.Tool> {
  /** Picks the tools to offer. By default, all are offered. */
  readonly filter?: ((tool: T) => boolean) | undefined
  /** How many characters of a result the model reads. The middle of a longer one is left out. Defaults to 50,000. */
  readonly maxResultLength?: number | undefined
  /**
   * Gives the JSON value that the model reads of a result, or `undefined` for the usual text. By default, the model
   * reads the usual text.
   */
  readonly render?: ((result: McpSchema.CallToolResult, tool: T) => unknown) | undefined
  /** How long a call may go without an answer or progress. Defaults to the client's `timeout`. */
  readonly timeout?: DurationInput | undefined
  /** Runs for each progress event of each call. By default, nothing runs. */
  readonly onProgress?: ((progress: McpSchema.Progress, tool: T) => Effect.Effect<unknown>) | undefined
}

const adapted = new WeakMap<McpSchema.JsonSchema, Parameters.Parameters>()

/** A toolkit is made for each generation, and a schema is adapted once. */
const parametersOf = ({ inputSchema }: McpSchema.Tool): Parameters.Parameters => {
  const parameters = adapted.get(inputSchema) ?? Parameters.plain(inputSchema)
  adapted.set(inputSchema, parameters)
  return parameters
}

const run = <T extends McpSchema.Tool, E, R>(
  source: McpToolSource<T, E, unknown, R>,
  tool: T,
  params: unknown,
  { onProgress, timeout }: Options<T>
): Effect.Effect<McpSchema.CallToolResult, Failure | E, R> =>
  Effect.gen(function* () {
    const result = yield* callOffered(source, { tool, parameters: parametersOf(tool) }, params, {
      timeout,
      onProgress: onProgress && ((progress) => onProgress(progress, tool))
    })
    return result.isError ? yield* new ToolFailed({ ...originOf(source, tool), result }, unchecked) : result
  })

const handle = <T extends McpSchema.Tool, E, R>(
  source: McpToolSource<T, E, unknown, R>,
  name: string,
  tool: T | undefined,
  params: unknown,
  options: Options<T>
): Effect.Effect<HandlerResult<McpSchema.CallToolResult, Failure | E>, never, R> => {
  const maxLength = options.maxResultLength ?? Render.defaultMaxLength
  const show = (result: McpSchema.CallToolResult) =>
    (tool && options.render?.(result, tool)) ?? Render.result(result, maxLength)
  const outcome = tool ? run(source, tool, params, options) : Effect.fail(new UnknownTool({ tool: name }))
  return Effect.match(outcome, {
    onSuccess: (result) => ({ isFailure: false, result, encodedResult: show(result) }),
    onFailure: (error) => ({
      isFailure: true,
      result: error,
      encodedResult: error instanceof ToolFailed ? show(error.result) : Render.shorten(explain(error), maxLength)
    })
  })
}

/**
 * A toolkit that follows the list of tools. Pass the Effect itself as `toolkit`, and each generation gets the tools of
 * that moment. Input schemas are adapted to what providers accept, and arguments are checked against the server's own.
 */
export function make(hub: McpHub, options?: Options<HubTool>): Effect.Effect<McpToolkit>
export function make<T extends McpSchema.Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>,
  options?: Options<NoInfer<T>>
): Effect.Effect<McpToolkit<NoInfer<Exclude<E, Failure>>>, NoInfer<ListE>, NoInfer<R>>
export function make(source: McpClient | McpHub, options?: Options): Effect.Effect<McpToolkit, McpError>
export function make(
  source: McpToolSource<McpSchema.Tool, unknown, unknown, unknown>,
  given: Options<never> = {}
): Effect.Effect<unknown, unknown, unknown> {
  // Each overload ties the callbacks to the tools of its source.
  const options = given as Options
  return Effect.gen(function* () {
    const services = yield* Effect.context<unknown>()
    const listed = yield* source.listTools()
    const tools = yield* Tools.byModelName(
      listed.filter((tool) => isForModel(tool) && (options.filter?.(tool) ?? true))
    )
    return dynamicToolkit(
      Object.fromEntries(
        Array.from(tools, ([name, tool]): [string, Tool<unknown>] => [
          name,
          Tools.describe(name, tool, parametersOf(tool).schema)
        ])
      ),
      (name, params) =>
        Effect.updateContext(handle(source, name, tools.get(name), params, options), (own: Context.Context<never>) =>
          Context.merge(services, own)
        )
    )
  })
}

/**
 * The images in a response's tool results, as a prompt for the next generation. Effect's providers send a tool's result
 * as text, so only a user message can show a model an image. The prompt is empty where there is none.
 */
export const images = (response: {
  readonly toolResults: ReadonlyArray<{ readonly id: string; readonly name: string; readonly result: unknown }>
}): Prompt => Images.promptOf(response.toolResults)

/**
 * Puts a toolkit of your own, or a second MCP one, beside an MCP toolkit. Where a name is in both, the first keeps it
 * and a warning is logged.
 */
export const merge = <Own extends Record<string, AiTool.Any>, E1, R1, E2, R2, F = never>(
  first: Effect.Effect<Toolkit.WithHandler<Own>, E1, R1>,
  second: Effect.Effect<McpToolkit<F>, E2, R2>
): Effect.Effect<Toolkit.WithHandler<Record<string, Own[keyof Own] | Tool<F>>>, E1 | E2, R1 | R2> =>
  Effect.gen(function* () {
    const [own, mcp] = yield* Effect.all([first, second])
    const isOwn = (name: string) => Object.hasOwn(own.tools, name)
    const hidden = Object.keys(mcp.tools).filter(isOwn)
    if (hidden.length > 0) yield* Effect.logWarning(`Two toolkits have ${hidden.join(", ")}. The first one's are used.`)
    const handle = (name: string, ...rest: [never]) =>
      isOwn(name) ? own.handle(name, ...rest) : mcp.handle(name, ...rest)
    const merged: unknown = { tools: { ...mcp.tools, ...own.tools }, handle }
    // Each name leads to the toolkit that has its tool, which the types of an open record cannot say.
    return merged as Toolkit.WithHandler<Record<string, Own[keyof Own] | Tool<F>>>
  })
