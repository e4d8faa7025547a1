/**
 * No result is cut for good. A model gets the start of a long one, and pages through the rest or searches it with
 * `read_result`.
 *
 * ```ts
 * const source = McpLargeResults.make(hub)
 * ```
 */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Option from "#effect/Option"
import * as KeyValueStore from "#effect/persistence/KeyValueStore"
import * as Stream from "#effect/Stream"
import { logWarning } from "#base/tracing"
import type { ToolChanged, UnknownTool } from "effect-mcp-client/McpError"
import type { CallToolResult, ContentBlock, JsonObject, Tool } from "effect-mcp-client/McpSchema"
import { carrier, isCarrier, prepareCarrier, requireGuards } from "./internal/calls/carrier.js"
import { ownerIn } from "./internal/calls/owner.js"
import {
  type Core,
  makeSeen,
  type Owners,
  type Prepared,
  type Route,
  type Tools,
  type Untyped
} from "./internal/calls/route.js"
import { checkArguments, errorResult, explain, textResult } from "./internal/mistakes.js"
import * as Render from "./internal/render.js"
import * as Pages from "./internal/results/pages.js"
import * as Shelf from "./internal/results/shelf.js"
import { coreOf, type McpToolSource, sourceOf } from "./internal/source.js"

/** How much a model reads at a time, and how the rest is kept. */
export interface Options {
  /** The most characters that a model gets of a result, or of a page. Defaults to 20,000. */
  readonly maxLength?: number | undefined
  /** How long a result can be read. Defaults to 1 hour. */
  readonly timeToLive?: Duration.Input | undefined
  /**
   * Sources with the same key and the same `KeyValueStore` read each other's results, also after a restart. Give it a user's
   * or a conversation's id. By default, only this source reads them.
   */
  readonly key?: string | undefined
}

const readResult: Tool = carrier({
  name: "read_result",
  description: "Reads more of a long tool result that was cut short, or searches all of it.",
  inputSchema: {
    type: "object",
    properties: {
      id: { type: "string", description: "The id that came with the start of the result." },
      offset: { type: "integer", minimum: 0, description: "The character to start from. 0 by default." },
      query: {
        type: "string",
        maxLength: 1000,
        description: "Plain text to find, in any case. Gives the lines that have it."
      }
    },
    required: ["id"]
  },
  annotations: { readOnlyHint: true }
})

interface Arguments {
  readonly id: string
  readonly offset?: number
  readonly query?: string
}

const gone = errorResult("No result with this id is kept, or it has expired. Check the id, or call the tool again.")

const unreadable = errorResult("The result could not be read just now. Try once more, or call the tool again.")

const isText = (block: ContentBlock): boolean =>
  Render.isForAssistant(block) &&
  (block.type === "text" || block.type === "resource_link" || (block.type === "resource" && "text" in block.resource))

const textOf = (result: CallToolResult): string => {
  const rendered = Render.result({ ...result, content: result.content.filter(isText) }, Infinity)
  return typeof rendered === "string" ? rendered : JSON.stringify(rendered)
}

/**
 * A source that also lists `read_result`. Filters, hooks and pins do not judge that tool. Hooks see each result whole,
 * whether they stand inside this source or outside, and what they leave of it is what is kept. So does a script.
 *
 * Results are kept in the caller's `KeyValueStore` if there is one, and else in this source's memory.
 *
 * `read_result { id, offset }` gives the next page, and `read_result { id, query }` gives up to 20 lines that have that
 * text, in any case, each with its offset.
 *
 * The text that is kept is what a model would have read: the content, and then structured content that the text does
 * not repeat. The shortened result has no `structuredContent`, and keeps its images and whatever is only for the user.
 *
 * | What is kept | Rule |
 * | --- | --- |
 * | Where | In the caller's `KeyValueStore`. If there is none, or it fails or takes ten seconds, in the source's memory |
 * | Who can read it | This source, or any with the same `key` and store. A server's result ends with the login that it came under |
 * | How long | For `timeToLive`, an hour by default. It is removed when the next result is kept in the same place |
 * | How much | The latest 256 results of a source, up to 64 million characters, and 10,000 results in one store |
 *
 * A consumer's `render` is given the shortened result, and each page. Any two of these sources both list `read_result`,
 * so wrap a merge rather than its parts. Where processes share a store whose `modify` is not atomic, such as a folder,
 * two writes at one moment can leave a result that expires but is not removed.
 */
