import type { Opaque } from "#base/opaque"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"

/** A transport of this library's own may name an MCP extension that it implements. */
export interface McpTransport extends Transport {
  readonly [Opaque]?: { readonly extension: string | undefined }
}
