/** `trust`: lets a project's entries count, as they are now. It starts nothing. */
import { usage } from "../Failure.js"
import * as Layout from "#base/layout"
import { heldBackText, readWith, trusting } from "../server/config.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import { namesOf, noSuch } from "../usage/suggest.js"
import * as Command from "./command.js"

export const trust: Command.Command = Command.make(
  "trust",
  "Allow this project's servers, as they are now.",
  {
    name: Flags.single(Flags.operands("name", "The server to trust. Default: all of this project's.")),
    revoke: Flags.boolean("revoke", "Hold it back again."),
    ...Flags.config
  },
  function* (flags) {
    if (flags.program !== undefined) return yield* usage("trust takes a server's name, and no command.")
    const { errors, heldBack, servers } = yield* readWith(flags, { trust: false })
    for (const error of errors) yield* Terminal.note(`Skipped ${error.message}`)
    const entries = heldBack.filter(({ name }) => name === (flags.name ?? name))
    if (entries.length === 0) {
      if (flags.name === undefined) return yield* Terminal.note("Nothing here needs trust.")
      const own = servers.find(({ name }) => name === flags.name)
      if (own === undefined) return yield* usage(noSuch("server", flags.name, namesOf([...heldBack, ...servers])))
      const text = `${Layout.oneLine(own.name)} is from ${own.file}, and needs no trust.`
      return yield* flags.revoke ? usage(text) : Terminal.note(text)
    }
    const { remember, revoke } = yield* trusting
    for (const entry of entries) {
      if (flags.revoke) {
        yield* revoke(entry)
        yield* Terminal.print(`Held back ${Layout.oneLine(entry.name)}.`)
      } else if (entry._tag === "Broken") {
        yield* (flags.name === undefined ? Terminal.note : usage)(heldBackText(entry, flags))
      } else {
        yield* remember(entry, true)
        yield* Terminal.print(`Trusted ${Layout.oneLine(`${entry.name}: ${entry.summary}`, Infinity)}`)
      }
    }
  }
)
