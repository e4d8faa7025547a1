/**
 * Hundreds of tools behind two: the model finds one with `search_tools`, and runs it with `call_tool`. The list that it
 * sees stays the same as servers and tools come and go, so a provider's prompt cache holds.
 *
 * ```ts
 * const source = McpToolSearch.make(McpToolSource.approve(hub, ask))
 * ```
 */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { printable } from "#base/text"
import type { ToolChanged } from "effect-mcp-client/McpError"
import type { Tool } from "effect-mcp-client/McpSchema"
import { behind, carrier } from "./internal/calls/carrier.js"
import { type Core, isSameList, makeSeen, type Tools } from "./internal/calls/route.js"
import * as Catalog from "./internal/search/catalog.js"
import * as Ranking from "./internal/search/ranking.js"
import { shownOf } from "./internal/shown.js"
import { type McpToolSource, sourceOf } from "./internal/source.js"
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

const callTool: Tool = carrier({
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
})

const own: ReadonlyArray<Tool> = [searchTool, callTool]

const definitionOf = (tool: Tool): string => printable(JSON.stringify({ ...shownOf(tool), outputSchema: undefined }))

/**
 * A source that lists `search_tools` and `call_tool`. Filters, hooks and pins judge the tool that is to run, whether
 * they stand inside it or outside. An unknown name or bad arguments give an error result that tells the model how to
 * mend its call.
 *
 * A model that calls a found tool by its own name is passed on to `call_tool`. In three cases it gets an error result
 * that names the tool to use: in code mode, inside the loop of `ai`, and on Effect 4 if a hook says `"ask"`.
 *
 * So that Effect takes such a call, a toolkit also has the last 100 names that its source's searches have shown in this
 * process and that its `filter` passes, so keep one source between generations. The providers for Anthropic and OpenAI
 * do not send them, so a prompt cache holds. `@effect/ai-openrouter` sends each as a tool with a line of text and no
 * parameters.
 *
 * The model can ask for up to 50 results, as names, summaries or full definitions, and is told when more match. Every
 * tool that the query names comes first, also where they are more than it asked for. In a sentence, a name that is one
 * plain word counts only as a word. The rest are ranked by BM25 over the first 4,000 characters of names, servers,
 * titles, descriptions and arguments. English words are stemmed, and Chinese, Japanese, Korean and Thai are matched by
 * characters and character pairs. `McpToolSearch.index` offers that ranking alone.
 *
 * Failures that the model cannot mend stay typed errors. Tools that MCP's Apps extension reserves for an app are
 * neither found nor run.
 */
export const make = <T extends Tool, E = never, ListE = never, R = never, E2 = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  { direct, minDefinitionsLength, rank }: Options<NoInfer<T>, E2, R2> = {}
): McpToolSource<Tool, E | ListE | E2 | ToolChanged, ListE, R | R2> => {
  const catalog = Catalog.make(source, searchTool, definitionOf, rank)
  let isOn = minDefinitionsLength === undefined
  const isFixed = () => isOn && direct === undefined

  const offer = (all: Tools): Tools => {
    // They are this source's tools.
    const tools = (all as ReadonlyArray<T>).filter(isForModel)
    isOn ||= tools.reduce((size, tool) => size + definitionOf(tool).length, 0) >= (minDefinitionsLength ?? 0)
    return isOn
      ? [...own, ...tools.filter((tool) => direct?.(tool) && !own.some(({ name }) => name === tool.name))]
      : tools
  }

  const prepare: Core["prepare"] = (name, args, options, route) => {
    if (isOn && name === searchTool.name) return catalog.search(args, route)
    if (!isOn || name !== callTool.name) return catalog.prepare(callTool, name, args, options, route)
    return catalog.withArguments(
      callTool,
      args,
      route,
      (call: { readonly name: string; readonly arguments?: unknown }) =>
        catalog.prepare(callTool, call.name, call.arguments, options, behind(route))
    )
  }

  return sourceOf(source.name, {
    list: (given) => {
      if (isFixed()) return catalog.listFixed(own, given)
      const route = { ...given, seen: given.seen ?? makeSeen() }
      return Effect.flatMap(catalog.inner.list(route), (all) => catalog.listFixed(offer(all), route))
    },
    watch: (guards) => Stream.changesWith(Stream.map(catalog.inner.watch(guards), offer), isSameList),
    prepare,
    call: (name, args, options, route) => Effect.flatMap(prepare(name, args, options, route), ({ run }) => run(options))
  })
}
