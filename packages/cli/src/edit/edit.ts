/** What `add` and `remove` do around the library's editor: keep secrets out, trust the entry, and report. */
import * as Edit from "#config/edit/edit"
import type { EditRefused } from "#config/edit/EditRefused"
import { maxBytes } from "#config/limits"
import type { Program } from "#config/programs"
import type { PlatformError } from "#effect/PlatformError"
import { FileSystem } from "#effect/FileSystem"
import type { Path } from "#effect/Path"
import * as McpConfig from "effect-mcp-client/McpConfig"
import * as Effect from "#effect/Effect"
import * as Redacted from "#effect/Redacted"
import { homedir } from "node:os"
import { resolve } from "node:path"
import * as Failure from "../Failure.js"
import * as Terminal from "../terminal/terminal.js"
import { rememberAdded } from "../trust/trust.js"
import { noSuch } from "../usage/suggest.js"
import * as Secrets from "./secrets.js"

type Edited = Effect.Effect<void, Failure.Failure | McpConfig.InvalidConfig, FileSystem | Path>

const { usage } = Failure

export interface Options {
  readonly config: string | undefined
  readonly as: Program | undefined
}

export interface AddOptions extends Options {
  readonly replace: boolean
  readonly allowSecrets: boolean
}

const fileOf = ({ config = ".mcp.json" }: Options) => resolve(config.replace(/^~(?=[/\\])/, homedir))

/** `moved` has the variables that stand in for secrets. */
const explain = (
  file: string,
  moved: ReadonlyArray<string>,
  error: EditRefused | PlatformError | McpConfig.InvalidConfig
) =>
  Effect.gen(function* () {
    if (error._tag === "InvalidConfig") return yield* error
    if (error._tag !== "EditRefused") return yield* Failure.file(`write ${file}`, error)
    const { message, reason, snippet, variable } = error
    if (snippet !== undefined) yield* Effect.andThen(noteMoved(moved), Terminal.print(Redacted.value(snippet)))
    const advice = variable === undefined ? "" : " To store a value, give it with --allow-secrets."
    const text = message.replace("set `replace`", "add --replace").replace("`program`", "--as") + advice
    return yield* new Failure.Failure({
      kind: reason === "ByHand" ? "Negative" : reason === "Busy" ? "File" : "Usage",
      text
    })
  })

const noteMoved = (moved: ReadonlyArray<string>) =>
  Effect.forEach(moved, (variable) =>
    Terminal.note(`A secret was left out of the entry. Set it as the environment variable ${variable}.`)
  )

export const add = (name: string, given: Secrets.Server, options: AddOptions): Edited =>
  Effect.gen(function* () {
    const { allowSecrets: secret, as: program, replace } = options
    const place = secret ? undefined : Secrets.placeOfSecret(given)
    if (place !== undefined) {
      return yield* usage(
        `The ${place} seems to hold a secret. ` +
          "Write '${NAME}' in its place, in single quotes, and set that variable. To store it as it is, add --allow-secrets."
      )
    }
    const file = fileOf(options)
    const text = yield* Effect.flatMap(FileSystem, (fs) =>
      fs.stat(file).pipe(
        Effect.filterOrFail(({ size, type }) => type === "File" && size <= maxBytes.JSON),
        Effect.andThen(fs.readFileString(file)),
        Effect.orElseSucceed(() => "")
      )
    )
    const isTaken = (variable: string, own: string) => text.includes(own) || (!replace && text.includes(variable))
    const { moved, server: kept } = secret ? { server: given, moved: [] } : Secrets.intoVariables(name, given, isTaken)
    const {
      env,
      headers,
      program: [command = "", ...args],
      url
    } = kept
    const server = url === undefined ? { command, args, env } : { url, headers }
    const { entry, isReplaced } = yield* Effect.catch(
      Edit.add(file, name, server, { program, replace, secret, workspace: process.cwd() }),
      (error) => explain(file, moved, error)
    )
    yield* noteMoved(moved)
    yield* Effect.catch(rememberAdded(file, name, entry), (failure) =>
      Terminal.note(`${failure.text} In a project, the entry is held back until you run trust.`)
    )
    yield* Terminal.note(isReplaced ? `Replaced ${name} in ${file}.` : `Added ${name} to ${file}.`)
  })

const notHere = (name: string, { file, names = [] }: EditRefused, { config }: Options) =>
  Effect.gen(function* () {
    const { servers } = config === undefined ? yield* McpConfig.discover({ trust: true }) : { servers: [] }
    const other = servers.find((one) => one.name === name)
    return yield* usage(
      other
        ? `${name} is in ${other.file}. To remove it there, give that file as --config.`
        : `${file}: ${noSuch("server", name, names)}`
    )
  })

export const remove = (name: string, options: Options): Edited =>
  Effect.gen(function* () {
    const file = fileOf(options)
    yield* Effect.catch(Edit.remove(file, name, { program: options.as, workspace: process.cwd() }), (error): Edited =>
      error._tag === "EditRefused" && error.reason === "NoSuchServer"
        ? notHere(name, error, options)
        : explain(file, [], error)
    )
    yield* Terminal.note(`Removed ${name} from ${file}.`)
  })
