/** How a command declares its flags and operands, and those that commands share. Each means the same wherever it appears. */
import { ProtocolVersion } from "effect-mcp-client/McpSchema"
import type * as Duration from "#effect/Duration"
import * as Result from "#effect/Result"
import * as Values from "./values.js"

type Parse<A> = (text: string) => Result.Result<A, string>

export interface Parameter<A = unknown> {
  /** Such as `--url` for a flag, or `<tool>` for an operand. */
  readonly name: string
  /** Stands for the value of a flag that takes one. */
  readonly placeholder?: string
  readonly description: string
  readonly count: "required" | "optional" | "repeated"
  /** From the text of each time that it was given. */
  readonly parse: (texts: ReadonlyArray<string>) => Result.Result<A, string>
}

export type Declared<A> = { readonly [K in keyof A]: Parameter<A[K]> }

export interface Declaration {
  readonly name: string
  /** Whether these operands lead it to servers, where no flag names one. */
  readonly findsServers?: (operands: ReadonlyArray<string>) => boolean
  /** Its line in the overview. */
  readonly summary: string
  readonly parameters: Readonly<Record<string, Parameter>>
  /** Whether it can do without a server, although it has the flags that name one. */
  readonly isServerOptional?: boolean
}

export const flagsOf = ({ parameters }: Declaration): Array<Parameter> =>
  Object.values(parameters).filter(({ name }) => name.startsWith("--"))

export const boolean = (name: string, description: string): Parameter<boolean> => ({
  name: `--${name}`,
  description,
  count: "optional",
  parse: (texts) => Result.succeed(texts.length > 0)
})

export const repeated = <A>(
  name: string,
  placeholder: string,
  description: string,
  parse: Parse<A>
): Parameter<ReadonlyArray<A>> => ({
  name: `--${name}`,
  placeholder,
  description,
  count: "repeated",
  parse: (texts) => Result.mapError(Result.all(texts.map(parse)), (reason) => `--${name} ${reason}`)
})

/** At most one of what could be repeated. */
export const single = <A>(many: Parameter<ReadonlyArray<A>>): Parameter<A | undefined> => ({
  ...many,
  count: "optional",
  parse: (texts) => Result.map(many.parse(texts), ([first]) => first)
})

export const optional = <A>(...flag: Parameters<typeof repeated<A>>): Parameter<A | undefined> =>
  single(repeated(...flag))

export const text = (name: string, placeholder: string, description: string): Parameter<string | undefined> =>
  optional(name, placeholder, description, Result.succeed)

export const operands = (name: string, description: string): Parameter<ReadonlyArray<string>> => ({
  name: `<${name}>`,
  description,
  count: "repeated",
  parse: Result.succeed
})

export const operand = (name: string, description: string): Parameter<string> => ({
  ...operands(name, description),
  count: "required",
  parse: ([first = ""]) => Result.succeed(first)
})

/** Every command is given the words after `--`, untouched. */
export interface Program {
  readonly program: ReadonlyArray<string> | undefined
}

export interface ConfigFlags {
  readonly config: string | undefined
  readonly input: ReadonlyArray<Values.Pair>
}

/** Which server is meant. */
export interface TargetFlags extends ConfigFlags, Program {
  readonly url: string | undefined
  readonly server: string | undefined
}

export interface ServerFlags extends TargetFlags {
  readonly session?: string | undefined
  readonly header: ReadonlyArray<Values.Pair>
  readonly env: ReadonlyArray<Values.Pair>
  readonly timeout: Duration.Duration | undefined
  readonly protocol: "auto" | ProtocolVersion | undefined
  readonly account: string | undefined
  readonly allowInsecureHttp: boolean
  readonly runHelper: boolean
  readonly noBrowser: boolean
  readonly verbose: boolean
}

export const config: Declared<ConfigFlags> = {
  config: text("config", "FILE", "The config file to read. Default: the usual places."),
  input: repeated("input", "ID=VALUE", "The value of an input that the config file asks for.", Values.pair)
}

export const target: Declared<Omit<TargetFlags, "program">> = {
  url: text("url", "URL", "The server at this URL."),
  server: text("server", "NAME", "The server of this name in a config file."),
  ...config
}

export const server: Declared<Omit<ServerFlags, "program" | "session"> & { readonly session: string | undefined }> = {
  ...target,
  session: text("session", "NAME", "The server that this session keeps running."),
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
  account: text("account", "NAME", "Which of several logins at one URL to use."),
  allowInsecureHttp: boolean("allow-insecure-http", "Send credentials to a public host over plain http."),
  runHelper: boolean("run-helper", "Run the credential helper that a server's entry names."),
  noBrowser: boolean("no-browser", "For a login, only print the URL to open."),
  verbose: boolean("verbose", "Show the server's stderr and log, and what was skipped.")
}

export const json: Parameter<boolean> = boolean("json", "Print only the result, as JSON.")

export const answers: Declared<AnswerFlags> = {
  answer: repeated("answer", "FIELD=VALUE", "The answer to a field of a form that the server asks for.", Values.pair),
  accept: boolean("accept", "Accept every form, even one that has no field of --answer.")
}

/** Of a command that sends arguments, and may be asked questions before its result. */
export const request: Declared<RequestFlags & AnswerFlags> = {
  pairs: operands("key=value", "An argument. It wins over --args."),
  args: text("args", "JSON", "The arguments as a JSON object, or - to read it from stdin."),
  file: repeated("file", "KEY=PATH", "An argument whose value is the text of a file, or of stdin for -.", Values.pair),
  fileBase64: repeated("file-base64", "KEY=PATH", "An argument whose value is any file, as Base64.", Values.pair),
  ...answers,
  save: text("save", "FOLDER", "Save images, audio and resources in this folder. No file is overwritten.")
}

/** Of a command that takes one server, or those of a whole config. */
export const across: typeof server & { readonly all: Parameter<boolean> } = {
  ...server,
  all: boolean("all", "Use every server of the usual places, and those of this project that you trust.")
}

export interface RequestFlags {
  readonly pairs: ReadonlyArray<string>
  readonly args: string | undefined
  readonly save: string | undefined
  readonly file: ReadonlyArray<Values.Pair>
  readonly fileBase64: ReadonlyArray<Values.Pair>
}

export interface AnswerFlags {
  readonly answer: ReadonlyArray<Values.Pair>
  readonly accept: boolean
}

export interface AcrossFlags extends ServerFlags {
  readonly all: boolean
}

/** Whether no single server is named. */
export const isAcross = (flags: AcrossFlags): boolean =>
  (flags.url ?? flags.server ?? flags.program ?? flags.session) === undefined

/** How to connect, whichever the server. */
export type ClientFlags = Pick<ServerFlags, "account" | "noBrowser" | "protocol" | "runHelper" | "verbose">

/** Those that bear on a whole config. `env` and `header` are only refused. */
export interface HubFlags
  extends
    ConfigFlags,
    ClientFlags,
    Pick<AcrossFlags, "all" | "timeout">,
    Partial<Pick<ServerFlags, "env" | "header">> {}
