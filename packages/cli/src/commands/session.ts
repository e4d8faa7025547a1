/** `session`: a server that stays connected between commands. */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Struct from "#effect/Struct"
import { usage } from "../Failure.js"
import * as Layout from "#base/layout"
import * as Target from "../server/target.js"
import type { Summary } from "../session/manage.js"
import * as Registry from "../session/registry.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import { noSuch } from "../usage/suggest.js"
import * as Values from "../usage/values.js"
import * as Command from "./command.js"

const manage = Effect.promise(() => import("../session/manage.js"))

const actions = ["start", "stop", "list"]

const startFlags = {
  idleTimeout: Flags.optional(
    "idle-timeout",
    "DURATION",
    "How long the session lasts with no command using it. Default: 30m.",
    Values.duration
  ),
  ...Struct.omit(Flags.server, ["session", "noBrowser", "verbose"])
}

type StartFlags = Omit<Flags.ServerFlags, "noBrowser" | "verbose"> & { idleTimeout: Duration.Duration | undefined }

const start = (name: string, flags: StartFlags) =>
  Effect.gen(function* () {
    if ([flags.url, flags.server, flags.program].every((way) => way === undefined)) {
      return yield* usage("Name a server: --server NAME, --url URL, or -- and its command.")
    }
    const target = yield* Target.resolve({ ...flags, noBrowser: true, verbose: false })
    for (const warning of target.warnings ?? []) yield* Terminal.note(`${target.name} (in ${target.file}): ${warning}`)
    const { account, idleTimeout = Duration.minutes(30), protocol, runHelper } = flags
    const isNew = yield* (yield* manage).start(name, { account, idleTimeout, protocol, runHelper, target })
    yield* Terminal.print(isNew ? `Started ${name}. Use it with --session ${name}.` : `${name} is running already.`)
  })

const stop = (name: string) =>
  Effect.gen(function* () {
    const entry = yield* Registry.find(name)
    // It may have ended by itself, and a script that cleans up should not fail for that.
    if (entry === undefined) return yield* Terminal.note(noSuch("session", name, yield* Registry.names))
    yield* (yield* manage).stop(entry)
    yield* Terminal.print(`Stopped ${name}.`)
  })

const render = (sessions: ReadonlyArray<Summary>): string =>
  Layout.table(
    sessions.map(({ error, idleSeconds, name, server, state }) => [
      name,
      state,
      idleSeconds === undefined
        ? ""
        : `idle ${idleSeconds < 60 ? `${idleSeconds}s` : `${Math.floor(idleSeconds / 60)}m`}`,
      Layout.oneLine(error ?? server)
    ])
  )

const command = Command.make(
  "session",
  "Keep a server running between commands: start NAME, stop NAME, or list.",
  {
    action: Flags.operand("action", "start, stop or list."),
    name: Flags.single(Flags.operands("name", "The session to start or stop.")),
    ...startFlags,
    json: Flags.json
  },
  function* (flags) {
    const { action, name } = flags
    // This is how `start` runs the session's process, with a channel to it.
    if (action === "serve" && name !== undefined && process.send !== undefined) {
      return yield* (yield* Effect.promise(() => import("../session/serve.js"))).serve(name)
    }
    if (!actions.includes(action)) return yield* usage(noSuch("action", action, actions))
    const stray = Struct.keys(startFlags).find((key) => [flags[key] || []].flat().length > 0)
    if (action !== "start" && (stray !== undefined || flags.program !== undefined)) {
      return yield* usage(`${stray === undefined ? "A command" : startFlags[stray].name} goes with "session start".`)
    }
    if (action === "list") {
      if (name !== undefined) return yield* usage('"session list" takes no name.')
      const sessions = yield* (yield* manage).list
      return yield* Command.output(flags, { sessions }, () => render(sessions), "There are no sessions.")
    }
    if (flags.json) return yield* usage('--json goes with "session list".')
    if (name === undefined || !Registry.isName(name)) {
      return yield* usage(`"session ${action}" needs a name of up to 64 letters, digits, "_", "." and "-".`)
    }
    yield* action === "start" ? start(name, flags) : stop(name)
  }
)

export const session: Command.Command = { ...command, isServerOptional: true }
