/** What a JSON Schema says about the type of a value: enough to read it from text and to describe it in a word. */
import { asList, asObject, isObject, type JsonObject, typeOf } from "#base/json"
import { combinators } from "./keywords.js"
import * as References from "./references.js"

/** How many subschemas are looked at. References may go round in circles. */
const maxBranches = 200
/** Any number of properties may refer to one wide schema, so the work on each has a bound. */
const maxChoices = 1000
/** Properties past this many are known by name only. */
const maxFields = 1000

/** These schemas, and all that they refer to or combine by the given keywords. */
const branchesOf = (schemas: ReadonlyArray<unknown>, references: References.References, keywords = combinators) => {
  const found = new Set(schemas.slice(0, maxBranches).filter(isObject))
  for (const schema of found) {
    if (found.size === maxBranches) break
    const parts = keywords.flatMap((keyword) => asList(schema[keyword]).slice(0, maxBranches))
    for (const next of [references.targetOf(schema), ...parts]) {
      if (isObject(next) && found.size < maxBranches) found.add(next)
    }
  }
  return [...found]
}

export interface Choice {
  readonly value: unknown
  readonly title: string | undefined
}

export interface Shape {
  /** Empty where the schema does not say. */
  readonly types: ReadonlySet<string>
  /** The values that it lists, if any. */
  readonly choices: ReadonlyArray<Choice>
  readonly title: string | undefined
  readonly description: string | undefined
  readonly default: unknown
  readonly items: () => Shape
  readonly fields: () => ReadonlyMap<string, Field>
}

const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined)

const choicesOf = (schema: JsonObject, room: number): ReadonlyArray<Choice> =>
  "const" in schema
    ? [{ value: schema.const, title: textOf(schema.title) }]
    : asList(schema.enum)
        .slice(0, Math.max(0, room))
        .map((value, index) => ({ value, title: textOf(asList(schema.enumNames)[index]) }))

/** The shape of a value that may fit any of these schemas. */
const shapeOf = (schemas: ReadonlyArray<unknown>, references: References.References): Shape => {
  const branches = branchesOf(schemas, references)
  const choices: Array<Choice> = []
  for (const schema of branches) choices.push(...choicesOf(schema, maxChoices - choices.length))
  const declared = branches
    .flatMap(({ type }) => (Array.isArray(type) ? type.slice(0, 7) : type))
    .filter((type) => typeof type === "string")
  const items = branches.map((schema) => schema.items)
  return {
    types: new Set(declared.length > 0 ? declared : choices.map((choice) => typeOf(choice.value))),
    choices,
    title: textOf(branches[0]?.title),
    description: branches.map((schema) => textOf(schema.description)).find(Boolean),
    default: branches[0]?.default,
    items: () => shapeOf(items, references),
    fields: () => {
      // An object that may be null is one branch of a union, and what it requires still holds.
      const objects = branches.filter((schema) => isObject(schema.properties))
      return fieldsIn(objects.length === 1 ? [...schemas, ...objects] : schemas, references)
    }
  }
}

export interface Field extends Shape {
  readonly isRequired: boolean
}

const fieldsIn = (objects: ReadonlyArray<unknown>, references: References.References): ReadonlyMap<string, Field> => {
  const required = new Set(branchesOf(objects, references, ["allOf"]).flatMap((schema) => asList(schema.required)))
  const schemas = new Map<string, ReadonlyArray<unknown>>()
  for (const { properties } of branchesOf(objects, references)) {
    for (const [name, schema] of Object.entries(asObject(properties))) {
      schemas.set(name, [...(schemas.get(name) ?? []), schema])
    }
  }
  return new Map(
    [...schemas].map(([name, all], index) => [
      name,
      { ...shapeOf(index < maxFields ? all : [], references), isRequired: required.has(name) }
    ])
  )
}

/** The properties of an object's schema, in its order. */
export const fieldsOf = (root: JsonObject): ReadonlyMap<string, Field> => fieldsIn([root], References.make(root))

/** The shape of the properties that an object's schema does not name. */
export const restOf = (root: JsonObject): Shape => shapeOf([root.additionalProperties], References.make(root))
