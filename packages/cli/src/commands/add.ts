/** `add` and `remove`: edit a config file. They start nothing. */
import { programs } from "#config/programs"
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import { usage } from "../Failure.js"
import * as Flags from "../usage/flags.js"
import * as Values from "../usage/values.js"
import * as Command from "./command.js"

const editor = Effect.promise(() => import("../edit/edit.js"))

const name = Flags.operand("name", "The server's name in the file.")
const config = Flags.text("config", "FILE", "The config file to edit. Default: .mcp.json.")
const as = Flags.optional(
  "as",
  "PROGRAM",
  "Whose rules the file follows, if its path does not say.",
  Values.oneOf(programs)
)

const variable = (text: string): Result.Result<Values.Pair, string> =>
  /^[A-Za-z_]\w*$/.test(text) ? Result.succeed([text, `\${${text}}`]) : Values.pair(text)

export const add: Command.Command = Command.make(
  "add",
  "Add a server to a config file.",
  {
    name,
    config,
    as,
    address: Flags.text("url", "URL", "The URL of a remote server."),
    header: Flags.server.header,
    env: Flags.repeated(
      "env",
      "NAME[=VALUE]",
      "A variable for a local server. A name alone refers to yours.",
      variable
    ),
    replace: Flags.boolean("replace", "Overwrite an entry of this name."),
    allowSecrets: Flags.boolean("allow-secrets", "Write secrets into the file as they are.")
  },
  function* ({ address: url, env, header: headers, program, ...flags }) {
    if (flags.name.trim() === "") return yield* usage("The server needs a name.")
    if (url === undefined ? !program?.[0] : program !== undefined) {
      return yield* usage("Give either --url URL, or -- and the server's command.")
    }
    if (url === undefined && headers.length > 0) {
      return yield* usage("--header is for a remote server. A local one takes --env.")
    }
    if (url !== undefined && env.length > 0) {
      return yield* usage("--env is for a local server. A remote one takes --header.")
    }
    yield* (yield* editor).add(flags.name, { url, program: program ?? [], env, headers }, flags)
  }
)

export const remove: Command.Command = Command.make(
  "remove",
  "Remove a server from a config file.",
  { name, config, as },
  function* (flags) {
    if (flags.program !== undefined) return yield* usage("remove takes a server's name, and no command.")
    yield* (yield* editor).remove(flags.name, flags)
  }
)
