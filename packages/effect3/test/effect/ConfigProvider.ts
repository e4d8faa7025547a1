export * from "effect/ConfigProvider"
export { fromJson as fromUnknown } from "effect/ConfigProvider"
export { setConfigProvider as layer } from "effect/Layer"
