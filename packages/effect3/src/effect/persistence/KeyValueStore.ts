export { KeyValueStore } from "@effect/platform/KeyValueStore"
