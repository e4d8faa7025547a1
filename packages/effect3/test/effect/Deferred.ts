export * from "effect/Deferred"
export { intoDeferred as into } from "effect/Effect"
