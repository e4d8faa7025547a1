/**
 * The tools of a client, a hub or any other source, as a toolkit for Effect's `LanguageModel`.
 *
 * ```ts
 * LanguageModel.generateText({ prompt, toolkit: McpToolkit.make(hub) })
 * ```
 *
 * Each tool result has two sides. `result` is for the host: the whole `CallToolResult`, or a typed `Failure`.
 * `encodedResult` is what the model reads: text of a bounded length, with a note in place of binary content. On Effect 4,
 * a result with images also has `modelOutput`, which a provider sends in its place.
 */
import type { Prompt } from "#effect/ai/Prompt"
import type * as AiTool from "#effect/ai/Tool"
import type * as Toolkit from "#effect/ai/Toolkit"
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import type { NoInfer } from "#effect/Types"
import { type AsToolkit, type Dynamic, dynamicToolkit, unlistedTool } from "#major/ai"
import { logWarning } from "#base/tracing"
import type { HandlerResult } from "#common/ai"
import { type Answer, answerer, type AnySource, filtered } from "#tools/answer"
import { foundIn, keepingFound } from "#tools/found"
import { mediaTypes } from "#tools/images"
import type { Offer } from "#tools/modelCall"
import { isModelName } from "#tools/modelName"
import { isDeferred, type ModelOptions } from "#tools/modelOptions"
import * as Parameters from "#tools/schema/parameters"
import { shownOf } from "#tools/shown"
import { isBareClient } from "#tools/source"
import { isForModel } from "#tools/visibility"
import type { ToolFailed } from "effect-mcp-client/McpError"
import type { HubError } from "effect-mcp-client/McpHub"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import type { McpToolSource } from "effect-mcp-client/McpToolSource"
import * as Approvals from "./internal/approvals.js"
import * as Images from "./internal/images.js"
import * as Tools from "./internal/tool.js"

/** Why a call gave no result. Bad arguments are an `InvalidPayload`, and a result with `isError` is a `ToolFailed`. */
export type Failure = HubError | ToolFailed

/** An MCP tool in a toolkit. Its failures go back to the model, and never fail a generation. */
export type Tool<E = never> = Dynamic<McpSchema.CallToolResult, Failure | E>

/** The tools of one moment, with their handlers. `E` is what else its source may fail a call with. */
export type McpToolkit<E = never> = Toolkit.WithHandler<Record<string, Tool<E>>>

/** An Effect that gives the toolkit `A`. `LanguageModel` takes it as its `toolkit`, and then fails with `E` too. */
export type ToolkitEffect<A, E = never, R = never> = AsToolkit<A, E, R>

/** Which tools a model gets, and what it reads of their results. */
export interface Options<T extends McpSchema.Tool = McpSchema.Tool> extends ModelOptions<T> {}

const adapted = new WeakMap<McpSchema.JsonSchema, Parameters.Parameters>()

/** A toolkit is made for each generation, and a schema is adapted once. */
const parametersOf = (tool: McpSchema.Tool): Parameters.Parameters => {
  const { inputSchema } = shownOf(tool)
  const parameters = adapted.get(inputSchema) ?? Parameters.plain(inputSchema)
  adapted.set(inputSchema, parameters)
  return parameters
}

const resultOf = ({ output, ...forHost }: Answer): HandlerResult<McpSchema.CallToolResult, unknown> => ({
  isFailure: forHost.isFailure,
  result: forHost.isFailure ? forHost.result : Images.keep(forHost.result, output),
  encodedResult: output.value,
  modelOutput: Images.modelOutputOf(output)
})

/**
 * `LanguageModel` fails a generation in which a model calls a name that the toolkit lacks, so the toolkit has those that
 * a search has shown. They are sorted, so that a provider which does send them sees few changes.
 */
const foundTools = (source: AnySource, offers: ReadonlyMap<string, Offer>, { filter }: Options) =>
  [...foundIn(source).values()]
    .flatMap((tool) => ((filter?.(tool) ?? true) ? [tool.name] : []))
    .filter((name) => isModelName(name) && !offers.has(name))
    .toSorted()
    .map((name): [string, Tool<unknown>] => [name, unlistedTool(name, "Use it as search_tools says.")])

