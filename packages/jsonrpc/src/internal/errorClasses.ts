/** The errors of JSON-RPC. They stand apart from their union, whose Schema is slow to build and which a peer does not need. */
import * as Duration from "#effect/Duration"
import * as Schema from "#effect/Schema"
import { JsonDuration, withDefault } from "#major/schema"
import { excerpt, printable } from "#base/text"

const origin = {
  /** The label of the other side: the `name` option, or else its command or URL. */
  server: Schema.String
}

const inFlight = {
  ...origin,
  /** Whether the request that this error ended may have reached the other side, and so may have had its effect. */
  mayHaveArrived: withDefault(Schema.Boolean, () => false)
}

const sentences = (...parts: ReadonlyArray<string | false | undefined>): string =>
  printable(parts.filter(Boolean).join(" ").replaceAll(" \n", "\n"))

const arrival = (error: { readonly mayHaveArrived: boolean }): string | false =>
  error.mayHaveArrived && "The request may have run."

const quoted = (title: string, text: string | undefined): string | false =>
  text !== undefined && text.trim() !== "" && `\n${title}:\n${text.trimEnd().replace(/^/gm, "  ")}`

const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`)

/** The command did not start, so no process exists. */
export class SpawnFailed extends Schema.TaggedError<SpawnFailed>("effect-mcp-client/SpawnFailed")("SpawnFailed", {
  ...origin,
  command: Schema.String,
  reason: Schema.Literals([
    "NotFound",
    "NotExecutable",
    "BadWorkingDirectory",
    "InvalidCommand",
    "NotConfined",
    "Unknown"
  ]),
  /** The reason in words, with what to try. */
  description: Schema.String
}) {
  override get message(): string {
    return sentences(`${this.server}: could not start "${this.command}":`, sentence(this.description))
  }
}

/** The server's process ended. One of `exitCode` and `signal` says how. */
export class ProcessExited extends Schema.TaggedError<ProcessExited>("effect-mcp-client/ProcessExited")(
  "ProcessExited",
  {
    ...inFlight,
    exitCode: Schema.optional(Schema.Number),
    signal: Schema.optional(Schema.String),
    /** The last 8 KiB that it wrote to stderr. */
    stderr: Schema.String,
    /** What to try, where its output gave a clue. */
    hint: Schema.optional(Schema.String)
  }
) {
  override get message(): string {
    const how = this.signal === undefined ? `exited with code ${this.exitCode}` : `was killed by ${this.signal}`
    return sentences(
      `${this.server}: the process ${how}.`,
      arrival(this),
      this.hint,
      quoted("stderr", this.stderr) || "It wrote nothing to stderr."
    )
  }
}

/** A frame claims to be JSON-RPC and breaks its rules. */
export class MalformedFrame extends Schema.TaggedError<MalformedFrame>("effect-mcp-client/MalformedFrame")(
  "MalformedFrame",
  { ...inFlight, reason: Schema.String, excerpt: Schema.String }
) {
  override get message(): string {
    return sentences(
      `${this.server}: sent a malformed frame:`,
      sentence(this.reason),
      arrival(this),
      quoted("frame", this.excerpt)
    )
  }
}

/** A frame or body is over the size limit. It was discarded. */
export class FrameTooLarge extends Schema.TaggedError<FrameTooLarge>("effect-mcp-client/FrameTooLarge")(
  "FrameTooLarge",
  {
    ...inFlight,
    limit: Schema.Number
  }
) {
  override get message(): string {
    return sentences(
      `${this.server}: sent a frame of over ${this.limit} bytes.`,
      arrival(this),
      "Ask for less, or raise `limits.maxFrameBytes`."
    )
  }
}

/** No answer came in time. The request has been cancelled, where the protocol has a way to. */
export class RequestTimeout extends Schema.TaggedError<RequestTimeout>("effect-mcp-client/RequestTimeout")(
  "RequestTimeout",
  {
    ...inFlight,
    method: Schema.String,
    duration: JsonDuration,
    /** The option that set the limit. */
    option: withDefault(Schema.Literals(["timeout", "maxTotalTimeout", "connectTimeout"]), () => "timeout" as const),
    /** What the process last wrote to stderr. An `McpClient` gives it only while connecting, as it does `noise`. */
    stderr: Schema.optional(Schema.String),
    /** What the other side last sent that was not JSON-RPC. */
    noise: Schema.optional(Schema.String),
    /** What to try, where its output gave a clue. */
    hint: Schema.optional(Schema.String)
  }
) {
  override get message(): string {
    return sentences(
      `${this.server}: no answer to ${this.method} within ${Duration.format(this.duration)}.`,
      arrival(this),
      this.hint ?? `If it needs longer, raise \`${this.option}\`.`,
      quoted("stderr", this.stderr),
      quoted("output that is not JSON-RPC", this.noise)
    )
  }
}