export const make = <T extends Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>,
  { key = crypto.randomUUID(), maxLength = 20_000, timeToLive = "1 hour" }: Options = {}
): McpToolSource<Tool, E | ListE | UnknownTool | ToolChanged, ListE, R> => {
  const inner = coreOf(source)
  const memory = Shelf.inMemory()
  const stored = Effect.map(Effect.serviceOption(KeyValueStore.KeyValueStore), (store) =>
    Option.isSome(store) ? Shelf.inStore(store.value) : memory
  )
  const lifeMillis = Duration.toMillis(timeToLive)
  const limitOf = (route: Route) => Math.min(maxLength, route.maxResultLength ?? Infinity)

  /** Spares a read the listing that would tell who owns a server now. */
  const known: Owners = new Map()

  const isOwnedBy = ([server, owner]: Shelf.Owner): Untyped<boolean> => {
    const seen = makeSeen()
    const listed = Effect.flatMap(
      Effect.suspend(() => inner.list({ guards: [], seen, looksInside: true })),
      () => Effect.forEach(seen.listings.values(), (listing) => ownerIn(listing, server))
    )
    const one = known.get(server)
    return Effect.map(one ? Effect.all([one]) : listed, (now: ReadonlyArray<unknown>) => now.includes(owner))
  }

  const keep = (result: CallToolResult, servers: Owners, limit: number) =>
    Effect.gen(function* () {
      const text = textOf(result)
      if (text.length <= limit) return result
      const id = crypto.randomUUID().replace(/-.*-/, "")
      const owners: Array<Shelf.Owner> = []
      for (const [server, ask] of servers) {
        known.set(server, ask)
        // The tool has run, so nothing here fails its call. An owner that cannot be told matches none.
        const owner = yield* Effect.catch(ask, () => Effect.succeed(id))
        if (owner !== undefined) owners.push([server, owner])
      }
      const putIn = (texts: Shelf.Texts) => Shelf.put(texts, [key, id], text, owners, lifeMillis)
      yield* Effect.catch(Effect.flatMap(stored, putIn), () =>
        Effect.andThen(
          logWarning("The KeyValueStore did not take a long result, so it is kept in memory."),
          putIn(memory)
        )
      )
      const { content, structuredContent: _, ...rest } = result
      const start = textResult(Pages.page(id, text, 0, text.length, limit)).content
      return { ...rest, content: [...start, ...content.filter((block) => !isText(block))] }
    })

  const read = ({ id: given, offset = 0, query }: Arguments, limit: number): Untyped<CallToolResult> =>
    Effect.gen(function* () {
      const id = given.trim()
      const kept = (yield* Shelf.find(memory, [key, id])) ?? (yield* Shelf.find(yield* stored, [key, id]))
      if (!kept || (yield* Effect.forEach(kept.owners, isOwnedBy)).includes(false)) return gone
      if (offset >= kept.length) return errorResult(`The result has only ${kept.length} characters.`)
      if (query) return textResult(yield* Pages.matches(id, kept, query, offset, limit))
      const text = yield* kept.slice(offset, offset + Pages.roomIn(limit) + 1)
      return textResult(Pages.page(id, text, offset, kept.length, limit))
    }).pipe(Effect.catch(() => Effect.as(logWarning("A kept result could not be read."), unreadable)))

  const prepareRead = (args: JsonObject | undefined, route: Route): Prepared =>
    prepareCarrier(source, readResult, args, route, () =>
      Effect.matchEffect(checkArguments(readResult.name, readResult, args ?? {}), {
        onFailure: (error) => Effect.succeed(errorResult(explain(error))),
        // They have passed the tool's schema, which `Arguments` restates.
        onSuccess: (checked: unknown) => read(checked as Arguments, limitOf(route))
      })
    )

  const prepare: Core["prepare"] = (name, args, options, route) => {
    if (name === readResult.name)
      return Effect.as(requireGuards(source, readResult, args, route), prepareRead(args, route))
    if (route.whole) return inner.prepare(name, args, options, route)
    const whole: Owners = new Map()
    return Effect.map(inner.prepare(name, args, options, { ...route, whole }), (prepared) => {
      const shorten = (result: CallToolResult) => keep(result, whole, limitOf(route))
      const { afterHooks } = route
      const finish = (result: CallToolResult) =>
        afterHooks ? Effect.sync(() => (afterHooks.finish = shorten)).pipe(Effect.as(result)) : shorten(result)
      return { ...prepared, run: (left) => Effect.flatMap(prepared.run(left), finish) }
    })
  }

  let hasWarned = false
  const offer = (tools: Tools): Effect.Effect<Tools> => {
    const offered = [...tools.filter(({ name }) => name !== readResult.name), readResult]
    if (hasWarned || !tools.some((tool) => tool.name === readResult.name && !isCarrier(tool)))
      return Effect.succeed(offered)
    hasWarned = true
    return Effect.as(
      logWarning("McpLargeResults hides a server's own read_result. A hub gives it another name."),
      offered
    )
  }

  return sourceOf(source.name, {
    list: (route, options) => Effect.flatMap(inner.list(route, options), offer),
    watch: (guards) => Stream.mapEffect(inner.watch(guards), offer),
    prepare,
    call: (name, args, options, route) => Effect.flatMap(prepare(name, args, options, route), ({ run }) => run(options))
  })
}
