/** The flags that commands share. Each means the same wherever it appears. */
import * as Args from "@effect/cli/Args"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import * as ValidationError from "@effect/cli/ValidationError"
import { ProtocolVersion } from "effect-mcp-client/McpSchema"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { unquote } from "./argv.js"
import * as Values from "./values.js"

type Parse<A> = (text: string) => Either.Either<A, string>

const described = (name: string, placeholder: string, description: string) =>
  Options.text(name).pipe(Options.withPseudoName(placeholder), Options.withDescription(description))

const checked = <A>(name: string, result: Either.Either<A, string>) =>
  Effect.mapError(result, (reason) => ValidationError.invalidValue(HelpDoc.p(`--${name} ${reason}`)))

export const toggle = (name: string, description: string): Options.Options<boolean> =>
  Options.withDescription(Options.boolean(name), description)

export const optional = <A>(
  name: string,
  placeholder: string,
  description: string,
  parse: Parse<A>
): Options.Options<A | undefined> =>
  Options.mapEffect(
    Options.optional(described(name, placeholder, description)),
    Option.match({ onNone: () => Effect.succeed(undefined), onSome: (text) => checked(name, parse(unquote(text))) })
  )

export const text = (name: string, placeholder: string, description: string): Options.Options<string | undefined> =>
  optional(name, placeholder, description, Either.right)

export const repeated = <A>(
  name: string,
  placeholder: string,
  description: string,
  parse: Parse<A>
): Options.Options<ReadonlyArray<A>> =>
  Options.mapEffect(Options.repeated(described(name, placeholder, description)), (texts) =>
    checked(name, Either.all(texts.map(unquote).map(parse)))
  )

export const operand = (name: string, description: string): Args.Args<string> =>
  Args.withDescription(Args.text({ name }), description)

export interface ConfigFlags {
  readonly config: string | undefined
  readonly input: ReadonlyArray<Values.Pair>
}

/** Which server is meant, unless its command follows `--`. */
export interface TargetFlags extends ConfigFlags {
  readonly url: string | undefined
  readonly server: string | undefined
}

export interface ServerFlags extends TargetFlags {
  readonly header: ReadonlyArray<Values.Pair>
  readonly env: ReadonlyArray<Values.Pair>
  readonly timeout: Duration.Duration | undefined
  readonly protocol: "auto" | ProtocolVersion | undefined
  readonly noBrowser: boolean
  readonly verbose: boolean
}

type Declared<A> = { readonly [K in keyof A]: Options.Options<A[K]> }

export const config: Declared<ConfigFlags> = {
  config: text("config", "FILE", "The config file to read. Default: the usual places."),
  input: repeated("input", "ID=VALUE", "The value of an input that the config file asks for.", Values.pair)
}

export const target: Declared<TargetFlags> = {
  url: text("url", "URL", "The server at this URL."),
  server: text("server", "NAME", "The server of this name in a config file."),
  ...config
}

export const server: Declared<ServerFlags> = {
  ...target,
  header: repeated("header", "'NAME: VALUE'", "A header to send to a remote server.", Values.header),
  env: repeated("env", "NAME[=VALUE]", "A variable for a local server. A name alone passes on yours.", (text) =>
    Values.variable(text, process.env)
  ),
  timeout: optional("timeout", "DURATION", "How long the server may stay silent. Default: 60s.", Values.duration),
  protocol: optional(
    "protocol",
    "REVISION",
    "The MCP revision to insist on. Default: auto.",
    Values.oneOf(["auto", ...ProtocolVersion.literals])
  ),
  noBrowser: toggle("no-browser", "For a login, only print the URL to open."),
  verbose: toggle("verbose", "Show the server's stderr and log, and what was skipped.")
}

export const json: Options.Options<boolean> = toggle("json", "Print only the result, as JSON.")

export const save: Options.Options<string | undefined> = text(
  "save",
  "FOLDER",
  "Save images, audio and resources in this folder. No file is overwritten."
)

export const args: Options.Options<string | undefined> = text(
  "args",
  "JSON",
  "The arguments as a JSON object, or - to read it from stdin."
)

export const pairs: Args.Args<Array<string>> = Args.repeated(operand("key=value", "An argument. It wins over --args."))
