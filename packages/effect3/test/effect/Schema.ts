import * as Schema from "effect/Schema"

export * from "effect/Schema"
export {
  BigInt as BigIntFromString,
  BigIntFromSelf as BigInt,
  Date as DateFromString,
  Object as ObjectKeyword,
  parseJson as fromJsonString,
  type Schema as Codec
} from "effect/Schema"

export const Tuple = <const T extends ReadonlyArray<Schema.Schema.Any>>(items: T) => Schema.Tuple(...items)

export const Union = <const T extends ReadonlyArray<Schema.Schema.Any>>(members: T) => Schema.Union(...members)

export const Record = <K extends Schema.Schema.Any, V extends Schema.Schema.Any>(key: K, value: V) =>
  Schema.Record({ key, value })
