/** The protocol's own errors. They stand apart from their union, whose Schema is slow to build and which a client does not need. */
import * as Schema from "#effect/Schema"
import { excerpt, printable } from "#base/text"
import * as McpSchema from "../McpSchema.js"

/** The client and the server have no protocol revision in common. */
export class UnsupportedVersion extends Schema.TaggedError<UnsupportedVersion>("effect-mcp-client/UnsupportedVersion")(
  "UnsupportedVersion",
  {
    server: Schema.String,
    clientVersions: Schema.Array(Schema.String),
    /** Empty where the server did not say. */
    serverVersions: Schema.Array(Schema.String)
  }
) {
  override get message(): string {
    const theirs =
      this.serverVersions.length === 0 ? "another revision of MCP" : `MCP ${excerpt(this.serverVersions.join(", "))}`
    const advice = this.clientVersions.length === 1 ? 'Set `protocol` to "auto".' : "One of the two needs an upgrade."
    return printable(`${this.server}: speaks ${theirs}, and this client ${this.clientVersions.join(", ")}. ${advice}`)
  }
}

/** The request needs a capability that one side did not declare. It did not run. */
export class CapabilityMissing extends Schema.TaggedError<CapabilityMissing>("effect-mcp-client/CapabilityMissing")(
  "CapabilityMissing",
  {
    server: Schema.String,
    method: Schema.String,
    /** Such as `tools`, `resources.subscribe` or `elicitation`. */
    capability: Schema.String,
    /** Who lacks it. */
    side: Schema.Literals(["server", "client"])
  }
) {
  override get message(): string {
    const capability = `"${excerpt(this.capability)}"`
    return printable(
      this.side === "server"
        ? `${this.server}: does not offer ${capability}, which ${this.method} needs. See its \`capabilities\` in \`server\`.`
        : `${this.server}: ${this.method} needs ${capability} from the client. See \`onElicit\`, \`onSample\` and \`roots\`.`
    )
  }
}

/** The server went on past one of the client's bounds. */
export class LimitExceeded extends Schema.TaggedError<LimitExceeded>("effect-mcp-client/LimitExceeded")(
  "LimitExceeded",
  {
    server: Schema.String,
    method: Schema.String,
    /** The member of the `limits` option that was passed. */
    option: Schema.Literals([
      "maxPages",
      "maxItems",
      "maxFrameBytes",
      "maxInputRounds",
      "maxSamples",
      "maxIncomingRequests",
      "maxUnread"
    ]),
    limit: Schema.Number
  }
) {
  override get message(): string {
    const unit = {
      maxPages: "pages",
      maxItems: "items",
      maxFrameBytes: "bytes",
      maxInputRounds: "rounds of input",
      maxSamples: "samples",
      maxIncomingRequests: "requests in one round of input",
      maxUnread: "unread notifications"
    }[this.option]
    return printable(
      `${this.server}: ${this.method} went past ${this.limit} ${unit}. If that is right, raise \`limits.${this.option}\`.`
    )
  }
}

/** The server could not go on without input, and the client's handler gave none. The handler's failure is logged. */
export class InputRefused extends Schema.TaggedError<InputRefused>("effect-mcp-client/InputRefused")("InputRefused", {
  server: Schema.String,
  method: Schema.String,
  /** What the server asked for, such as `sampling/createMessage`. */
  input: Schema.String,
  reason: Schema.String,
  /** The time limit that ran out, if that is why. */
  option: Schema.optional(Schema.Literal("inputTimeout"))
}) {
  override get message(): string {
    return printable(
      `${this.server}: ${this.method} stopped, because ${excerpt(this.input)} was refused: ${this.reason}.`
    )
  }
}

/** The task behind a call was cancelled, by the server or by another caller. */
export class TaskCancelled extends Schema.TaggedError<TaskCancelled>("effect-mcp-client/TaskCancelled")(
  "TaskCancelled",
  { server: Schema.String, taskId: Schema.String, statusMessage: Schema.optional(Schema.String) }
) {
  override get message(): string {
    const why = this.statusMessage === undefined ? "." : `: ${excerpt(this.statusMessage)}`
    return printable(`${this.server}: task ${excerpt(this.taskId)} was cancelled${why}`)
  }
}

/** A typed tool ran and reported an error. `callTool` returns the same result as data instead. */
export class ToolFailed extends Schema.TaggedError<ToolFailed>("effect-mcp-client/ToolFailed")("ToolFailed", {
  server: Schema.String,
  tool: Schema.String,
  result: McpSchema.CallToolResult
}) {
  override get message(): string {
    const text = this.result.content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n")
    return printable(`${this.server}: the tool ${this.tool} failed: ${excerpt(text, 2000) || "it gave no text."}`)
  }
}

/** No tool of this name is on offer: there is none, or a filter keeps it out. The call was not sent. */
export class UnknownTool extends Schema.TaggedError<UnknownTool>("effect-mcp-client/UnknownTool")("UnknownTool", {
  tool: Schema.String
}) {
  override get message(): string {
    return printable(`No tool "${excerpt(this.tool)}" is on offer. Use a name from the list of tools.`)
  }
}

/** An `approve` hook did not let a call through. It was not sent. */
export class CallRefused extends Schema.TaggedError<CallRefused>("effect-mcp-client/CallRefused")("CallRefused", {
  server: Schema.String,
  /** The server's own name for the tool. */
  tool: Schema.String,
  reason: Schema.optional(Schema.String),
  /** What the hook failed with, if it did. */
  cause: Schema.optional(Schema.Defect())
}) {
  override get message(): string {
    return printable(
      `${this.server}: the call to ${excerpt(this.tool)} was refused${this.reason ? `: ${this.reason}` : "."}`
    )
  }
}

/** The tool differs from the definition that was looked up, approved or pinned. The call was not sent. */
export class ToolChanged extends Schema.TaggedError<ToolChanged>("effect-mcp-client/ToolChanged")("ToolChanged", {
  server: Schema.String,
  /** The server's own name for the tool. */
  tool: Schema.String,
  /** Whether pins hold the tool back until it is accepted. If not, a new call uses the new definition. */
  heldBack: Schema.optional(Schema.Boolean),
  /** Whether it was looked up under a login that has ended since. */
  loginEnded: Schema.optional(Schema.Boolean)
}) {
  override get message(): string {
    const what = this.heldBack
      ? "is new or has changed, and is held back until it is accepted."
      : this.loginEnded
        ? "was looked up under a login that has ended, and did not run. Call it again."
        : "has changed since it was looked up, and did not run. Look at its new definition, and call it again."
    return printable(`${this.server}: ${excerpt(this.tool)} ${what}`)
  }
}

/**
 * The session in which earlier tools ran has ended, and what they set up in it is gone. This call was not sent in the new
 * session. Later calls are.
 */
export class SessionLost extends Schema.TaggedError<SessionLost>("effect-mcp-client/SessionLost")("SessionLost", {
  server: Schema.String,
  /** Whether the call may have run in the old session. That can be so only if it is `idempotent`. */
  mayHaveArrived: Schema.Boolean
}) {
  override get message(): string {
    return printable(
      `${this.server}: the server's session was lost, and with it whatever earlier calls had chosen, opened or logged in to. ` +
        `This call ${this.mayHaveArrived ? "may have run before that" : "did not run"}. Set up again what it needs, and then repeat it.` +
        '\nFor a server that keeps no state, set `onSessionLost` to "continue".'
    )
  }
}
