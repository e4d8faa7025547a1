import { childOf } from "#base/json"
import type { Tool } from "effect-mcp-client/McpSchema"

/** Whether a model may see and call a tool. MCP's Apps extension can mark one as only for an app's own page. */
export const isForModel = (tool: Tool): boolean => {
  const visibility = childOf(childOf(childOf(tool, "_meta"), "ui"), "visibility")
  return !Array.isArray(visibility) || visibility.includes("model")
}
