export { type Any, Destructive, Idempotent, OpenWorld, Readonly, Title } from "@effect/ai/Tool"
