export { generateText, LanguageModel } from "@effect/ai/LanguageModel"
