/** The ways in which a hub turns a call down before any server sees it. */
import * as Schema from "#effect/Schema"
import { excerpt, printable } from "#base/text"

/** The hub offers no tool of this name: there is none, or a list keeps it out. */
export class UnknownTool extends Schema.TaggedError<UnknownTool>("effect-mcp-client/UnknownTool")("UnknownTool", {
  tool: Schema.String
}) {
  override get message(): string {
    return printable(`No tool "${excerpt(this.tool)}" is on offer. Use a name from the list of tools.`)
  }
}

/** The hub has no server of this name to start. */
export class ServerUnavailable extends Schema.TaggedError<ServerUnavailable>("effect-mcp-client/ServerUnavailable")(
  "ServerUnavailable",
  { server: Schema.String, reason: Schema.Literals(["Unknown", "Disabled", "Stopped"]) }
) {
  override get message(): string {
    const why = {
      Unknown: "the hub has no such server. See its `status` for those that it has.",
      Disabled: "it is disabled. Enable it, then reload or add it again.",
      Stopped: "it was removed, or the hub was closed, before the call was sent."
    }
    return printable(`${this.server}: ${why[this.reason]}`)
  }
}

/** The `approve` hook did not let a call through. It was not sent. */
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
