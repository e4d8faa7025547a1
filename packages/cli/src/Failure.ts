/** How a command fails: a few lines for stderr, and an exit code that a script can act on. */
import { excerpt } from "#base/text"
import type { InvalidConfig, InvalidEntry } from "effect-mcp-client/McpConfig"
import type { UnknownEventType } from "effect-mcp-client/McpEvents"
import type { McpError } from "effect-mcp-client/McpError"
import type { ServerUnavailable } from "effect-mcp-client/McpHub"
import type { KeychainFailed } from "effect-mcp-client/node/Keychain"
import type { OAuthStoreFailed } from "effect-mcp-client/OAuthStore"
import * as Data from "#effect/Data"

export const exitCodes = {
  /** The command ran and its answer is no: a tool failed, `doctor` found a problem, or a server has drifted. */
  Negative: 1,
  Usage: 2,
  Connection: 3,
  Login: 4,
  Timeout: 5,
  Server: 6,
  File: 7,
  Bug: 70
} as const

export class Failure extends Data.TaggedError("Failure")<{
  readonly kind: keyof typeof exitCodes
  /** Left out where the output has said it all. */
  readonly text?: string
  /** The library's error behind it. */
  readonly origin?: LibraryError
}> {}

/** The facts that a script may rely on. Other fields of the library's error may hold secrets. */
export const toJson = ({ kind, origin, text }: Failure): object => ({
  kind,
  exitCode: exitCodes[kind],
  message: text,
  tag: origin?._tag,
  code: origin?._tag === "RemoteError" ? origin.code : undefined
})

export const usage = (text: string): Failure => new Failure({ kind: "Usage", text })

export type LibraryError =
  | McpError
  | InvalidConfig
  | InvalidEntry
  | OAuthStoreFailed
  | KeychainFailed
  | ServerUnavailable
  | UnknownEventType

const kinds: Record<LibraryError["_tag"], Failure["kind"]> = {
  InvalidConfig: "Usage",
  InvalidEntry: "Usage",
  SpawnFailed: "Connection",
  ProcessExited: "Connection",
  ConnectionFailed: "Connection",
  ConnectionClosed: "Connection",
  SessionLost: "Connection",
  HttpFailed: "Connection",
  UnsupportedVersion: "Connection",
  Unauthorized: "Login",
  RequestTimeout: "Timeout",
  RemoteError: "Server",
  MalformedFrame: "Server",
  FrameTooLarge: "Server",
  InvalidPayload: "Server",
  CapabilityMissing: "Server",
  LimitExceeded: "Server",
  InputRefused: "Server",
  TaskCancelled: "Server",
  UnknownTool: "Usage",
  UnknownEventType: "Usage",
  ServerUnavailable: "Connection",
  CallRefused: "Usage",
  ToolChanged: "Server",
  OAuthStoreFailed: "File",
  KeychainFailed: "File"
}

/** The library's advice names its options. These have a flag. */
const flags = new Map([
  ["`timeout`", "--timeout"],
  ["`connectTimeout`", "--timeout"],
  ["`maxTotalTimeout`", "--timeout"],
  ["`protocol`", "--protocol"],
  ["`headers`", "--header"],
  ["`allowInsecureHttp`", '--allow-insecure-http, or "allowInsecureHttp": true in its entry'],
  ["`env`", "--env"],
  ["`inheritEnv`", "--env"],
  ["`runHelper`", "--run-helper"],
  ["`inputs`", "--input"],
  ["`clientSecret`", "secret in EFFECT_MCP_CLIENT_SECRET"],
  ["`trust`", '"effect-mcp-client trust"'],
  ["`false`", "false"]
])

/** These are flags of `login` alone. */
const loginFlags = new Map([
  ["`allowPrivateAddresses`", "--allow-private-addresses"],
  ["`assumePkce`", "--assume-pkce"],
  ["`authMethod`", "--auth-method"],
  ["`clientId`", "--client-id"],
  ["`clientMetadataUrl`", "--client-metadata-url"],
  ["`hostname`", "--callback-host"],
  ["`issuer`", "--issuer"],
  ["`issuerAlias`", "--issuer-alias"],
  ["`issuerMetadataUrl`", "--issuer-metadata-url"],
  ["`loginTimeout`", "--login-timeout"],
  ["`parameters`", "--parameter"],
  ["`refreshParameters`", "--refresh-parameter"],
  ["`resource`", "--resource"],
  ["`scopes`", "--scope"]
])

/** The library's advice, as it applies to a command line. */
export const withFlags = (advice: string): string => {
  const text = advice
    .replace(/`\w+`/g, (option) => flags.get(option) ?? loginFlags.get(option) ?? option)
    .replace(/, as in ChildProcess\.make\(.*\)/, "")
  const isForLogin = [...loginFlags.keys()].some((option) => advice.includes(option))
  return isForLogin ? `${text.replace(/\.$/, "")}. See "effect-mcp-client login --help".` : text
}

/** These give no advice, and quote the server: its `timeout` is a tool's argument, and no option of the library's. */
const quotesServer = ({ _tag }: LibraryError): boolean =>
  _tag === "RemoteError" || _tag === "InvalidPayload" || _tag === "TaskCancelled"

const [firstLines, lastLines] = [8, 12]

/** A crash can bring a hundred lines of stderr. Its cause is near their start or their end. */
const abridge = (lines: ReadonlyArray<string>): ReadonlyArray<string> => {
  const left = lines.length - firstLines - lastLines
  return left <= 1 ? lines : [...lines.slice(0, firstLines), `  … ${left} more lines`, ...lines.slice(-lastLines)]
}

const messageOf = (error: LibraryError): string =>
  error._tag === "CapabilityMissing"
    ? `${error.server}: ${error.method} needs "${excerpt(error.capability)}", which ` +
      `${error.side === "server" ? "the server" : "the command line"} does not offer.`
    : error.message

export const from = (error: Failure | LibraryError): Failure => {
  if (error._tag === "Failure") return error
  if (error._tag === "Unauthorized" && error.cause instanceof Failure) return error.cause
  const [first = "", ...quoted] = messageOf(error).split("\n")
  const lines = [quotesServer(error) ? first : withFlags(first), ...quoted]
  const isOurs = error._tag === "InvalidPayload" && error.direction === "outgoing"
  const text = abridge(lines).map((line) => excerpt(line, 1000))
  return new Failure({ kind: isOurs ? "Usage" : kinds[error._tag], text: text.join("\n"), origin: error })
}

/** A file or folder of the user's could not be used. */
export const file = (doing: string, error: { readonly message: string; readonly cause?: unknown }): Failure => {
  // The platform's errors keep the system's own words in their cause.
  const { message } = error.cause instanceof Error ? error.cause : error
  const reason = /E[A-Z]+: ([^,]+)/.exec(message)?.[1] ?? message
  return new Failure({ kind: "File", text: `Could not ${doing}: ${reason}.` })
}
