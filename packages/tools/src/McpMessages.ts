/**
 * A server's prompt or resource as the messages of a conversation, for Effect's `Prompt` or a provider's SDK.
 *
 * ```ts
 * const messages = yield* McpMessages.make(yield* hub.getPrompt("git__review"), { format: "anthropic" })
 * ```
 */
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import type { NoInfer } from "#effect/Types"
import { decoder } from "#protocol/decode"
import { type GetPromptResult, type PromptMessage, ReadResourceResult, type Role } from "effect-mcp-client/McpSchema"
import { formats } from "./internal/formats.js"
import { type Image, isImage, makeJudge, mediaTypes } from "./internal/images.js"
import { type Messages, type Shape, shapes } from "./internal/messageShapes.js"
import { isText, textOf } from "./internal/output.js"
import * as Render from "./internal/render.js"

/**
 * A format of `McpModelTools`, or `"effect"` for what Effect's `Prompt.make` and `LanguageModel` take.
 *
 * | `format` | The messages fit |
 * | --- | --- |
 * | `"effect"` | `Prompt.make`, and the `prompt` of a `LanguageModel` |
 * | `"anthropic"` | The `messages` of Anthropic's Messages API |
 * | `"openai-responses"` | The `input` of OpenAI's Responses API |
 * | `"openai-chat"` | The `messages` of Chat Completions |
 * | `"gemini"` | The `contents` of `generateContent` |
 * | `"vercel"` | The `messages` of the `ai` package |
 */
export type Format = "anthropic" | "openai-responses" | "openai-chat" | "gemini" | "vercel" | "effect"

/** A message as that API takes it. For Gemini, it is a `Content`. */
export type Message<F extends Format> = Messages[F]

/** Which API the messages are for. */
export interface Options<F extends Format = Format> {
  /** The API whose shape the messages have. */
  readonly format: F
  /** Whether the model is sent images. With `false`, each becomes a note. Defaults to `true`. */
  readonly images?: boolean | undefined
}

const decodeResource = decoder(ReadResourceResult)

/** A server may add a field of the other kind's name to either, which nothing has checked. */
const isResource = (result: GetPromptResult | ReadResourceResult): result is ReadResourceResult =>
  "contents" in result && (!("messages" in result) || Result.isSuccess(decodeResource(result, () => {})))

const messagesOf = (result: GetPromptResult | ReadResourceResult): ReadonlyArray<PromptMessage> =>
  isResource(result)
    ? result.contents
        .filter(Render.isForAssistant)
        .map((resource) => ({ role: "user", content: { type: "resource", resource } }))
    : result.messages

/**
 * A prompt keeps its turns, with neighbours of one role joined, and a resource is one message from the user. No text is
 * cut. Content that is marked only for the user is left out, and what cannot be sent becomes a note that says why.
 *
 * Each text of a resource follows its URI. A mark in a server's list does not count here, since your program chose the
 * resource. Images in the user's turns are sent if they pass the checks for a tool's images.
 */
export const make = <F extends Format>(
  result: GetPromptResult | ReadResourceResult,
  { format, images }: Options<F>
): Effect.Effect<Array<Message<NoInfer<F>>>> =>
  Effect.gen(function* () {
    const takes = images === false ? [] : format === "gemini" || format === "vercel" ? formats.gemini.takes : mediaTypes
    const judges = { user: makeJudge(takes), assistant: makeJudge([]) }
    const turns: Array<{ readonly role: Role; readonly parts: Array<string | Image> }> = []
    for (const { content, role } of messagesOf(result)) {
      if (!Render.isForAssistant(content) || (content.type === "text" && content.text.trim() === "")) continue
      const judged = yield* judges[role](content)
      if (turns.at(-1)?.role !== role) turns.push({ role, parts: [] })
      turns.at(-1)?.parts.push(isImage(judged) ? judged : textOf(Render.block(judged)))
    }
    const shape: Shape<Message<F>> = shapes[format]
    return turns.map(({ parts, role }) =>
      // Anthropic refuses a last message of the assistant's that ends in a space.
      role === "user" ? shape.user(parts) : shape.assistant(parts.filter(isText).join("\n\n").trimEnd())
    )
  })
