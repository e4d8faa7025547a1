/** The dialects of JSON Schema, and the keywords that take part in validation. */
import { isObject, type JsonObject } from "#base/json"

/** A draft by its number or year, so that later ones compare greater. */
export type Dialect = 4 | 6 | 7 | 2019 | 2020

const dialects = new Map<string, Dialect>([
  ["draft-04", 4],
  ["draft-06", 6],
  ["draft-07", 7],
  ["draft/2019-09", 2019],
  ["draft/2020-12", 2020]
])

export const dialectOf = ({ $schema }: JsonObject): Dialect | undefined => {
  if ($schema === undefined || $schema === null) return 2020
  if (typeof $schema !== "string") return undefined
  return dialects.get(/^https?:\/\/json-schema\.org\/(.+)\/schema#?$/.exec($schema)?.[1] ?? "")
}

export interface Keyword {
  /** The first dialect that has it. */
  readonly since: Dialect
  readonly fits: (value: unknown, dialect: Dialect) => boolean
  /** Its value is a schema or list of schemas, or it is a map of them. */
  readonly holds?: "schemas" | "map"
  /** Its schemas apply to the value itself rather than to a part. */
  readonly inPlace?: boolean
}

const isNumber = (value: unknown) => typeof value === "number"
const isString = (value: unknown) => typeof value === "string"
const isBoolean = (value: unknown) => typeof value === "boolean"
const listOf = (fits: (value: unknown) => boolean) => (value: unknown) => Array.isArray(value) && value.every(fits)
// Some languages write an empty map as `[]`.
const mapOf = (fits: (value: unknown) => boolean) => (value: unknown) =>
  isObject(value) ? Object.values(value).every(fits) : Array.isArray(value) && value.length === 0

export const isSchema = (value: unknown): value is JsonObject | boolean => isObject(value) || isBoolean(value)
const isSchemas = listOf(isSchema)
const isStrings = listOf(isString)

const types = new Set<unknown>(["null", "boolean", "object", "array", "number", "integer", "string"])
const isType = (value: unknown) => types.has(value)

const each = (names: string, keyword: Keyword) => names.split(" ").map((name) => [name, keyword] as const)

export const keywords: ReadonlyMap<string, Keyword> = new Map([
  ...each("type", { since: 4, fits: (value) => isType(value) || listOf(isType)(value) }),
  ...each("enum", { since: 4, fits: Array.isArray }),
  ...each("const", { since: 6, fits: () => true }),
  ...each("required", { since: 4, fits: isStrings }),
  ...each("pattern format", { since: 4, fits: isString }),
  ...each("uniqueItems", { since: 4, fits: isBoolean }),
  ...each("multipleOf", { since: 4, fits: (value) => isNumber(value) && value > 0 }),
  ...each("minimum maximum minLength maxLength minItems maxItems minProperties maxProperties", {
    since: 4,
    fits: isNumber
  }),
  ...each("exclusiveMinimum exclusiveMaximum", {
    since: 4,
    fits: (value, dialect) => (dialect === 4 ? isBoolean(value) : isNumber(value))
  }),
  ...each("minContains maxContains", { since: 2019, fits: isNumber }),
  ...each("dependentRequired", { since: 2019, fits: mapOf(isStrings) }),
  // A list is the tuple of the drafts before 2020-12, which servers also send without naming their draft.
  ...each("items", { since: 4, fits: (value) => isSchema(value) || isSchemas(value), holds: "schemas" }),
  ...each("prefixItems", { since: 2020, fits: isSchemas, holds: "schemas" }),
  ...each("additionalItems additionalProperties", { since: 4, fits: isSchema, holds: "schemas" }),
  ...each("contains propertyNames", { since: 6, fits: isSchema, holds: "schemas" }),
  ...each("unevaluatedItems unevaluatedProperties", { since: 2019, fits: isSchema, holds: "schemas" }),
  ...each("properties patternProperties", { since: 4, fits: mapOf(isSchema), holds: "map" }),
  ...each("allOf anyOf oneOf", { since: 4, fits: isSchemas, holds: "schemas", inPlace: true }),
  ...each("not", { since: 4, fits: isSchema, holds: "schemas", inPlace: true }),
  ...each("if then else", { since: 7, fits: isSchema, holds: "schemas", inPlace: true }),
  ...each("dependentSchemas", { since: 2019, fits: mapOf(isSchema), holds: "map", inPlace: true }),
  ...each("dependencies", {
    since: 4,
    fits: mapOf((value) => isSchema(value) || isStrings(value)),
    holds: "map",
    inPlace: true
  })
])

/** The schemas directly inside one, definitions included. Data, such as `default` or `enum`, is not among them. */
export const subschemasOf = (schema: JsonObject): ReadonlyArray<JsonObject> =>
  Object.entries(schema).flatMap(([name, value]) => {
    const holds = name === "$defs" || name === "definitions" ? "map" : keywords.get(name)?.holds
    if (holds === undefined) return []
    return (holds === "map" && isObject(value) ? Object.values(value) : [value].flat()).filter(isObject)
  })
