/** One schema document, node by node: which keywords count in its dialect, and where its references lead. */
import { isObject, type JsonObject } from "#base/json"
import { jsonExcerpt } from "#base/text"
import { type Dialect, isSchema, type JsonSchema, keywordsOf } from "#jsonschema/keywords"
import * as References from "#jsonschema/references"

export interface Node {
  readonly id: number
  /** The keywords about the value itself that can be expressed. */
  readonly rule: JsonObject
  /** Schemas that apply as well: those of `allOf`, and what `$ref` leads to. */
  readonly all: ReadonlyArray<JsonSchema>
  readonly choices: ReadonlyArray<Choice>
  /** What had to be left out. */
  readonly problems: ReadonlyArray<string>
}

export interface Choice {
  readonly branches: ReadonlyArray<JsonSchema>
  readonly isExclusive: boolean
}

export interface Document extends Pick<References.References, "nameOf"> {
  readonly nodeOf: (schema: JsonObject) => Node
}

const inexpressible = new Set(
  `not if contains dependencies dependentRequired dependentSchemas patternProperties
   unevaluatedItems unevaluatedProperties`.split(/\s+/)
)
const takenApart = new Set("allOf anyOf oneOf then else minContains maxContains".split(" "))

export const schemasIn = (value: unknown): ReadonlyArray<JsonSchema> => [value].flat().filter(isSchema)

const isEmpty = (value: unknown): boolean => value === true || (isObject(value) && Object.keys(value).length === 0)

/** A schema that only this value fits. */
const exactly = (value: unknown): JsonObject => {
  if (Array.isArray(value))
    return { type: "array", items: value.map(exactly), additionalItems: false, minItems: value.length }
  if (!isObject(value)) return { enum: [value] }
  const properties = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, exactly(item)]))
  return { type: "object", properties, required: Object.keys(value), additionalProperties: false }
}

/** Gives each keyword one spelling, whichever dialect it came in. An `enum` that is left holds only primitives. */
const toNode = (id: number, schema: JsonObject, dialect: Dialect): Node => {
  const rule: Record<string, unknown> = {}
  const all: Array<JsonSchema> = []
  const choices: Array<Choice> = []
  const problems: Array<string> = []
  for (const [name, value, keyword] of keywordsOf(schema, dialect)) {
    if (!keyword.fits(value, dialect)) problems.push(`"${name}" cannot be ${jsonExcerpt(value)}, so it is not checked`)
    else if (name === "not" && isEmpty(value)) all.push(false)
    else if (inexpressible.has(name)) problems.push(`"${name}" has no Schema, so it is not checked`)
    else if (name === "allOf") for (const part of schemasIn(value)) all.push(part)
    else if (name === "anyOf" || name === "oneOf")
      choices.push({ branches: schemasIn(value), isExclusive: name === "oneOf" })
    else if (name === "const") all.push(exactly(value))
    else if (
      name === "enum" &&
      Array.isArray(value) &&
      value.some((item) => typeof item === "object" && item !== null)
    ) {
      choices.push({ branches: value.map(exactly), isExclusive: false })
    } else if (!takenApart.has(name)) rule[name] = value
  }
  if (rule.type !== undefined) rule.type = [rule.type, schema.nullable === true ? "null" : []].flat()
  // Which properties are additional depends on the patterns.
  if (isObject(schema.patternProperties)) rule.additionalProperties = true
  if (rule.exclusiveMinimum === true) [rule.exclusiveMinimum, rule.minimum] = [rule.minimum, undefined]
  if (rule.exclusiveMaximum === true) [rule.exclusiveMaximum, rule.maximum] = [rule.maximum, undefined]
  if (Array.isArray(rule.items)) {
    if (rule.prefixItems !== undefined) problems.push(`"prefixItems" is not checked beside a list of "items"`)
    Object.assign(rule, { prefixItems: rule.items, items: rule.additionalItems })
  }
  return { id, rule, all, choices, problems }
}

/** `root` must be of bounded depth. `spend` is told of work that its size does not bound. Nothing is fetched. */
export const make = (root: JsonObject, dialect: Dialect, spend: (steps: number) => boolean): Document => {
  const { isOneResource, nameOf, referenceOf, ...references } = References.make(root, dialect)
  const targetOf = (schema: JsonObject) => (isOneResource ? references.targetOf(schema) : undefined)

  /** Whether a reference comes back to its own schema without passing through a property or an item. */
  const loops = (schema: JsonObject, target: JsonSchema): boolean => {
    const reached = new Set([target])
    for (const next of reached) {
      if (typeof next === "boolean") continue
      const parts = [targetOf(next), next.allOf, next.anyOf, next.oneOf].flatMap(schemasIn)
      if (next === schema) return true
      if (!spend(parts.length / 10)) return false
      for (const part of parts) reached.add(part)
    }
    return false
  }

  const nodes = new Map<JsonObject, Node>()
  const resolve = (schema: JsonObject): Node => {
    const reference = referenceOf(schema)
    const node = toNode(nodes.size, reference !== undefined && dialect <= 7 ? {} : schema, dialect)
    if (reference === undefined) return node
    const target = targetOf(schema)
    if (target !== undefined && !loops(schema, target)) return { ...node, all: [target, ...node.all] }
    const why = target === undefined ? "cannot be followed" : "loops without going deeper into the value"
    return { ...node, problems: [...node.problems, `the reference ${jsonExcerpt(reference)} ${why}, so it is Unknown`] }
  }
  const nodeOf = (schema: JsonObject): Node => {
    const node = nodes.get(schema) ?? resolve(schema)
    nodes.set(schema, node)
    return node
  }
  return { nameOf, nodeOf }
}
