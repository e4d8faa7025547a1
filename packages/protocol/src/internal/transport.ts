import type { Opaque } from "#base/opaque"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"

/** Hears that notifications may have been lost on a connection that stays open, and why. */
export type GapListener = (reason: string) => void

/** What a transport of this library's own knows of MCP. */
export interface McpTransport extends Transport {
  readonly [Opaque]?: {
    /** An extension that it implements. */
    readonly extension: string | undefined
    readonly gapListeners: Set<GapListener>
  }
}
