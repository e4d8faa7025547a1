/** Running a model for the server. */
import * as Effect from "#effect/Effect"
import { reader } from "#protocol/decode"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import {
  type ClientCapabilities,
  CreateMessageParams,
  type CreateMessageResult,
  type SamplingMessage
} from "effect-mcp-client/McpSchema"
import { describe, type Host } from "./context.js"
import type { Answer } from "./inputs.js"

const method = "sampling/createMessage"
const readParams = reader(CreateMessageParams)
const refused: Rpc.ErrorObject = { code: -1, message: "The client refused the sampling request" }

const blocksOf = (message: SamplingMessage | undefined) => (message ? [message.content].flat() : [])

/** Providers reject a conversation in which a tool use is not followed by its result, and by results alone. */
const unbalanced = (messages: ReadonlyArray<SamplingMessage>): string | undefined => {
  for (const [index, message] of messages.entries()) {
    const blocks = blocksOf(message)
    if (blocks.some(({ type }) => type === "tool_result") && blocks.some(({ type }) => type !== "tool_result")) {
      return `messages.${index}: tool results cannot be mixed with other content`
    }
    const results = new Set(blocksOf(messages[index + 1]).map((next) => next.type === "tool_result" && next.toolUseId))
    if (blocks.some((block) => block.type === "tool_use" && !results.has(block.id))) {
      return `messages.${index}: a tool use has no result in the next message`
    }
  }
  return undefined
}

export const sample = (
  host: Host,
  capabilities: ClientCapabilities,
  handler: (params: CreateMessageParams) => Effect.Effect<CreateMessageResult | undefined>,
  raw: unknown,
  takesOneBlock: boolean
): Answer =>
  Effect.gen(function* () {
    const params = yield* Effect.mapError(host.read(readParams, method, raw), (error) =>
      Rpc.invalidParams(describe(error))
    )
    const usesTools = params.tools !== undefined || params.toolChoice !== undefined
    const fault =
      usesTools && !capabilities.sampling?.tools ? "the client does not take tools" : unbalanced(params.messages)
    if (fault !== undefined) return yield* Effect.fail(Rpc.invalidParams(fault))
    const result = yield* handler(params)
    if (result === undefined) return yield* Effect.fail(refused)
    const blocks = blocksOf(result)
    if (blocks.length === 1) return { ...result, content: blocks[0] }
    if (!takesOneBlock) return { ...result }
    const texts = blocks.flatMap((block) => (block.type === "text" ? [block.text] : []))
    if (texts.length === blocks.length) return { ...result, content: { type: "text", text: texts.join("\n") } }
    host.report("Refused", "onSample gave several blocks, and the server's revision takes only one")
    return yield* Effect.fail(refused)
  })
