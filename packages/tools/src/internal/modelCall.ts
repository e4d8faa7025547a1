/** A model's call on its way to a source: its arguments are mapped back, then checked against the server's own schema. */
import * as Effect from "#effect/Effect"
import { isObject, isTooDeep } from "#base/json"
import type { CallOptions } from "effect-mcp-client/McpClient"
import { InvalidPayload } from "effect-mcp-client/McpError"
import type { CallToolResult, Tool } from "effect-mcp-client/McpSchema"
import { checkArguments } from "./mistakes.js"
import type { Parameters } from "./schema/parameters.js"
import { type McpToolSource, originOf } from "./source.js"

/** A tool, and its schema as a model has it. */
export interface Offer<T extends Tool = Tool> {
  readonly tool: T
  readonly parameters: Parameters
}

/** An empty description is refused by Bedrock, and helps no model. */
export const descriptionOf = ({ description, title }: Tool): string | undefined => description || title || undefined

/** A complaint about an argument has the name that the model knows it by. */
export const callOffered = <T extends Tool, E, R>(
  source: McpToolSource<T, E, unknown, R>,
  { parameters, tool }: Offer<T>,
  written: unknown,
  options?: CallOptions
): Effect.Effect<CallToolResult, E | InvalidPayload, R> => {
  const args = isObject(written) && !isTooDeep(written) ? parameters.restore(written) : (written ?? {})
  return checkArguments(originOf(source, tool).server, tool, args).pipe(
    Effect.mapError(({ direction, method, path, reason, server }) => {
      const known = path.map((key, index) => (index === 0 && typeof key === "string" ? parameters.keyOf(key) : key))
      return new InvalidPayload({ server, method, direction, path: known, reason })
    }),
    Effect.flatMap((checked) => source.callTool(tool.name, checked, options))
  )
}
