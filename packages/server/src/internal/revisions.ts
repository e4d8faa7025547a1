/** What an earlier revision lacks. */
import type { JsonObject } from "#base/json"
import type { ErrorObject } from "effect-mcp-client/jsonrpc/Rpc"
import type { ProtocolVersion } from "effect-mcp-client/McpSchema"

/** The revisions that have each field of a listed item, where not all do. */
const revisionsOf: Readonly<Record<string, (protocol: ProtocolVersion) => boolean>> = {
  title: (protocol) => protocol >= "2025-06-18",
  outputSchema: (protocol) => protocol >= "2025-06-18",
  icons: (protocol) => protocol >= "2025-11-25",
  execution: (protocol) => protocol === "2025-11-25"
}

export const itemIn = (protocol: ProtocolVersion, item: object): JsonObject =>
  Object.fromEntries(
    Object.entries(item).filter(([field]) => !Object.hasOwn(revisionsOf, field) || revisionsOf[field]?.(protocol))
  )

export const hasStructured = (protocol: ProtocolVersion, isObject: boolean): boolean =>
  protocol >= (isObject ? "2025-06-18" : "2026-07-28")

export const unknownResource = (protocol: ProtocolVersion, uri: string): ErrorObject => ({
  code: protocol === "2026-07-28" ? -32602 : -32002,
  message: `Unknown resource: ${uri}`,
  data: { uri }
})
