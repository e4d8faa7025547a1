/** A source's tools as a model reaches them when it does not see the list: by a search, and then by name. */
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import { excerpt } from "#base/text"
import type { CallOptions } from "effect-mcp-client/McpClient"
import type { CallToolResult, Tool } from "effect-mcp-client/McpSchema"
import { UnknownTool } from "../errors.js"
import { checkArguments, errorResult, explain, noSuchTool, textResult } from "../mistakes.js"
import { findTool, isSameList, type McpToolSource, originOf } from "../source.js"
import { isForModel } from "../visibility.js"
import { defaultLimit, index, type Index } from "./ranking.js"

/** Orders tools for a query, best first, and may leave some out. `E` and `R` become those of a call. */
export type Rank<T, E = never, R = never> = (
  query: string,
  tools: ReadonlyArray<T>
) => Effect.Effect<ReadonlyArray<T>, E, R>

export interface Catalog<E, R> {
  /** Runs `search_tools`. */
  readonly search: (args: unknown) => Effect.Effect<CallToolResult, E, R>
  /** An unknown name and bad arguments give an error result. */
  readonly call: <E2 = never, R2 = never>(
    name: string,
    args: unknown,
    options?: CallOptions<E2, R2>
  ) => Effect.Effect<CallToolResult, E | E2, R | R2>
}

const maxLimit = 50

/** `next` tells the model what to do with a tool that it has found. */
export const searchTool = (next: string): Tool => ({
  name: "search_tools",
  description: `Finds tools by what they do, or by exact name. Many more exist than are listed, so search before you say that something cannot be done. ${next}`,
  inputSchema: {
    type: "object",
    properties: {
      query: { type: "string", description: "Keywords for the task. If empty, the first tools are given." },
      limit: { type: "integer", description: `How many tools: ${defaultLimit} by default, ${maxLimit} at most.` },
      detail: {
        type: "string",
        enum: ["name", "summary", "full"],
        description: "Names alone, with a short description, or with the arguments too (the default)."
      }
    },
    required: ["query"]
  },
  annotations: { readOnlyHint: true }
})

/** Runs one of our own tools if its arguments fit. */
export const withArguments = <A, E, R>(
  tool: Tool,
  args: unknown,
  run: (args: A) => Effect.Effect<CallToolResult, E, R>
): Effect.Effect<CallToolResult, E, R> =>
  Effect.matchEffect(checkArguments(tool.name, tool, args ?? {}), {
    onFailure: (error) => Effect.succeed(errorResult(explain(error))),
    // They have passed the tool's schema, which `A` restates.
    onSuccess: (checked) => run(checked as A)
  })

interface SearchArguments {
  readonly query: string
  readonly limit?: number
  readonly detail?: "name" | "summary" | "full"
}

const summaryOf = ({ description = "", name }: Tool): string =>
  `${name}: ${excerpt(description.trim().replace(/\s+/g, " "), 160)}`

export const make = <T extends Tool, E, ListE, R, E2, R2>(
  source: McpToolSource<T, E, ListE, R>,
  definition: Tool,
  showInFull: (tool: T) => string,
  rank: Rank<T, E2, R2> | undefined
): Catalog<E | ListE | E2, R | R2> => {
  const tools = Effect.map(
    Effect.suspend(() => source.listTools()),
    (all) => all.filter(isForModel)
  )
  let last: { readonly tools: ReadonlyArray<T>; readonly index: Index<T> } | undefined
  const byWords = (all: ReadonlyArray<T>, query: string, limit: number): ReadonlyArray<T> => {
    if (last === undefined || !isSameList(last.tools, all)) last = { tools: all, index: index(all) }
    return last.index.search(query, { limit })
  }

  const find = (all: ReadonlyArray<T>, query: string, limit: number): Effect.Effect<ReadonlyArray<T>, E2, R2> => {
    if (query.trim() === "") return Effect.succeed(all.slice(0, limit))
    if (rank === undefined) return Effect.succeed(byWords(all, query, limit))
    const named = all.filter(({ name }) => name === query.trim())
    return Effect.map(rank(query, all), (ranked) => [...new Set([...named, ...ranked])].slice(0, limit))
  }

  const search = ({ detail = "full", limit = defaultLimit, query }: SearchArguments) =>
    Effect.gen(function* () {
      const all = yield* tools
      const found = yield* find(all, query, Math.min(Math.max(limit, 1), maxLimit))
      const show = { name: ({ name }: Tool) => name, summary: summaryOf, full: showInFull }[detail]
      return textResult(found.map(show).join("\n") || `None of the ${all.length} tools matches. Try other words.`)
    })

  const unknown = (name: string) =>
    Effect.map(tools, (all) => {
      const alike = byWords(all, name, 3).map((tool) => tool.name)
      return errorResult(`${noSuchTool(name, alike)} Use search_tools to find one.`)
    })

  const call = <E3, R3>(name: string, args: unknown, options?: CallOptions<E3, R3>) =>
    Effect.gen(function* () {
      const tool = yield* findTool(source, name, options)
      if (!isForModel(tool)) return yield* unknown(name)
      const checked = yield* Effect.result(checkArguments(originOf(source, tool).server, tool, args ?? {}))
      if (Result.isFailure(checked)) return errorResult(`${explain(checked.failure)}\n${showInFull(tool)}`)
      return yield* source.callTool(name, checked.success, options)
    }).pipe(Effect.catch((error) => (error instanceof UnknownTool ? unknown(name) : Effect.fail(error))))

  // Every `UnknownTool` has become a result, which the compiler cannot follow through a generic `E`.
  const typed = call as Catalog<E | ListE, R>["call"]
  return { search: (args) => withArguments(definition, args, search), call: typed }
}
