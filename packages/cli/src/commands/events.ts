/** `events`: a server's event types, or the events of one until Ctrl-C or until nobody reads. */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import { Opaque } from "#base/opaque"
import * as McpEvents from "effect-mcp-client/McpEvents"
import { validated } from "../arguments/validated.js"
import { usage } from "../Failure.js"
import * as Render from "../output/render.js"
import * as Client from "../server/client.js"
import * as Notes from "../server/notes.js"
import * as Target from "../server/target.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import * as Values from "../usage/values.js"
import * as Command from "./command.js"

const { args, file, fileBase64, pairs } = Flags.request

/** Among these warnings is each event that was skipped, and each time that the subscription is renewed. */
const connect = (flags: Flags.ServerFlags) =>
  Effect.flatMap(Target.resolve(flags), (target) =>
    Notes.showing(Client.connect(target, flags, { reconnect: undefined }), (mcp) =>
      flags.verbose
        ? Notes.verbose(mcp, mcp[Opaque].context.mask)
        : Client.warnings(mcp, ["Rounded", "Skipped", "UnusableSchema"])
    )
  )

const jsonOf = ({ _tag, ...fields }: McpEvents.Event | McpEvents.Gap) => ({ event: _tag.toLowerCase(), ...fields })

export const events: Command.Command = Command.make(
  "events",
  "List a server's event types, or print the events of one as they come.",
  {
    name: Flags.single(Flags.operands("name", "The event type to follow. Default: list the types.")),
    pairs,
    args,
    file,
    fileBase64,
    cursor: Flags.text("cursor", "CURSOR", "Go on from this cursor of an earlier event. Default: from now."),
    delivery: Flags.optional(
      "delivery",
      "push|poll",
      "How the events come. Default: push, if the type offers it.",
      Values.oneOf(["push", "poll"])
    ),
    ...Flags.server,
    json: Flags.json
  },
  function* (flags) {
    const { cursor, delivery, name } = flags
    if (flags.session !== undefined)
      return yield* usage("events needs a connection of its own, and takes no --session.")
    const given = yield* Command.given(flags)
    if (name === undefined) {
      if ((cursor ?? delivery ?? flags.args ?? given.pairs[0]) !== undefined) {
        return yield* usage("Arguments, --cursor and --delivery go with the name of an event type.")
      }
      const types = yield* McpEvents.list(yield* connect(flags))
      const render = () => Render.eventTypes(types)
      return yield* Command.output(flags, { events: types }, render, "The server has no event types.")
    }
    const mcp = yield* connect(flags)
    const { inputSchema = {} } = yield* Command.pick("event type", name, yield* McpEvents.list(mcp))
    const values = yield* validated({ name, inputSchema }, given)
    const printing = Stream.runForEach(McpEvents.subscribe(mcp, name, values, { cursor, delivery }), (item) =>
      flags.json ? Terminal.printJson(jsonOf(item), 0) : Terminal.print(Render.event(item))
    )
    yield* Effect.raceFirst(printing, Terminal.closed)
  }
)