const toolkitOf = (given: AnySource, options: Options) =>
  Effect.gen(function* () {
    const services = yield* Effect.context<unknown>()
    const withServices = <A>(effect: Effect.Effect<A, never, unknown>) =>
      Effect.updateContext(effect, (own: Context.Context<never>) => Context.merge(services, own))
    const source = filtered(given, options)
    const tools = yield* Tools.byModelName((yield* source.listTools()).filter(isForModel))
    const offers = new Map(Array.from(tools, ([name, tool]) => [name, { tool, parameters: parametersOf(tool) }]))
    const approvals = Approvals.make(source, options)
    const answer = answerer(source, offers, mediaTypes, options)

    const describe = (name: string, offer: Offer): Tool<unknown> =>
      Tools.describe(name, offer.tool, offer.parameters.schema, {
        isDeferred: isDeferred(options, offer.tool),
        needsApproval: isBareClient(given)
          ? undefined
          : (params, toolCallId) => withServices(approvals.isNeeded({ offer, params, toolCallId }))
      })
    const offered = Object.fromEntries(Array.from(offers, ([name, offer]) => [name, describe(name, offer)]))
    return dynamicToolkit(
      () =>
        foundIn(given).size === 0 ? offered : { ...offered, ...Object.fromEntries(foundTools(given, offers, options)) },
      (name, params, toolCallId) => {
        const run = offers.has(name) ? approvals.run : approvals.runUnlisted
        const answered = answer(name, params, (target) => run({ ...target, toolCallId }))
        return withServices(Effect.map(keepingFound(given, answered), resultOf))
      }
    )
  })

/**
 * A toolkit that follows the list of tools. Pass the Effect itself as `toolkit`, and each generation gets the tools of
 * that moment. Input schemas are adapted to what providers accept, and arguments are checked against the server's own.
 *
 * On Effect 4, a hook's `"ask"` becomes a request for approval. Effect 3 has none, so there it is a refusal.
 *
 * If the tools cannot be listed, the generation fails with the source's error. Run the Effect yourself to fix the list.
 * A server's hints become annotations such as `Tool.Readonly`.
 *
 * Each of `response.toolResults` has a `result` for your program and an `encodedResult` that the model reads:
 *
 * | What happened | `result` | The model reads |
 * | --- | --- | --- |
 * | The tool returned text | The `CallToolResult` | The text, with its middle cut out past `maxResultLength` |
 * | It returned an image, audio or a blob | The same | `[image, image/png, 4096 bytes, not shown]` |
 * | It returned only `structuredContent`  | The same | That JSON |
 * | It set `isError` | `ToolFailed` | The tool's text |
 * | The arguments were invalid | `InvalidPayload` | What is wrong with them. Nothing was sent |
 * | The call was refused or failed | That error | Its message, without stderr or a response body |
 *
 * The last three have `isFailure: true`, and none of them fails the generation. A model reads `content`, and after it
 * `structuredContent` unless the text repeats that. Your credentials are masked in both.
 *
 * The process remembers up to 10,000 calls that wait for approval, by their id and arguments. It refuses one that it
 * does not know, and two that differ in nothing but their tools' definitions.
 */
export const make = <T extends McpSchema.Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>,
  options: Options<NoInfer<T>> = {}
): ToolkitEffect<McpToolkit<NoInfer<Exclude<E, Failure>>>, NoInfer<ListE>, NoInfer<R>> => {
  // The callbacks are given only this source's tools, and the toolkit fails as the source does.
  const toolkit: Effect.Effect<unknown, unknown, unknown> = toolkitOf(source, options as Options)
  return toolkit as ToolkitEffect<McpToolkit<Exclude<E, Failure>>, ListE, R>
}

/**
 * The images in a response's tool results, as a prompt for the next generation. It is for a provider that sends a tool's
 * result as text, as all do on Effect 3, so that only a user message can show an image. It is empty where there is none.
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
): ToolkitEffect<Toolkit.WithHandler<Record<string, Own[keyof Own] | Tool<F>>>, E1 | E2, R1 | R2> => {
  const merged: Effect.Effect<unknown, E1 | E2, R1 | R2> = Effect.gen(function* () {
    const [own, mcp] = yield* Effect.all([first, second])
    const isOwn = (name: string) => Object.hasOwn(own.tools, name)
    const hidden = Object.keys(mcp.tools).filter(isOwn)
    if (hidden.length > 0) yield* logWarning(`Two toolkits have ${hidden.join(", ")}. The first one's are used.`)
    return {
      get tools() {
        return { ...mcp.tools, ...own.tools }
      },
      handle: (name: string, ...rest: [never]) => (isOwn(name) ? own.handle(name, ...rest) : mcp.handle(name, ...rest))
    }
  })
  // Each name leads to the toolkit that has its tool, which the types of an open record cannot say.
  return merged as ToolkitEffect<Toolkit.WithHandler<Record<string, Own[keyof Own] | Tool<F>>>, E1 | E2, R1 | R2>
}
