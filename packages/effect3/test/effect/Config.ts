import * as Config from "effect/Config"

export * from "effect/Config"
export { redacted as Redacted, string as String, url as URL } from "effect/Config"

export const Literal = <const L extends Config.LiteralValue>(literal: L, name: string) => Config.literal(literal)(name)
