/** MCP's Apps extension keeps some tools for a model or for an app's own page, and has such pages as resources. */
import { valueAt } from "#base/json"
import type { Tool } from "effect-mcp-client/McpSchema"

const isFor =
  (who: "model" | "app") =>
  (tool: Tool): boolean => {
    const visibility = valueAt(tool, ["_meta", "ui", "visibility"])
    return Array.isArray(visibility) ? visibility.includes(who) : typeof visibility !== "string" || visibility === who
  }

export const isForModel: (tool: Tool) => boolean = isFor("model")

export const isForApp: (tool: Tool) => boolean = isFor("app")

export const isView = (uri: string): boolean => /^ui:\/\//i.test(uri)
