/**
 * The tools of any source, for the SDKs of OpenAI, Anthropic, Gemini and Vercel. Names and schemas are adapted to what
 * the provider accepts, and a model's arguments are mapped back and checked against the server's own schema.
 *
 * ```ts
 * const tools = yield* McpModelTools.make(hub, { format: "anthropic" })
 * // Send `tools.definitions` with the request. Then, for each `tool_use` block of the answer:
 * const result = yield* tools.run(block)
 * ```
 *
 * `McpToolkit` adapts names and schemas in the same way. A rule that the provider cannot accept moves into the
 * description, as in `Also: {"pattern":"^(?!x)"}`.
 *
 * What a model reads of a definition is cleaned and bounded, here and in search and code mode. Invisible characters are
 * removed from titles and descriptions, except where they shape real writing, as in Persian, Indic scripts and emoji.
 * In a name or a value they are shown as JSON escapes, so the model can still write it. A description is cut after
 * 16,000 characters. A schema of over about 64,000 characters loses prose first, then long lists of values, then its
 * deepest parts and last some arguments, and says that parts are left out. Calls are still checked against the whole
 * schema.
 *
 * An integer beyond 2^53 keeps its digits, and is sent as the schema wants it, if the arguments come as text, as
 * OpenAI's do. Other SDKs have rounded it already, so the call is refused, and the model is told to write the digits in
 * a string. A script is told the same, and can also use a `bigint`.
 *
 * | The server has | The model gets |
 * | --- | --- |
 * | A name outside `[A-Za-z0-9_-]{1,64}`, or for Gemini and Vercel one that starts with a digit | A cleaned name with a hash |
 * | The name of one of Anthropic's built-in tools, such as `bash` | In a toolkit, that name with a hash |
 * | An argument name outside `[A-Za-z0-9_.-]{1,64}`, such as `$top` | A cleaned name, such as `_top` |
 * | `$ref`, `allOf`, `anyOf` or `oneOf` at the top level | One object with all their properties |
 * | No `properties` at the top level, or an array with no `items` | Empty ones |
 * | A tuple | An array of any of its members, with their order described |
 * | A pattern that Python, Rust or Go cannot compile, such as one with lookaround or `\p{L}` | The rule in the description |
 * | A malformed keyword or a broken `$ref` | The rule in the description |
 * | An invisible character in a value, a pattern or the name of a nested property | The rule in the description, with escapes |
 * | For Gemini, `""` in an `enum`, or a required property that is not defined | The rule in the description |
 * | For Gemini or Anthropic's strict mode, values or `items` beside a list of types | One alternative for each type |
 * | A keyword that Gemini or strict mode lacks, or for Gemini recursion | An equivalent, or the rule in the description |
 * | `$schema`, an unknown keyword or an empty description | Nothing |
 * | A part of a schema over 200 levels deep | A part that accepts any value |
 * | A schema over 256 levels deep | A tool that takes any arguments. A toolkit omits it and warns |
 * | A tool that MCP's Apps extension reserves for an app | No tool |
 *
 * These rules come from the providers' documentation, SDKs and public error reports. They are tested against mocks, and
 * not against the live APIs.
 *
 * An image is judged by its bytes, whatever type it declares, and so is an embedded resource. A model sees a PNG, JPEG,
 * GIF or WebP image of up to 8,000 pixels on a side and 5 MiB in base64. One result, or one sampling request, may have
 * 20 images with 10 MiB in all. Any other image becomes a note that says why, so the model can ask for a smaller one.
 * So does an image in an error result, a GIF for `"gemini"` or `"vercel"`, and every image for `"openai-chat"`, whose
 * tool messages hold only text.
 */
import * as Effect from "#effect/Effect"
import type { NoInfer } from "#effect/Types"
import * as Runtime from "#major/runtime"
import { childOf } from "#base/json"
import { logWarning } from "#base/tracing"
import { notSent } from "#jsonrpc/errors"
import type { InvalidPayload, ToolChanged, ToolFailed, UnknownTool } from "effect-mcp-client/McpError"
import type { CallToolResult, Tool } from "effect-mcp-client/McpSchema"
import { answerer, type AnySource, filtered } from "./internal/answer.js"
import { originOf } from "./internal/calls/call.js"
import { type Format as Rules, formats, notJson, type Shapes } from "./internal/formats.js"
import { isAnswer } from "./internal/mistakes.js"
import { callOffered, type Offer } from "./internal/modelCall.js"
import { modelNameOf } from "./internal/modelName.js"
import { isDeferred, type ModelOptions } from "./internal/modelOptions.js"
import { shownOf } from "./internal/shown.js"
import type { McpToolSource } from "./internal/source.js"
import { isForModel } from "./internal/visibility.js"

