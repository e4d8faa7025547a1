/** What a command gets of its servers, whether one was named or a whole config. */
import type { Effect } from "#effect/Effect"
import type { CallOptions } from "effect-mcp-client/McpClient"
import type { CallToolResult, JsonObject, Tool } from "effect-mcp-client/McpSchema"
import type { McpToolSource } from "effect-mcp-client/McpToolSource"
import type { Failure, LibraryError } from "../Failure.js"

/** With no `server`, it is as its one server lists it. */
export interface Listed extends Tool {
  readonly server?: string
  readonly originalName?: string
}

export interface Gathered {
  readonly source: McpToolSource<Listed, LibraryError, LibraryError>
  readonly tools: ReadonlyArray<Listed>
  /** By the server's name in the config. Here and in `mask`, that of a lone server is empty. */
  readonly instructions: Effect<ReadonlyMap<string, string>, LibraryError>
  readonly mask: (server: string, text: string) => string
  readonly failures: ReadonlyArray<{ readonly server: string; readonly failure: Failure }>
}

/** A tool that is ready to be called. */
export interface Found {
  /** Under its server's own name for it. */
  readonly tool: Tool
  readonly call: (args: JsonObject, options: CallOptions) => Effect<CallToolResult, LibraryError>
  readonly mask: (text: string) => string
}
