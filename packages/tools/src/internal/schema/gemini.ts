/** The keywords that Gemini lists for `parametersJsonSchema`. */
import { asList, type JsonObject } from "#base/json"
import { keepOnly } from "./notes.js"
import { mapSubschemas, withAnyOf, words } from "./subset.js"

const common = words("$defs type title description anyOf")

const ofType = new Map([
  ["object", words("properties required additionalProperties")],
  ["array", words("items minItems maxItems")],
  ["string", words("enum format")],
  ["number", words("enum format minimum maximum")],
  ["integer", words("enum format minimum maximum")]
])

const typed = new Set([...ofType.values()].flatMap((keywords) => Array.from(keywords)))

const withoutConst = (schema: JsonObject): JsonObject => {
  const { const: only, ...rest } = schema
  return "const" in schema ? { ...rest, enum: [only] } : schema
}

/** A list of types becomes one alternative for each, which takes that type's keywords with it. */
const withoutTypeList = (schema: JsonObject): JsonObject => {
  const { type: types, ...rest } = schema
  if (!Array.isArray(types)) return schema
  if ("anyOf" in schema) return keepOnly(schema, (name) => name !== "type")
  const only = (keeps: (name: string) => boolean) =>
    Object.fromEntries(Object.entries(rest).filter(([name]) => keeps(name)))
  const anyOf = types.map((type) => ({ type, ...only((name) => ofType.get(String(type))?.has(name) === true) }))
  return { ...only((name) => !typed.has(name)), anyOf }
}

/** The schema must be portable, and not recursive. */
export const forGemini = (given: JsonObject): JsonObject => {
  const schema = withoutConst(withAnyOf(given))
  const kept = keepOnly(schema, (name, value) => {
    if (name === "$ref") return Object.keys(schema).length === 1
    if (name === "enum") return asList(value).every((item) => typeof item === "string" || typeof item === "number")
    return common.has(name) || typed.has(name)
  })
  return withoutTypeList(mapSubschemas(kept, forGemini))
}
