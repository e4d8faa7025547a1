export type { WithHandler } from "@effect/ai/Toolkit"
