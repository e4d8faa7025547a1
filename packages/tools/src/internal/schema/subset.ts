/** Steps that bring a portable schema down to the few keywords that Gemini and the strict modes read. */
import { childOf, isObject, type JsonObject } from "#base/json"
import { contentOf } from "#jsonschema/keywords"
import { entriesOf } from "./notes.js"

export const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/))

export const targetOf = (root: JsonObject, { $ref }: JsonObject): unknown =>
  typeof $ref === "string" ? childOf(root.$defs, $ref.slice("#/$defs/".length)) : undefined

/** A copy in which each schema directly inside is rewritten. */
export const mapSubschemas = (schema: JsonObject, f: (schema: JsonObject) => JsonObject): JsonObject => {
  const each = (child: unknown) => (isObject(child) ? f(child) : child)
  return Object.fromEntries(
    Object.entries(schema).map(([keyword, value]) => {
      const content = contentOf(keyword)
      if (content === "map")
        return [keyword, Object.fromEntries(entriesOf(value).map(([key, own]) => [key, each(own)]))]
      return [keyword, content !== "schemas" ? value : Array.isArray(value) ? value.map(each) : each(value)]
    })
  )
}

/** Makes `anyOf` of a `oneOf`, of an `allOf` with one member, and of a reference that has keywords beside it. */
export const withAnyOf = (schema: JsonObject): JsonObject => {
  if ("anyOf" in schema) return schema
  const { oneOf, ...besideOneOf } = schema
  if (oneOf !== undefined) return { ...besideOneOf, anyOf: oneOf }
  const { allOf, ...besideAllOf } = schema
  if (Array.isArray(allOf) && allOf.length === 1) return { ...besideAllOf, anyOf: allOf }
  const { $ref, ...besideRef } = schema
  return $ref === undefined || Object.keys(besideRef).length === 0 ? schema : { ...besideRef, anyOf: [{ $ref }] }
}
