/** Providers want one plain object at the top of a schema, so references and combinators there are folded into one. */
import { asList, canonicalJson, childOf, isObject, type JsonObject } from "#base/json"
import type { References } from "#jsonschema/references"
import { entriesOf, keepOnly, withRules } from "./notes.js"

/** How many schemas are folded in. References can loop, or multiply. */
const maxFolded = 256

interface Shape {
  readonly properties: ReadonlyMap<string, unknown>
  readonly required: ReadonlyArray<string>
  /** Its other keywords. */
  readonly rest: JsonObject
  /** The choices that were folded in, which the properties alone no longer express. */
  readonly choices: ReadonlyArray<JsonObject>
}

/** One schema for a property that several shapes have. */
const join = (keyword: "allOf" | "anyOf", shapes: ReadonlyArray<Shape>): ReadonlyMap<string, unknown> => {
  const found = new Map<string, Map<string | undefined, unknown>>()
  for (const [key, schema] of shapes.flatMap(({ properties }) => [...properties])) {
    found.set(key, (found.get(key) ?? new Map<string | undefined, unknown>()).set(canonicalJson(schema), schema))
  }
  return new Map(
    Array.from(found, ([key, distinct]) => {
      const schemas = [...distinct.values()]
      return [key, schemas.length === 1 ? schemas[0] : { [keyword]: schemas }]
    })
  )
}

/** What tells one alternative from the others. The schemas of its properties are sent anyway. */
const outline = ({ choices, properties, required, rest }: Shape): JsonObject => ({
  ...rest,
  type: undefined,
  properties:
    properties.size === 0
      ? undefined
      : Object.fromEntries(
          Array.from(properties, ([key, own]) => [key, { const: childOf(own, "const"), enum: childOf(own, "enum") }])
        ),
  required: required.length === 0 ? undefined : required,
  allOf: choices.length === 0 ? undefined : choices
})

const either = (keyword: string, shapes: ReadonlyArray<Shape>): Shape => ({
  properties: join("anyOf", shapes),
  required: (shapes[0]?.required ?? []).filter((key) => shapes.every(({ required }) => required.includes(key))),
  rest: {},
  choices: [{ [keyword]: shapes.map(outline) }]
})

/** Where two parts have the same other keyword, the first keeps it. */
const every = (shapes: ReadonlyArray<Shape>): Shape => ({
  properties: join("allOf", shapes),
  required: [...new Set(shapes.flatMap(({ required }) => required))],
  rest: Object.fromEntries(shapes.toReversed().flatMap(({ rest }) => Object.entries(rest))),
  choices: shapes.flatMap(({ choices }) => choices)
})

const folded = new Set(
  "$ref $dynamicRef $recursiveRef $schema $id $defs definitions type properties required allOf anyOf oneOf".split(" ")
)
const refusedAtTop = new Set("not enum const if then else".split(" "))

/** The schemas inside the result are the document's own objects, so their references still lead somewhere. */
export const foldRoot = (document: JsonObject, { targetOf }: References): JsonObject => {
  let left = maxFolded
  const shapesOf = (schemas: unknown, outer: ReadonlyArray<JsonObject>): ReadonlyArray<Shape> =>
    asList(schemas).flatMap((schema) =>
      isObject(schema) && !outer.includes(schema) && left-- > 0 ? [shapeOf(schema, [...outer, schema])] : []
    )
  const shapeOf = (schema: JsonObject, path: ReadonlyArray<JsonObject>): Shape =>
    every([
      {
        properties: new Map(entriesOf(schema.properties)),
        required: asList(schema.required).filter((key) => typeof key === "string"),
        rest: Object.fromEntries(Object.entries(schema).filter(([keyword]) => !folded.has(keyword))),
        choices: []
      },
      ...shapesOf([targetOf(schema), ...asList(schema.allOf)], path),
      ...["anyOf", "oneOf"].flatMap((keyword) => {
        const shapes = shapesOf(schema[keyword], path)
        return shapes.length < 2 ? shapes : [either(keyword, shapes)]
      })
    ])
  const { choices, properties, required, rest } = shapeOf(document, [document])
  const root = {
    type: "object",
    properties: Object.fromEntries(properties),
    ...((required.length > 0 || Array.isArray(document.required)) && { required }),
    ...keepOnly(rest, (keyword) => !refusedAtTop.has(keyword))
  }
  return withRules(root, choices.length > 1 ? { allOf: choices } : (choices[0] ?? {}))
}
