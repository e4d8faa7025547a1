import * as Schema from "#effect/Schema"
import { printable } from "#base/text"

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