/** The other side could not be reached. Nothing was sent. */
export class ConnectionFailed extends Schema.TaggedError<ConnectionFailed>("effect-mcp-client/ConnectionFailed")(
  "ConnectionFailed",
  { ...origin, reason: Schema.String, cause: Schema.optional(Schema.Defect()) }
) {
  override get message(): string {
    return sentences(`${this.server}: could not connect:`, sentence(this.reason))
  }
}

/** The connection, or the stream that was to carry one reply, ended. */
export class ConnectionClosed extends Schema.TaggedError<ConnectionClosed>("effect-mcp-client/ConnectionClosed")(
  "ConnectionClosed",
  {
    ...inFlight,
    reason: Schema.String,
    /** The WebSocket close code. */
    code: Schema.optional(Schema.Number),
    cause: Schema.optional(Schema.Defect())
  }
) {
  override get message(): string {
    const code = this.code === undefined ? "" : ` with code ${this.code}`
    return sentences(`${this.server}: the connection closed${code}:`, sentence(this.reason), arrival(this))
  }
}

/** The other side answered with a JSON-RPC error. Local failures never take this form. */
export class RemoteError extends Schema.TaggedError<RemoteError>("effect-mcp-client/RemoteError")("RemoteError", {
  ...origin,
  method: Schema.String,
  code: Schema.Number,
  remoteMessage: Schema.String,
  data: Schema.optional(Schema.Unknown)
}) {
  override get message(): string {
    return sentences(`${this.server}: ${this.method} failed with code ${this.code}:`, excerpt(this.remoteMessage, 2000))
  }
}

/** Params or a result do not fit their schema, or cannot be written as JSON. */
export class InvalidPayload extends Schema.TaggedError<InvalidPayload>("effect-mcp-client/InvalidPayload")(
  "InvalidPayload",
  {
    ...origin,
    method: Schema.String,
    /** `outgoing`: ours, and it was not sent. `incoming`: theirs, so the request did run. */
    direction: Schema.Literals(["outgoing", "incoming"]),
    /** The keys that lead to the value at fault. */
    path: Schema.Array(Schema.Union([Schema.String, Schema.Number])),
    reason: Schema.String
  }
) {
  override get message(): string {
    const what =
      this.direction === "outgoing"
        ? `did not send ${this.method}: invalid params`
        : `sent an invalid payload for ${this.method}`
    const where = this.path.length === 0 ? "" : ` at ${excerpt(this.path.join("."))}`
    return sentences(`${this.server}: ${what}${where}:`, sentence(this.reason))
  }
}

/** An HTTP request got a status that is neither success nor a demand to log in. */
export class HttpFailed extends Schema.TaggedError<HttpFailed>("effect-mcp-client/HttpFailed")("HttpFailed", {
  ...inFlight,
  status: Schema.Number,
  /** The wait that `Retry-After` asked for. */
  retryAfter: Schema.optional(JsonDuration),
  /** True where the server no longer knows the session, whatever status it says so with. A client starts a new one. */
  sessionExpired: Schema.optional(Schema.Boolean),
  /** The start of the response body. */
  body: Schema.optional(Schema.String),
  /** What the status means here, and what to try. */
  hint: Schema.optional(Schema.String)
}) {
  override get message(): string {
    return sentences(
      `${this.server}: answered HTTP ${this.status}.`,
      arrival(this),
      this.retryAfter && `Try again in ${Duration.format(this.retryAfter)}.`,
      this.hint,
      quoted("body", this.body)
    )
  }
}

/** The server wants a login, or a login was tried and did not succeed. The request did not run. */
export class Unauthorized extends Schema.TaggedError<Unauthorized>("effect-mcp-client/Unauthorized")("Unauthorized", {
  ...origin,
  /** What went wrong, with what to try. */
  reason: Schema.String,
  /** The status of the refusal: 401 or 403. */
  status: Schema.optional(Schema.Number),
  /** The `WWW-Authenticate` header of the refusal. */
  challenge: Schema.optional(Schema.String),
  /** True where `OAuth.stored` has no login that works. Start one with `OAuth.begin`. */
  needsLogin: Schema.optional(Schema.Boolean),
  /** With `needsLogin`: the scopes to ask for, where the server names any. */
  scopes: Schema.optional(Schema.Array(Schema.String)),
  cause: Schema.optional(Schema.Defect())
}) {
  override get message(): string {
    return sentences(`${this.server}: not authorized:`, sentence(this.reason))
  }
}
