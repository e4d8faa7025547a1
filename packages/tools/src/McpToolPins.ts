/**
 * Remembers each tool's whole definition when its server is first seen, and holds back any tool that is new or different
 * after that, until someone accepts it. A server can then not change what a model reads without being noticed.
 */
import * as Effect from "#effect/Effect"
import * as KeyValueStore from "#effect/persistence/KeyValueStore"
import * as PubSub from "#effect/PubSub"
import * as Schema from "#effect/Schema"
import * as Stream from "#effect/Stream"
import { isTooDeep } from "#base/json"
import { excerpt, printable } from "#base/text"
import { makeTurns } from "#base/turns"
import { isSameDefinition } from "#client/context/definition"
import type { CallOptions } from "effect-mcp-client/McpClient"
import type { Tool } from "effect-mcp-client/McpSchema"
import type { UnknownTool } from "./internal/errors.js"
import * as PinStore from "./internal/pinStore.js"
import { PinStoreFailed } from "./internal/pinStore.js"
import { callExactly, findTool, isSameList, type McpToolSource, originOf, withFinder } from "./internal/source.js"

export { PinStoreFailed }

/** The tool is new, or differs from its pin. The call was not sent. */
export class ToolChanged extends Schema.TaggedError<ToolChanged>("effect-mcp-client/ToolChanged")("ToolChanged", {
  server: Schema.String,
  /** The server's own name for the tool. */
  tool: Schema.String
}) {
  override get message(): string {
    return printable(
      `${this.server}: ${excerpt(this.tool)} is new or has changed, and is held back until it is accepted.`
    )
  }
}

/** A tool that is held back. */
export interface Change<T extends Tool = Tool> {
  /** The name that it would be listed under. */
  readonly name: string
  /** The definition that was accepted, as the server wrote it. A new tool has none. */
  readonly pinned: Tool | undefined
  /** The definition that the source lists now. */
  readonly current: T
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
  /** Pins a tool as it is now. Pass the `definition` that a person has read, and any other fails with `ToolChanged`. */
  readonly accept: (
    name: string,
    definition?: Tool
  ) => Effect.Effect<void, E | ListE | UnknownTool | ToolChanged | PinStoreFailed>
}

/** Where pins are kept. */
export interface Options {
  /** A name that keeps this source's pins apart from those of others in the same store. There is none by default. */
  readonly name?: string | undefined
}

/** Writers of one key take turns within a process, as two stores may be views of one. Readers wait for none of them. */
const inTurn = makeTurns()

/**
 * Wraps a source, so that a tool that is new or has changed is held back. The pins are kept in the `KeyValueStore`,
 * under keys that begin `effect-mcp-client/pins/`.
 */
