/** The ways in which a source turns a call down before any server sees it. */
import * as Schema from "#effect/Schema"
import { excerpt, printable } from "#base/text"

/** No tool of this name is on offer: there is none, or a filter keeps it out. */
export class UnknownTool extends Schema.TaggedError<UnknownTool>("effect-mcp-client/UnknownTool")("UnknownTool", {
  tool: Schema.String
}) {
  override get message(): string {
    return printable(`No tool "${excerpt(this.tool)}" is on offer. Use a name from the list of tools.`)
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
