export { type Config, isConfig } from "effect/Config"
export type { ConfigError } from "effect/ConfigError"
