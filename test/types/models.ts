/** Definitions, calls and results fit the providers' SDKs with no cast. */
import type Anthropic from "@anthropic-ai/sdk"
import type { FunctionCall, FunctionDeclaration, Part } from "@google/genai"
import type { Effect } from "effect"
import { type McpClient, type McpError, type McpHub, McpModelTools, McpToolSource } from "effect-mcp-client"
import type OpenAI from "openai"
import { is } from "./exact.js"

interface Sdk<Definition, Call, Result> {
  readonly definitions: Array<Definition>
  readonly run: (call: Call) => Effect.Effect<Result>
}

declare const hub: McpHub.McpHub

export const anthropic: Effect.Effect<Sdk<Anthropic.Tool, Anthropic.ToolUseBlock, Anthropic.ToolResultBlockParam>> =
  McpModelTools.make(hub, { format: "anthropic" })

export const responses: Effect.Effect<
  Sdk<OpenAI.Responses.Tool, OpenAI.Responses.ResponseFunctionToolCall, OpenAI.Responses.ResponseInputItem>
> = McpModelTools.make(hub, { format: "openai-responses", strict: true })

export const chat: Effect.Effect<
  Sdk<OpenAI.ChatCompletionTool, OpenAI.ChatCompletionMessageToolCall, OpenAI.ChatCompletionMessageParam>
> = McpModelTools.make(hub, { format: "openai-chat" })

export const gemini: Effect.Effect<Sdk<FunctionDeclaration, FunctionCall, Part>> = McpModelTools.make(hub, {
  format: "gemini"
})

// Listing fails as the source's does, and a call needs what the source's hooks need.
declare const client: McpClient.McpClient
declare const policy: Effect.Effect<boolean, never, "Policy">
is<McpModelTools.McpModelTools<"gemini", "Policy">, McpError.McpError>()(
  McpModelTools.make(
    McpToolSource.approve(client, () => policy),
    { format: "gemini" }
  )
)
