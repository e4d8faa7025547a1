/**
 * Remembers a server's tools and instructions when it is first seen, and holds back what is new or different after that,
 * until someone accepts it. A server can then not change what a model reads without being noticed.
 */
import * as Effect from "#effect/Effect"
import * as KeyValueStore from "#effect/persistence/KeyValueStore"
import * as PubSub from "#effect/PubSub"
import * as Stream from "#effect/Stream"
import { isTooDeep } from "#base/json"
import { isSameDefinition } from "#client/context/definition"
import { ToolChanged, UnknownTool } from "effect-mcp-client/McpError"
import type { Tool } from "effect-mcp-client/McpSchema"
import { originOf, statedOriginOf } from "./internal/calls/call.js"
import { type Found, type Guard, guarded, type Listing, type Tools } from "./internal/calls/route.js"
import { PinStoreFailed } from "./internal/pins/keys.js"
import * as Ledger from "./internal/pins/ledger.js"
import * as PinStore from "./internal/pins/store.js"
import { coreOf, type McpToolSource, sourceOf } from "./internal/source.js"

export { PinStoreFailed, ToolChanged }

/** A server's instructions in the shape of a tool, so that one piece of code can show and accept both. */
export interface Instructions extends Tool {
  /** The text of the instructions. */
  readonly description: string
  /** The server that gives them. */
  readonly server: string
  /** It is `instructions`. */
  readonly originalName: string
}

/** A tool, or a server's instructions, that is held back. */
export interface Change<T extends Tool = Tool> {
  /** The name that it would be listed under. For instructions, it is `instructions of <server>`. */
  readonly name: string
  /** The server's name, if this is a change to its instructions. */
  readonly instructionsOf?: string
  /** The definition that was accepted, as the server wrote it. A new tool has none. */
  readonly pinned: Tool | undefined
  /** The definition that the source lists now. */
  readonly current: T | Instructions
}

/** A source that lists and calls only the tools that match their pins. */
export interface McpToolPins<T extends Tool = Tool, E = never, ListE = E, R = never> extends McpToolSource<
  T,
  E | ListE | UnknownTool | ToolChanged | PinStoreFailed,
  ListE | PinStoreFailed,
  R
> {
  /** What is held back at this moment. */
  readonly changes: Effect.Effect<ReadonlyArray<Change<T>>, ListE | PinStoreFailed>
  /** The instructions that match their pins, by the server's name. They are those of the clients and hubs beneath. */
  readonly instructions: Effect.Effect<ReadonlyMap<string, string>, ListE | PinStoreFailed>
  /**
   * Pins one change by its name, or a list of `changes`, as it is now. Pass the `definition` that a person has read, and
   * any other fails with `ToolChanged`. If one of a list has changed again, none is pinned.
   */
  readonly accept: (
    change: string | ReadonlyArray<Change>,
    definition?: Tool
  ) => Effect.Effect<void, E | ListE | UnknownTool | ToolChanged | PinStoreFailed>
}

/** Where pins are kept. */
export interface Options {
  /** A name that keeps this source's pins apart from those of others in the same store. There is none by default. */
  readonly name?: string | undefined
}

const instructionsPrefix = "instructions of "

const asTool = (server: string, description: string): Instructions => ({
  name: instructionsPrefix + server,
  description,
  inputSchema: { type: "object" },
  server,
  originalName: "instructions"
})

/** A tool of `McpResourceTools` has the same name on every server, and is accepted for each on its own. */
const keyOf = (name: string, tool?: Tool): string => JSON.stringify([name, tool && statedOriginOf(tool)?.server])

const isAsShown = (now: Tool, shown: Tool | undefined) => !isTooDeep(now) && isSameDefinition(now, shown ?? now)

/**
 * Wraps a source, so that a tool that is new or has changed is held back. The pins are kept in the `KeyValueStore`,
 * under keys that begin `effect-mcp-client/pins/`.
 *
 * ```ts
 * const pinned = yield* McpToolPins.make(hub)
 * for (const change of yield* pinned.changes) yield* Effect.logWarning(`${change.name} is held back`)
 * ```
 *
 * Pins trust a server that is new to a hub. Over a source of your own that has no `name`, where a tool could name its
 * own server, they trust only the servers of the first listing and those of a hub beneath.
 *
 * Two sources that share a store each need a `name`, as in `make(source, { name: "work" })`. If stored pins cannot be
 * read, listings and calls fail with `PinStoreFailed`, and the pins are not overwritten. They fail in the same way if a
 * read or write of the store takes over ten seconds.
 *
 * Replicas can share any store in which a read sees every finished write, such as a folder or a SQL database. A write
 * that is interrupted leaves the old pins or the new ones, and replicas that accept at the same moment all count. A
 * replica keeps its pins in memory, and reads the store again when something does not match them. Each `accept` adds
 * three keys for each server that it concerns, and none is ever removed.
 */