/**
 * Anthropic's Messages, OpenAI's Responses or Chat Completions, Gemini's `generateContent`, or Vercel's `ai` 6 and 7.
 *
 * | `format` | `definitions` go in | `run` takes | `run` returns | A failure has |
 * | --- | --- | --- | --- | --- |
 * | `"anthropic"` | `tools` | A `tool_use` block | A `tool_result` block | `is_error` |
 * | `"openai-responses"` | `tools` | A `function_call` item | A `function_call_output` item | The prefix `Error:` |
 * | `"openai-chat"` | `tools` | One of `tool_calls` | A `tool` message | The prefix `Error:` |
 * | `"gemini"` | `tools: [{ functionDeclarations }]` | One of `functionCalls` | A `Part` | `response.error` |
 * | `"vercel"` | `tools` | A `ToolCallPart` | A `ToolResultPart` | `error-text` |
 */
export type Format = "anthropic" | "openai-responses" | "openai-chat" | "gemini" | "vercel"

/** A tool as a request lists it. For Gemini, it is a function declaration. */
export type Definition<F extends Format> = Shapes[F]["definition"]

/** The provider's own tool that finds deferred ones. Anthropic and OpenAI's Responses have one. */
export type SearchTool<F extends Format> = Shapes[F]["search"]

/**
 * A model's call: a `tool_use` block, a `function_call` item, one of `tool_calls`, Gemini's `FunctionCall`, or Vercel's
 * `ToolCallPart`.
 */
export type ToolCall<F extends Format> = Shapes[F]["call"]

/**
 * The answer to a call: a `tool_result` block, a `function_call_output` item, a `tool` message, Gemini's `Part`, or
 * Vercel's `ToolResultPart`.
 */
export type ToolResult<F extends Format> = Shapes[F]["result"]

/** Why a call gave no result, besides the errors of its source. A result with `isError` is a `ToolFailed`. */
export type Failure = InvalidPayload | ToolChanged | ToolFailed | UnknownTool

/**
 * Both sides of a call, under the names that they have in a toolkit. `result` is for the host: the whole
 * `CallToolResult`, or a typed error. `encodedResult` is for the model.
 */
export type Handled<F extends Format, E = unknown> = { readonly encodedResult: ToolResult<F> } & (
  | { readonly isFailure: false; readonly result: CallToolResult }
  | { readonly isFailure: true; readonly result: Failure | E }
)

/**
 * Tools for Vercel's `ai`, which runs them itself. The `output` of each call is a `Handled`.
 *
 * An output's `result` is left out of its JSON, so a page gets only what the model reads. Images are `image-data`
 * parts, which both majors take and `ai` 7 warns of as deprecated. Any provider may be behind `ai`, so names and images
 * keep to Gemini's limits.
 */
export type ToolSet<E = unknown> = Record<
  string,
  Definition<"vercel"> & {
    /** Runs a call. An abort interrupts it. */
    execute: (
      input: unknown,
      options: { readonly toolCallId: string; readonly abortSignal?: AbortSignal | undefined }
    ) => Promise<Handled<"vercel", E>>
    /** Gives what the model reads of an output, also of one that was stored as JSON. */
    toModelOutput: (options: { readonly output: Handled<"vercel"> }) => ToolResult<"vercel">["output"]
  }
>

/**
 * A source's tools as they were when it was listed, in one provider's shapes. A call needs the services `R`, and the
 * source fails it with `E`. `Search` is what else the definitions may hold.
 */
export interface McpModelTools<F extends Format = Format, R = never, E = unknown, Search = never> {
  /** The tools to send with the request, in the provider's own shape. */
  readonly definitions: F extends "vercel" ? ToolSet<E> : Array<Definition<F> | Search>
  /**
   * Runs a model's call. A mistake in it, and any failure, becomes an error result for the model to read. A failure that
   * the model cannot mend, such as a crash or a lapsed login, is also logged as a warning.
   */
  readonly run: (call: ToolCall<F>) => Effect.Effect<ToolResult<F>, never, R>
  /** Runs a call as `run` does, and also gives the host its whole result or its error. */
  readonly handle: (call: ToolCall<F>) => Effect.Effect<Handled<F, E>, never, R>
}

/** Which provider the tools are for, which of them its model gets, and what it reads of their results. */
export interface Options<F extends Format = Format, T extends Tool = Tool> extends ModelOptions<T> {
  /** The API whose shapes the definitions, calls and results have. */
  readonly format: F
  /**
   * Whether to use the strict mode of OpenAI or Anthropic for each tool that can have it. The other formats have none.
   * Defaults to `false`.
   *
   * Strict mode holds the model to the schema. A tool is sent without strict mode if it takes free-form values, or if
   * its schema exceeds the provider's limits.
   *
   * - For OpenAI, an optional argument becomes required and nullable, and the client removes the null before the call.
   *   A model therefore cannot pass null for it. A tool is not strict if a name or value has a quote, a backslash or a
   *   control character, or if an `enum` has over 250 values and 15,000 characters. Of the 527 tools in LiveMCPBench,
   *   503 can be strict.
   * - Anthropic allows 20 strict tools in a request, with 24 optional arguments and 16 unions among them. Tools are
   *   made strict in list order while they fit. Your own strict tools are not counted, and a recursive schema is never
   *   strict.
   */
  readonly strict?: boolean | undefined
}

