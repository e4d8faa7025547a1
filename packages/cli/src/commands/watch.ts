/** `watch`: prints what changes, until Ctrl-C or until nobody reads. */
import { mapStrings } from "#base/json"
import type { McpError } from "effect-mcp-client/McpError"
import * as Effect from "#effect/Effect"
import * as Option from "#effect/Option"
import * as Result from "#effect/Result"
import * as Stream from "#effect/Stream"
import { from, usage } from "../Failure.js"
import * as Layout from "#base/layout"
import * as Render from "../output/render.js"
import * as Connection from "../server/connect.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import { noSuch } from "../usage/suggest.js"
import * as Command from "./command.js"

interface Event {
  readonly json: { readonly event: string; readonly [field: string]: unknown }
  readonly text: string
}

type Events = Stream.Stream<Event, McpError>

const topics = ["tools", "prompts", "resources", "logs"]

/** Each item as JSON, by its name. */
type Snapshot = ReadonlyMap<string, string>

const differences = (before: Snapshot, after: Snapshot): ReadonlyArray<string> => [
  ...[...after].flatMap(([key, item]) => (before.get(key) === item ? [] : [`${before.has(key) ? "~" : "+"}${key}`])),
  ...[...before.keys()].flatMap((key) => (after.has(key) ? [] : [`-${key}`]))
]

const list = <A>(event: string, lists: Stream.Stream<ReadonlyArray<A>, McpError>, keyOf: (item: A) => string): Events =>
  lists.pipe(
    Stream.map((items) => ({ items, snapshot: new Map(items.map((item) => [keyOf(item), Layout.json(item)])) })),
    Stream.zipWithPrevious,
    Stream.filterMap(([before, { items, snapshot }]) => {
      const changes = Option.isSome(before) ? differences(before.value.snapshot, snapshot) : [`${items.length} listed`]
      const text = Layout.oneLine(`${event}: ${changes.join(" ")}`, 2000)
      return changes.length === 0 ? Result.failVoid : Result.succeed({ json: { event, [event]: items }, text })
    })
  )

const eventsOf = ({ mask, mcp, tools }: Connection.Connection, topic: string): Events => {
  switch (topic) {
    case "tools":
      return list(topic, tools.watchTools, (tool) => tool.name)
    case "prompts":
      return list(topic, mcp.watchPrompts, (prompt) => prompt.name)
    case "resources":
      return list(topic, mcp.watchResources, (resource) => resource.uri)
    case "logs": {
      const logs = Stream.map(mcp.logs, ({ data, level, logger }) => {
        const log = { level, logger, data: mapStrings(data, mask) }
        return { json: { event: "log", ...log }, text: Render.log(log) }
      })
      // The client restarts a server by itself only while a list or a resource is watched.
      return Stream.merge(logs, Stream.drain(mcp.watchTools))
    }
    default:
      return Stream.map(mcp.watchResource(topic), (result) => ({
        json: { event: "resource", uri: topic, contents: result.contents },
        text: `${topic}:\n${Layout.indent(Render.resourceResult(result))}`
      }))
  }
}

export const watch: Command.Command = Command.make(
  "watch",
  "Print changes to a server's lists, log or resources as they happen.",
  {
    topics: Flags.operands("topic", "tools, prompts, resources, logs, or a URI. Default: the first four."),
    ...Flags.server,
    json: Flags.json
  },
  function* (flags) {
    const wanted = new Set(flags.topics.length > 0 ? flags.topics : topics)
    const unknown = [...wanted].find((topic) => !topics.includes(topic) && !topic.includes(":"))
    if (unknown !== undefined) return yield* usage(noSuch("topic", unknown, topics))
    const connection = yield* Connection.open(flags, {
      reconnect: undefined,
      ...(wanted.has("logs") && { logLevel: "debug" })
    })

    const sources = Array.from(wanted, (topic) => eventsOf(connection, topic))
    const printing = Stream.runForEach(Stream.mergeAll(sources, { concurrency: "unbounded" }), ({ json, text }) =>
      flags.json ? Terminal.printJson(json, 0) : Terminal.print(text)
    )
    const following = Stream.runForEach(connection.mcp.status.changes, (status) => {
      if (status._tag === "Down") return Effect.fail(status.error)
      return status._tag === "Connected" ? Effect.void : Terminal.note(`Reconnecting. ${from(status.error).text}`)
    })
    yield* Effect.raceFirst(Effect.all([printing, following], { concurrency: 2, discard: true }), Terminal.closed)
  }
)
