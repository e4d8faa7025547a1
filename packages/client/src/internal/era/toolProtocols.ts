/** The four ways to call a tool. Each starts from `plain`, and changes what its revision or transport changes. */
import { constFalse } from "#effect/Function"
import * as Result from "#effect/Result"
import { isObject, type JsonObject } from "#base/json"
import { decoder } from "#protocol/decode"
import type * as Routing from "#protocol/routing"
import { CallToolResult, Tool } from "effect-mcp-client/McpSchema"
import type { ToolCall, ToolMessage, ToolProtocol } from "./era.js"

const headerMismatch = -32020

const messageOf = ({ args, name }: ToolCall, tool: Tool | undefined, more?: JsonObject): ToolMessage => ({
  method: "tools/call",
  // Servers built on some SDKs refuse a call with no `arguments` at all.
  params: { name, arguments: args ?? {}, ...more },
  capability: "tools",
  tool
})

/** 2026-07-28 on a shared channel. */
export const plain: ToolProtocol = {
  decodeTool: decoder(Tool, { lenient: true }),
  needsDefinition: false,
  request: messageOf,
  decodeResult: decoder(CallToolResult, { lenient: true }),
  isOutdated: constFalse
}

/** The handshake revisions, where null in `structuredContent` means that there is none. */
export const handshake: ToolProtocol = {
  ...plain,
  decodeResult: (value, report) => {
    if (isObject(value) && value.structuredContent === null) Reflect.deleteProperty(value, "structuredContent")
    return plain.decodeResult(value, report)
  }
}

/** A handshake server with tasks, where the definition says whether to ask for one. */
export const handshakeWithTasks: ToolProtocol = {
  ...handshake,
  needsDefinition: true,
  request: (call, tool) => {
    const support = tool?.execution?.taskSupport
    const isTask = support === "required" || (support === "optional" && call.wantsTask)
    return messageOf(call, tool, isTask ? { task: {} } : undefined)
  }
}

const plans = new WeakMap<Tool, Routing.Plan>()

/** 2026-07-28 over HTTP, where the definition says which arguments are copied to headers. */
export const routed = ({ paramHeaderPlan, paramHeaders }: typeof Routing): ToolProtocol => ({
  ...plain,
  // A tool whose arguments cannot be copied as it asks must not be called, so it is not listed.
  decodeTool: (value, report) =>
    Result.flatMap(plain.decodeTool(value, report), (tool) => {
      const plan = paramHeaderPlan(tool.inputSchema)
      if (Result.isFailure(plan)) return Result.fail({ path: [], reason: plan.failure })
      plans.set(tool, plan.success)
      return Result.succeed(tool)
    }),
  needsDefinition: true,
  request: (call, tool) => ({
    ...messageOf(call, tool),
    headers: tool && paramHeaders(plans.get(tool) ?? [], call.args)
  }),
  isOutdated: (error) => error._tag === "RemoteError" && error.code === headerMismatch
})
