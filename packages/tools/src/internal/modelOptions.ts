/** The options that `McpToolkit` and `McpModelTools` share. */
import type { Input as DurationInput } from "#effect/Duration"
import type * as Effect from "#effect/Effect"
import type { CallToolResult, Progress, Tool } from "effect-mcp-client/McpSchema"

/**
 * Which tools a model gets, how its calls run, and what it reads of their results.
 * @inline
 */
export interface ModelOptions<T extends Tool = Tool> {
  /** Picks the tools to offer, as `McpToolSource.filter` does, so also those behind a search. By default, all are offered. */
  readonly filter?: ((tool: T) => boolean) | undefined
  /**
   * Picks tools that the provider keeps out of the model's context until its own search finds them. `true` picks all. A
   * provider that has no such search loads them as usual. By default, none is deferred.
   *
   * | With | A deferred tool has | The search tool |
   * | --- | --- | --- |
   * | `"anthropic"` | `defer_loading` | `tool_search_tool_bm25` is added to `definitions` |
   * | `"openai-responses"` | `defer_loading` | `tool_search` is added to `definitions` |
   * | `"vercel"`, on `ai` 7 | `deferLoading` | Add `toolSearch()` from `ai` to your `tools` |
   * | A toolkit, on Effect 4.2.2 or later | `Tool.DeferLoading` | Merge in the provider's, if it has one |
   *
   * Anywhere else, the tools are loaded as usual.
   */
  readonly deferLoading?: boolean | ((tool: T) => boolean) | undefined
  /** How many characters of a result the model reads. The middle of a longer one is left out. Defaults to 50,000. */
  readonly maxResultLength?: number | undefined
  /**
   * Whether the model is sent the images in a result. With `false`, each becomes a note, as a model without vision and
   * Gemini before version 3 need. Defaults to `true`.
   */
  readonly images?: boolean | undefined
  /**
   * Gives the JSON value that the model reads of a result, in place of its text and images, or `undefined` for
   * those. By default, the model gets the text and images.
   */
  readonly render?: ((result: CallToolResult, tool: T) => unknown) | undefined
  /** How long a call may go without an answer or progress. Defaults to the client's `timeout`. */
  readonly timeout?: DurationInput | undefined
  /**
   * Runs for each progress event of each call. It is given the tool that runs, also behind `call_tool` or in a script, and
   * the id that the model gave the call, if there is one. By default, nothing runs.
   */
  readonly onProgress?:
    | ((progress: Progress, tool: T, toolCallId: string | undefined) => Effect.Effect<unknown>)
    | undefined
}

export const isDeferred = <T extends Tool>({ deferLoading = false }: ModelOptions<T>, tool: T): boolean =>
  typeof deferLoading === "function" ? deferLoading(tool) : deferLoading