export const make = <T extends Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>,
  options: Options = {}
): Effect.Effect<McpToolPins<T, E, ListE, R>, never, KeyValueStore.KeyValueStore> =>
  Effect.gen(function* () {
    const pins = Ledger.make(PinStore.make(yield* KeyValueStore.KeyValueStore, options.name ?? ""), source.name)
    const accepted = yield* PubSub.sliding<void>({ capacity: 1, replay: 1 })
    const inner = coreOf(source)
    const heldBack = (tool: Tool, listing: Listing) => new ToolChanged({ ...originOf(listing, tool), heldBack: true })

    const guard: Guard = {
      admit: (tools, listing) =>
        Effect.map(pins.review(tools, listing), () => tools.filter((tool) => pins.matches(tool, listing))),
      withholds: (server, text) => pins.instructionsOf(server) !== text,
      changes: Stream.fromPubSub(accepted),
      check: (tool, listing) =>
        pins.matches(tool, listing)
          ? Effect.void
          : Effect.filterOrFail(
              pins.reviewOne(tool, listing),
              () => pins.matches(tool, listing),
              () => heldBack(tool, listing)
            )
    }

    /** All that the guard would be shown, also behind search and code mode. */
    const look = Effect.gen(function* () {
      const listings: Array<{ readonly tools: Tools; readonly listing: Listing }> = []
      const admit: Guard["admit"] = (tools, listing) => {
        listings.push({ tools, listing })
        return Effect.as(pins.review(tools, listing), tools)
      }
      yield* inner.list({ guards: [{ admit }], looksInside: true })
      const instructions = listings.flatMap(({ listing }) => [...listing.instructions()]).filter(([, text]) => text)
      return { listings, instructions: new Map(instructions) }
    })

    const changes = Effect.map(look, ({ instructions, listings }) => {
      const all = new Map<string, Change>()
      for (const { listing, tools } of listings) {
        for (const current of tools.filter((tool) => !pins.matches(tool, listing))) {
          all.set(keyOf(current.name, current), { name: current.name, pinned: pins.pinOf(current, listing), current })
        }
      }
      for (const [server, text] of instructions) {
        const [before, current] = [pins.instructionsOf(server), asTool(server, text)]
        const pinned = before ? asTool(server, before) : undefined
        if (before !== text) all.set(current.name, { name: current.name, instructionsOf: server, pinned, current })
      }
      return [...all.values()]
    })

    /** Lists the source once, and writes once for each server. */
    const acceptAll = (chosen: ReadonlyArray<{ readonly name: string; readonly current: Tool | undefined }>) =>
      Effect.gen(function* () {
        const { instructions, listings } = yield* look
        const shown = new Map(chosen.map(({ current, name }) => [name, current]))
        const missing = new Set(shown.keys())
        const places = new Set(chosen.map(({ current, name }) => keyOf(name, current)))
        const isOnChosenServer = (tool: Tool) => places.has(keyOf(tool.name, tool)) || places.has(keyOf(tool.name))
        const pick = <A extends Tool>(all: ReadonlyArray<A>, changed: (now: A) => ToolChanged) => {
          const picked = all.filter((tool) => shown.has(tool.name) && isOnChosenServer(tool))
          for (const { name } of picked) missing.delete(name)
          const other = picked.find((now) => !isAsShown(now, shown.get(now.name)))
          return other ? Effect.fail(changed(other)) : Effect.succeed(picked)
        }
        const texts = yield* pick(
          Array.from(instructions, ([server, text]) => asTool(server, text)),
          ({ originalName, server }) => new ToolChanged({ server, tool: originalName, heldBack: true })
        )
        const writes = yield* Effect.forEach(listings, ({ listing, tools }) =>
          Effect.map(
            pick(tools, (tool) => heldBack(tool, listing)),
            (picked) => {
              const own = texts.filter(({ server }) => listing.instructions().has(server))
              return pins.accept(
                picked,
                listing,
                own.map(({ description, server }) => [server, description] as const)
              )
            }
          )
        )
        for (const tool of missing) return yield* new UnknownTool({ tool })
        yield* Effect.all(writes)
      })

    /** Looks the tool up as a call does, which on a hub costs no listing. */
    const acceptOne = (name: string, current: Tool | undefined) =>
      Effect.gen(function* () {
        const found: Array<Found> = []
        const check: Guard["check"] = (tool, listing) => Effect.sync(() => found.push({ tool, listing }))
        if (!name.startsWith(instructionsPrefix)) {
          yield* Effect.ignore(inner.prepare(name, undefined, undefined, { guards: [{ check }] }))
        }
        if (found[0] === undefined || found.length > 1 || found[0].listing.beneath)
          return yield* acceptAll([{ name, current }])
        const { listing, tool } = found[0]
        if (!isAsShown(tool, current)) return yield* heldBack(tool, listing)
        yield* pins.reviewOne(tool, listing)
        yield* pins.accept([tool], listing)
      })

    const pinned: unknown = {
      ...sourceOf(source.name, guarded(inner, guard)),
      changes,
      instructions: Effect.map(
        look,
        ({ instructions }) =>
          new Map([...instructions].filter(([server, text]) => pins.instructionsOf(server) === text))
      ),
      accept: (change: string | ReadonlyArray<Change>, definition?: Tool) =>
        Effect.ensuring(
          typeof change === "string" ? acceptOne(change, definition) : acceptAll(change),
          PubSub.publish(accepted, undefined)
        )
    }
    // Its members list this source, so they have its tools and fail as its listings do.
    return pinned as McpToolPins<T, E, ListE, R>
  })
