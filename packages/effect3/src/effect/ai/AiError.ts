export type { AiError } from "@effect/ai/AiError"
