export * from "effect/Layer"
export { unwrapScoped as unwrap } from "effect/Layer"