export const make = <T extends Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>,
  options: Options = {}
): Effect.Effect<McpToolPins<T, E, ListE, R>, never, KeyValueStore.KeyValueStore> =>
  Effect.gen(function* () {
    const store = yield* KeyValueStore.KeyValueStore
    const accepted = yield* PubSub.sliding<void>({ capacity: 1, replay: 1 })
    /** Tools that were found to match, so that a call need not read the store. */
    let matching = new WeakSet<Tool>()
    const known = new Map<string, PinStore.Pins>()
    /** Keeps a slow read from putting older pins into `known`. */
    const inOwnTurn = makeTurns()

    // A lone server's label is no part of its key, as the label may follow a URL or a command that changes.
    const keyOf = (server: string) => `effect-mcp-client/pins/${encodeURIComponent(options.name ?? "")}/${server}`
    const keyFor = (tool: T) => keyOf(source.name === undefined ? originOf(source, tool).server : "")
    const pinOf = (tool: T) => known.get(keyFor(tool))?.get(originOf(source, tool).tool)
    const changed = (tool: T) => new ToolChanged(originOf(source, tool))

    const matches = (tool: T): boolean => {
      if (!matching.has(tool) && isSameDefinition(tool, pinOf(tool))) matching.add(tool)
      return matching.has(tool)
    }

    /** A definition that nests too deeply to be compared is never pinned. */
    const withPins = (pins: PinStore.Pins | undefined, tools: ReadonlyArray<T>): PinStore.Pins =>
      new Map([
        ...(pins ?? []),
        ...tools
          .filter((tool) => !isTooDeep(tool))
          .map((tool) => {
            const name = originOf(source, tool).tool
            return [name, { ...tool, name, server: undefined, originalName: undefined }] as const
          })
      ])

    /** Reads an entry, which another process may have changed, and stores what `f` makes of it. */
    const update = (key: string, f: (pins: PinStore.Pins | undefined) => PinStore.Pins) =>
      Effect.gen(function* () {
        const before = yield* PinStore.read(store, key)
        const after = f(before)
        if (after !== before) yield* PinStore.write(store, key, after)
        known.set(key, after)
      }).pipe(inTurn(key))

    const readOrPin = (key: string, tools: ReadonlyArray<T>) =>
      Effect.flatMap(PinStore.read(store, key), (stored) =>
        stored ? Effect.sync(() => void known.set(key, stored)) : update(key, (pins) => pins ?? withPins(pins, tools))
      ).pipe(inOwnTurn(key))

    /** Looks again at the pins of each server that has a tool in doubt, and pins a server that is seen for the first time. */
    const review = (tools: ReadonlyArray<T>) => {
      const keys = new Set(tools.filter((tool) => !matches(tool)).map(keyFor))
      if (source.name !== undefined && known.size === 0) keys.add(keyOf(""))
      const all = (key: string) => tools.filter((tool) => keyFor(tool) === key)
      return Effect.as(
        Effect.forEach(keys, (key) => readOrPin(key, all(key)), { discard: true }),
        tools
      )
    }

    const reviewed = Effect.flatMap(
      Effect.suspend(() => source.listTools()),
      review
    )
    const passing = (tools: ReadonlyArray<T>) => tools.filter(matches)

    const find = (name: string, callOptions?: CallOptions<unknown, unknown>) =>
      Effect.flatMapEager(findTool(source, name, callOptions), (tool) =>
        matches(tool)
          ? Effect.succeed(tool)
          : Effect.flatMap(reviewed, () => (matches(tool) ? Effect.succeed(tool) : Effect.fail(changed(tool))))
      )

    const accept = (name: string, definition?: Tool) =>
      Effect.gen(function* () {
        yield* reviewed
        const tool = yield* findTool(source, name, undefined)
        if (isTooDeep(tool) || !isSameDefinition(tool, definition ?? tool)) return yield* changed(tool)
        yield* update(keyFor(tool), (pins) => withPins(pins, [tool])).pipe(inOwnTurn(keyFor(tool)))
        matching = new WeakSet()
        yield* PubSub.publish(accepted, undefined)
      })

    const watchTools = Stream.suspend(() => {
      let latest: ReadonlyArray<T> | undefined
      const listed = Stream.map(source.watchTools, (tools) => (latest = tools))
      const again = Stream.flatMap(Stream.fromPubSub(accepted), () => (latest ? Stream.make(latest) : Stream.empty))
      return Stream.merge(listed, again, { haltStrategy: "left" }).pipe(
        Stream.mapEffect((tools) => Effect.map(review(tools), passing)),
        Stream.changesWith<ReadonlyArray<T>>(isSameList)
      )
    })

    const pinned = withFinder<T, E | ListE | UnknownTool | ToolChanged | PinStoreFailed, ListE | PinStoreFailed, R>(
      find,
      {
        name: source.name,
        listTools: () => Effect.map(reviewed, passing),
        watchTools,
        callTool: (name, args, callOptions) =>
          Effect.suspend(() =>
            Effect.flatMapEager(find(name, callOptions), (tool) =>
              callExactly(source, { tool, isStale: false }, args, callOptions, () => changed(tool))
            )
          )
      },
      source
    )
    const changes = Effect.map(reviewed, (tools) =>
      tools.filter((tool) => !matches(tool)).map((current) => ({ name: current.name, pinned: pinOf(current), current }))
    )
    return { ...pinned, changes, accept }
  })
