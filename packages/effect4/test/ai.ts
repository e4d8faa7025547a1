/** Effect's AI modules, and the parts of a response whose shapes differ. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"

export * as LanguageModel from "effect/ai/LanguageModel"
export * as Tool from "effect/ai/Tool"
export * as Toolkit from "effect/ai/Toolkit"

export const usageOf = (total: number) => ({ inputTokens: { total: 1 }, outputTokens: { total } })

/** The result of a call that is made with no model. */
export const handle = (toolkit, name: string, params: unknown) =>
  Effect.flatMap(Stream.runLast(Stream.unwrap(toolkit.handle(name, params))), Effect.fromOption)
