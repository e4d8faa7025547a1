/**
 * Every error of the MCP client: those of the JSON-RPC core, and the protocol's own.
 *
 * They are flat tagged errors, so `Effect.catchTag` reaches each one directly.
 */
import * as Schema from "#effect/Schema"
import { RpcError } from "effect-mcp-client/jsonrpc/RpcError"
import {
  CallRefused,
  CapabilityMissing,
  InputRefused,
  LimitExceeded,
  SessionLost,
  TaskCancelled,
  ToolChanged,
  UnknownTool,
  UnsupportedVersion
} from "./internal/errorClasses.js"

export {
  ConnectionClosed,
  ConnectionFailed,
  FrameTooLarge,
  HttpFailed,
  InvalidPayload,
  MalformedFrame,
  ProcessExited,
  RemoteError,
  RequestTimeout,
  SpawnFailed,
  Unauthorized
} from "effect-mcp-client/jsonrpc/RpcError"
export * from "./internal/errorClasses.js"

/** What connecting, or any request, can fail with on any transport. */
export type McpError =
  | RpcError
  | UnsupportedVersion
  | CapabilityMissing
  | LimitExceeded
  | InputRefused
  | TaskCancelled
  | SessionLost
  | UnknownTool
  | CallRefused
  | ToolChanged

/** The Schema of the whole union, to carry it across an Effect RPC boundary or test for it with `Schema.is`. */
export const McpError: Schema.Union<
  readonly [
    typeof RpcError,
    typeof UnsupportedVersion,
    typeof CapabilityMissing,
    typeof LimitExceeded,
    typeof InputRefused,
    typeof TaskCancelled,
    typeof SessionLost,
    typeof UnknownTool,
    typeof CallRefused,
    typeof ToolChanged
  ]
> = Schema.Union([
  RpcError,
  UnsupportedVersion,
  CapabilityMissing,
  LimitExceeded,
  InputRefused,
  TaskCancelled,
  SessionLost,
  UnknownTool,
  CallRefused,
  ToolChanged
])
