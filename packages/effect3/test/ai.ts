/** Effect's AI modules, and the parts of a response whose shapes differ. */
export * as LanguageModel from "@effect/ai/LanguageModel"
export * as Tool from "@effect/ai/Tool"
export * as Toolkit from "@effect/ai/Toolkit"

export const usageOf = (outputTokens: number) => ({ inputTokens: 1, outputTokens, totalTokens: 1 + outputTokens })

/** The result of a call that is made with no model. */
export const handle = (toolkit, name: string, params: unknown) => toolkit.handle(name, params)
