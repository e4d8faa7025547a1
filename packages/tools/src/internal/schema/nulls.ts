/** Takes out the nulls that a model wrote, under OpenAI's strict mode, for the properties that it meant to leave out. */
import { asList, childOf, isObject, type JsonObject } from "#base/json"
import { combinators } from "#jsonschema/keywords"
import { entriesOf } from "./notes.js"
import { targetOf } from "./subset.js"

/** These schemas, and all that apply in their place. */
const alternativesOf = (root: JsonObject, schemas: ReadonlyArray<unknown>): ReadonlyArray<JsonObject> => {
  const found = new Set(schemas.filter(isObject))
  for (const schema of found) {
    const inner = [targetOf(root, schema), ...combinators.flatMap((keyword) => asList(schema[keyword]))]
    for (const other of inner.filter(isObject)) found.add(other)
  }
  return [...found]
}

/** Whether the model wrote an object for this schema: it has the same keys, and the same constants. */
const isWrittenFor = (value: JsonObject, { properties }: JsonObject): boolean =>
  entriesOf(properties).length === Object.keys(value).length &&
  entriesOf(properties).every(([key, schema]) => {
    const own = childOf(value, key)
    const allowed = isObject(schema) && "const" in schema ? [schema.const] : childOf(schema, "enum")
    return own === null || (own !== undefined && (!Array.isArray(allowed) || allowed.includes(own)))
  })

/** `root` is the portable schema, which still says what is required. The arguments must be of bounded depth. */
export const withoutNulls = (root: JsonObject, args: JsonObject): JsonObject => {
  const ofValue = (value: unknown, schemas: ReadonlyArray<unknown>): unknown => {
    if (isObject(value)) return ofObject(value, schemas)
    if (!Array.isArray(value)) return value
    const items = alternativesOf(root, schemas).map((schema) => schema.items)
    return value.map((item) => ofValue(item, items))
  }
  const ofObject = (value: JsonObject, schemas: ReadonlyArray<unknown>): JsonObject => {
    const all = alternativesOf(root, schemas)
    const exact = all.filter((schema) => isWrittenFor(value, schema))
    return Object.fromEntries(
      Object.entries(value).flatMap(([key, own]) => {
        const holders = (exact.length > 0 ? exact : all).filter(({ properties }) => childOf(properties, key))
        if (own === null && holders.some(({ required }) => !asList(required).includes(key))) return []
        const inner = holders.map(({ properties }) => childOf(properties, key))
        return [[key, ofValue(own, inner)]]
      })
    )
  }
  return ofObject(args, [root])
}
