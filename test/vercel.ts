import { dynamicTool, jsonSchema, type ToolSet } from "ai"
import { Effect } from "effect"
import type { McpModelTools } from "effect-mcp-client"

type Result = McpModelTools.ToolResult<"anthropic">

/** Tools for `generateText` and `streamText`, whichever provider is behind them. */
export const toolSetOf = ({ definitions, run }: McpModelTools.McpModelTools<"anthropic">): ToolSet =>
  Object.fromEntries(
    definitions.map(({ description = "", input_schema, name }) => [
      name,
      dynamicTool({
        ...(description && { description }),
        inputSchema: jsonSchema(input_schema),
        execute: (input, { abortSignal, toolCallId }) =>
          Effect.runPromise(run({ id: toolCallId, name, input }), { signal: abortSignal }),
        toModelOutput: ({ output }) => {
          // A dynamic tool's output has no type. This is what `execute` gave.
          const { content, is_error } = output as Result
          const value = content.map((block) =>
            block.type === "text"
              ? block
              : { type: "image-data" as const, mediaType: block.source.media_type, data: block.source.data }
          )
          const text = content.map((block) => (block.type === "text" ? block.text : "")).join("")
          return is_error ? { type: "error-text", value: text } : { type: "content", value }
        }
      })
    ])
  )