/** The log gets only the tag, since a message may quote arguments or results. */
const logFailure = (name: string, failure: unknown): Effect.Effect<void> => {
  const tag = childOf(failure, "_tag")
  const warning = `The model's call to ${name} failed${typeof tag === "string" ? ` with ${tag}` : ""}.`
  return isAnswer(failure) ? Effect.void : logWarning(warning)
}

type Handle<F extends Format> = McpModelTools<F, unknown>["handle"]

/** `ai` sends an output to the page, and to the model if it has lost the tool, so `result` stays out of its JSON. */
const toolSetOf = (definitions: ReadonlyArray<Definition<"vercel">>, handle: Handle<"vercel">) =>
  Effect.map(Runtime.current<unknown>(), (runtime): ToolSet => {
    const runnable = (definition: Definition<"vercel">): ToolSet[string] => ({
      ...definition,
      execute: (input, { abortSignal: signal, toolCallId }) =>
        Runtime.runPromise(runtime)(
          Effect.map(handle({ toolCallId, toolName: definition.name, input }), (handled) =>
            Object.defineProperty(handled, "result", { enumerable: false })
          ),
          signal && { signal }
        ),
      toModelOutput: ({ output }) => output.encodedResult.output
    })
    return Object.fromEntries(definitions.map((definition) => [definition.name, runnable(definition)]))
  })

const toolsOf = <F extends Format>(source: AnySource, options: Options<F>) =>
  Effect.gen(function* () {
    const format: Rules<F> = formats[options.format]
    const adapt = format.adapter(options.strict === true)
    const offers = new Map<string, Offer>()
    for (const tool of (yield* source.listTools()).filter(isForModel)) {
      const usual = modelNameOf(tool)
      const name = format.rename?.(usual) ?? usual
      if (!offers.has(name)) offers.set(name, { tool, parameters: adapt(shownOf(tool).inputSchema) })
    }
    if (format.maxTools !== undefined && offers.size > format.maxTools) {
      yield* logWarning(
        `There are ${offers.size} tools, and ${options.format} takes ${format.maxTools} in a request. ` +
          "Offer fewer with McpToolSource.filter, or use McpToolSearch."
      )
    }

    const answer = answerer(source, offers, format.takes, options)
    const handle: Handle<F> = (call) =>
      Effect.gen(function* () {
        const { args, id, name } = format.read(call)
        const { output, ...forHost } = yield* answer(name, args, ({ offer, params }) =>
          args === notJson
            ? Effect.fail(notSent(originOf(source, offer.tool).server, "tools/call", [], "they are not JSON"))
            : Effect.tapError(callOffered(source, offer, params, id, options), (failure) =>
                logFailure(offers.has(name) ? name : offer.tool.name, failure)
              )
        )
        return { ...forHost, encodedResult: format.answer(call, output) }
      })

    const deferred = new Set([...offers.values()].filter(({ tool }) => isDeferred(options, tool)))
    const definitions = Array.from(offers, ([name, offer]) => {
      const { description } = shownOf(offer.tool)
      const named = description === undefined ? { name } : { name, description }
      return format.define(named, offer.parameters, deferred.has(offer))
    })
    return { definitions, search: deferred.size > 0 && format.search ? [format.search()] : [], handle }
  })

const membersOf = <F extends Format>(definitions: unknown, handle: Handle<F>) => ({
  definitions,
  run: (call: ToolCall<F>) => Effect.map(handle(call), ({ encodedResult }) => encodedResult),
  handle
})

/**
 * Lists the tools once. Run it again to follow a change. No tool is dropped for the provider's sake: where there are
 * more than it takes, a warning is logged. For `"vercel"`, it takes the services that calls need, since `ai` runs those.
 *
 * `Given` is the names of the options that were given. With `deferLoading`, the definitions may have a search tool.
 */
export const make = <
  F extends Format,
  T extends Tool,
  E = never,
  ListE = never,
  R = never,
  Given extends keyof Options = "format"
>(
  source: McpToolSource<T, E, ListE, R>,
  options: Options<F, NoInfer<T>> & { readonly [_ in Given]?: unknown }
): Effect.Effect<
  NoInfer<McpModelTools<F, R, Exclude<E | ListE, Failure>, "deferLoading" extends Given ? SearchTool<F> : never>>,
  NoInfer<ListE>,
  NoInfer<F extends "vercel" ? R : never>
> => {
  // The callbacks are given only this source's tools, and the rest follows from the format and the source.
  const given = options as Options
  const made: Effect.Effect<unknown, unknown, unknown> = Effect.gen(function* () {
    const offered = filtered(source, given)
    if (given.format === "vercel") {
      const { definitions, handle } = yield* toolsOf(offered, { ...given, format: given.format })
      return membersOf(yield* toolSetOf(definitions, handle), handle)
    }
    const { definitions, handle, search } = yield* toolsOf(offered, given)
    return membersOf([...search, ...definitions], handle)
  })
  return made as Effect.Effect<never, ListE>
}
