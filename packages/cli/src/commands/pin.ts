/** `pin` and `diff`: record a server's tools and instructions, and notice when they change. */
import { isTooDeep } from "#base/json"
import { FileSystem } from "#effect/FileSystem"
import * as Effect from "#effect/Effect"
import { capabilities } from "effect-mcp-client/gateway/McpGateway"
import * as Across from "../across/servers.js"
import type { Gathered, Listed } from "../across/types.js"
import { textOf, writeText } from "../arguments/files.js"
import * as Failure from "../Failure.js"
import * as Layout from "#base/layout"
import * as Pins from "../pins/pins.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

const parameters = { file: Flags.operand("file", "The file of pins."), ...Flags.across }

/** A server may list more tools for a client that takes more, and `serve` holds these pins against all of them. */
const asServed = { capabilities }

const incomplete = ({ failures }: Gathered, outcome: string) => {
  const [first] = failures
  const text = `${Layout.count(failures.length, "server")} did not answer, so ${outcome}.`
  return first ? Effect.fail(new Failure.Failure({ kind: first.failure.kind, text })) : Effect.void
}

const instructionsOf = ({ instructions }: Gathered) =>
  Effect.map(instructions, (all) => Object.fromEntries([...all].filter(([, text]) => text !== "")))

export const pin: Command.Command = Command.make(
  "pin",
  "Record the definitions of a server's tools in a file.",
  parameters,
  function* ({ file, ...flags }) {
    const fs = yield* FileSystem
    const before = (yield* Effect.orElseSucceed(fs.exists(file), () => false)) ? yield* textOf(file) : ""
    if (before.trim() !== "") yield* Pins.read(file, before)
    const gathered = yield* Across.gather(flags, asServed)
    yield* incomplete(gathered, "nothing was pinned")
    const deep = gathered.tools.find((tool) => isTooDeep(tool))
    if (deep) {
      const text = `The tool "${Layout.oneLine(deep.name)}" nests too deeply to be pinned.`
      return yield* new Failure.Failure({ kind: "Server", text })
    }
    yield* writeText(file, Pins.print({ tools: gathered.tools, instructions: yield* instructionsOf(gathered) }))
    yield* Terminal.note(`Pinned ${Layout.count(gathered.tools.length, "tool")} in ${file}.`)
  }
)

export const diff: Command.Command = Command.make(
  "diff",
  "Show how tools have changed since they were pinned, and fail if they have.",
  { ...parameters, json: Flags.json },
  function* ({ file, ...flags }) {
    const pins = yield* Pins.read(file, yield* textOf(file))
    const gathered = yield* Across.gather(flags, asServed)
    // The tools of a server that is down have not been removed.
    const compare = (pinned: ReadonlyArray<Listed>, current: ReadonlyArray<Listed>) =>
      Pins.changes(
        pinned.filter((one) => !gathered.failures.some(({ server }) => server === one.server)),
        current
      )
    const instructions = Pins.asTools(yield* instructionsOf(gathered))
    if (pins.instructions === undefined && instructions.length > 0) {
      yield* Terminal.note(`${file} holds no instructions, so they were not compared. Run pin again to add them.`)
    }
    const changes = [
      ...compare(pins.tools, gathered.tools),
      ...(pins.instructions ? compare(Pins.asTools(pins.instructions), instructions) : [])
    ]
    const ok = changes.length + gathered.failures.length === 0
    const result = { ok, changes, ...Across.failuresOf(flags, gathered) }
    const none = ok ? `The tools match ${file}.` : undefined
    yield* Command.output(flags, result, () => changes.map(Pins.render).join("\n"), none)
    if (changes.length === 0) return yield* incomplete(gathered, "not every pin was compared")
    const text = `${Layout.count(changes.length, "change")} since ${file} was written. To accept, run pin again.`
    return yield* new Failure.Failure({ kind: "Negative", text })
  }
)
