/** A model that needs no key. It calls a tool that a message names or that its script picks, and then repeats the result. */
import { Effect, Layer, Stream } from "effect"
import { LanguageModel, type Prompt, type Response } from "effect/ai"

export type Model = LanguageModel.LanguageModel

export interface Call {
  readonly name: string
  readonly params: unknown
}

/** Picks the call for a message, among the tools of these names. */
export type Script = (message: string, tools: ReadonlyArray<string>) => Call | undefined

/** Takes a message such as `files__read_text_file {"path": "notes.txt"}` at its word. */
export const literal: Script = (message, tools) => {
  const [, name = "", json] = /^(\S+)\s*(.*)$/s.exec(message.trim()) ?? []
  try {
    return tools.includes(name) ? { name, params: JSON.parse(json || "{}") } : undefined
  } catch {
    return undefined
  }
}

const textOf = ({ content }: Prompt.Message): string =>
  typeof content === "string"
    ? content
    : content
        .map((part) => (part.type === "text" ? part.text : part.type === "tool-result" ? String(part.result) : ""))
        .join("\n")

const replyTo = (
  { prompt, tools }: LanguageModel.ProviderOptions,
  script: Script
): string | Response.ToolCallPartEncoded => {
  const [last, names] = [prompt.content.at(-1), tools.map((tool) => tool.name)]
  const text = last === undefined ? "" : textOf(last)
  if (last?.role === "tool")
    return `The tool says: ${text.length > 600 ? `${text.slice(0, 300)} … ${text.slice(-300)}` : text}`
  const call = script(text, names)
  if (call) return { type: "tool-call", id: crypto.randomUUID(), ...call }
  return names.length === 0 ? "I have no tools yet." : `Name a tool, and its arguments as JSON: ${names.join(", ")}`
}

const inWords = (text: string): ReadonlyArray<Response.StreamPartEncoded> => [
  { type: "text-start", id: "reply" },
  ...text.split(/(?<= )/).map((delta) => ({ type: "text-delta", id: "reply", delta }) as const),
  { type: "text-end", id: "reply" }
]

export const layer = (script: Script = literal): Layer.Layer<Model> =>
  Layer.effect(
    LanguageModel.LanguageModel,
    LanguageModel.make({
      generateText: (request) =>
        Effect.sync(() => {
          const reply = replyTo(request, script)
          return [typeof reply === "string" ? { type: "text", text: reply } : reply]
        }),
      streamText: (request) => {
        const reply = replyTo(request, script)
        const usage = { inputTokens: {}, outputTokens: {} }
        const parts = typeof reply === "string" ? inWords(reply) : [reply]
        const reason = typeof reply === "string" ? "stop" : "tool-calls"
        return Stream.fromIterable([...parts, { type: "finish", reason, usage } as const])
      }
    })
  )
