/**
 * Hundreds of tools behind two: the model finds one with `search_tools`, and runs it with `call_tool`. The list that it
 * sees stays the same as servers and tools come and go, so a provider's prompt cache holds.
 *
 * ```ts
 * const source = McpToolSearch.make(McpToolSource.approve(hub, ask))
 * ```
 */
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { isTooDeep } from "#base/json"
import type { JsonObject, Tool } from "effect-mcp-client/McpSchema"
import * as Catalog from "./internal/search/catalog.js"
import * as Ranking from "./internal/search/ranking.js"
import { isSameList, type McpToolSource } from "./internal/source.js"
import { isForModel } from "./internal/visibility.js"

export type { Rank } from "./internal/search/catalog.js"
export type { Index, Searchable } from "./internal/search/ranking.js"

/**
 * Makes tools searchable by their words: BM25 over split names and stems, and over pairs of characters in Chinese.
 * @function
 */
export const index: <T extends Ranking.Searchable>(tools: Iterable<T>) => Ranking.Index<T> = Ranking.index

/** What the model is offered besides the search, and how tools are ranked. */
export interface Options<T extends Tool = Tool, E = never, R = never> {
  /**
   * Picks tools that are also listed as they are, so that the model can call them without a search. There are none by
   * default.
   */
  readonly direct?: ((tool: T) => boolean) | undefined
  /**
   * While the JSON of all definitions has fewer characters than this, the tools are listed as they are. Once it has
   * reached this length, the search stays on. By default, the search is on from the start.
   */
  readonly minDefinitionsLength?: number | undefined
  /**
   * Orders the tools for a query, by embeddings for instance. By default, `McpToolSearch.index` ranks them by their
   * words.
   */
  readonly rank?: Catalog.Rank<T, E, R> | undefined
}

const searchTool = Catalog.searchTool("Run one with call_tool.")

const callTool: Tool = {
  name: "call_tool",
  description: "Runs a tool that search_tools has found.",
  inputSchema: {
    type: "object",
    properties: {
      name: { type: "string", description: "The tool's exact name." },
      arguments: { type: "object", description: "What its inputSchema asks for.", additionalProperties: true }
    },
    required: ["name"]
  }
}

const own: ReadonlyArray<Tool> = [searchTool, callTool]

const definitionOf = ({ description, inputSchema, name }: Tool): string =>
  JSON.stringify({ name, description, inputSchema: isTooDeep(inputSchema) ? { type: "object" } : inputSchema })

/** Some models send an object that has no listed properties as JSON text. */
const unquoted = (args: JsonObject = {}): JsonObject => {
  const text = args["arguments"]
  const parsed = typeof text === "string" ? Result.try((): unknown => JSON.parse(text)) : Result.succeed(text)
  return { ...args, arguments: Result.getOrElse(parsed, () => text) ?? {} }
}

/**
 * A source that lists `search_tools` and `call_tool`. Put filters, approval and pins inside it, where they see the tool
 * that is to run. An unknown name or bad arguments give an error result that tells the model how to mend its call.
 */
export const make = <T extends Tool, E = never, ListE = never, R = never, E2 = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  { direct, minDefinitionsLength, rank }: Options<NoInfer<T>, E2, R2> = {}
): McpToolSource<Tool, E | ListE | E2, ListE, R | R2> => {
  const catalog = Catalog.make(source, searchTool, definitionOf, rank)
  let isOn = minDefinitionsLength === undefined
  const isFixed = () => isOn && direct === undefined

  const offer = (all: ReadonlyArray<T>): ReadonlyArray<Tool> => {
    const tools = all.filter(isForModel)
    isOn ||= tools.reduce((size, tool) => size + definitionOf(tool).length, 0) >= (minDefinitionsLength ?? 0)
    return isOn
      ? [...own, ...tools.filter((tool) => direct?.(tool) && !own.some(({ name }) => name === tool.name))]
      : tools
  }

  return {
    name: source.name,
    listTools: () => Effect.suspend(() => (isFixed() ? Effect.succeed(own) : Effect.map(source.listTools(), offer))),
    watchTools: Stream.changesWith(Stream.map(source.watchTools, offer), isSameList),
    callTool: (name, args, options) =>
      Effect.suspend(() => {
        if (isOn && name === searchTool.name) return catalog.search(args)
        if (!isOn || name !== callTool.name) return catalog.call(name, args, options)
        return Catalog.withArguments(
          callTool,
          unquoted(args),
          (call: { readonly name: string; readonly arguments?: unknown }) =>
            catalog.call(call.name, call.arguments, options)
        )
      })
  }
}
