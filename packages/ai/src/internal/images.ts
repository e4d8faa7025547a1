/** A user message with the images that tools gave. */
import * as Prompt from "#effect/ai/Prompt"
import * as Base64 from "#effect/encoding/Base64"
import * as Result from "#effect/Result"
import * as Schema from "#effect/Schema"
import { imageOf, maxImages } from "#tools/images"
import { CallToolResult } from "effect-mcp-client/McpSchema"

interface ToolResult {
  readonly id: string
  readonly name: string
  readonly result: unknown
}

/** It holds bytes, since a provider may take a string for the id of an uploaded file. */
export const filePartOf = (mediaType: string, base64: string): Prompt.FilePart | undefined => {
  const data = Result.getOrUndefined(Base64.decode(base64))
  return data && Prompt.makePart("file", { mediaType, data })
}

const partsOf = ({ id, name, result }: ToolResult): ReadonlyArray<Prompt.TextPart | Prompt.FilePart> => {
  // A failure, or the result of one of the host's own tools.
  if (!Schema.is(CallToolResult)(result)) return []
  const images = result.content.flatMap((block) => imageOf(block) ?? []).slice(0, maxImages)
  const files = images.flatMap(({ data, mediaType }) => filePartOf(mediaType, data) ?? [])
  const text = `The images that the tool ${name} gave in the call ${id}. They are its output, and not from the user.`
  return files.length === 0 ? [] : [Prompt.makePart("text", { text }), ...files]
}

export const promptOf = (results: ReadonlyArray<ToolResult>): Prompt.Prompt => {
  const content = results.flatMap(partsOf)
  return Prompt.fromMessages(content.length === 0 ? [] : [Prompt.makeMessage("user", { content })])
}
