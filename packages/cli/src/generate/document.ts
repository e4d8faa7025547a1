/** One schema document, node by node: which keywords count in its dialect, and where its references lead. */
import { childOf, isObject, type JsonObject } from "#base/json"
import { type Dialect, isSchema, keywords, subschemasOf } from "#jsonschema/keywords"
import { keysOf, quote } from "#jsonschema/resolveRefs"

export type JsonSchema = JsonObject | boolean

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

export interface Document {
  readonly nodeOf: (schema: JsonObject) => Node
  /** The last word of a reference that has led to this schema. */
  readonly nameOf: (schema: JsonObject) => string | undefined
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
  for (const [name, value] of Object.entries(schema)) {
    const keyword = keywords.get(name)
    if (keyword === undefined || keyword.since > dialect) continue
    if (value === undefined || (value === null && name !== "const")) continue
    if (!keyword.fits(value, dialect)) problems.push(`"${name}" cannot be ${quote(value)}, so it is not checked`)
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
  const idOf = (schema: JsonObject) => schema[dialect === 4 ? "id" : "$id"]
  const anchors = new Map<unknown, JsonObject>()
  const everything = new Set([root])
  let isOneResource = true
  for (const schema of everything) {
    const id = idOf(schema)
    if (typeof id === "string" && id.startsWith("#")) anchors.set(id.slice(1), schema)
    else if (typeof id === "string" && schema !== root) isOneResource = false
    anchors.set(schema.$anchor, schema).set(schema.$dynamicAnchor, schema)
    for (const child of subschemasOf(schema)) everything.add(child)
  }

  const names = new Map<JsonObject, string>()
  const referenceOf = (schema: JsonObject): unknown =>
    schema.$ref ?? (dialect === 2020 ? schema.$dynamicRef : dialect === 2019 ? schema.$recursiveRef : undefined)
  const targetOf = (schema: JsonObject): JsonSchema | undefined => {
    const reference = referenceOf(schema)
    if (typeof reference !== "string" || !isOneResource) return undefined
    const [uri, fragment = ""] = reference.split("#")
    if (uri !== "" && uri !== idOf(root)) return undefined
    if (fragment === "") return root
    try {
      const isPointer = fragment.startsWith("/")
      const keys = isPointer ? keysOf(fragment) : [fragment]
      const target = isPointer ? keys.reduce<unknown>(childOf, root) : anchors.get(fragment)
      if (isObject(target) && !names.has(target)) names.set(target, keys.at(-1) ?? "")
      return isSchema(target) ? target : undefined
    } catch {
      // A percent sign that encodes nothing.
      return undefined
    }
  }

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
    return { ...node, problems: [...node.problems, `the reference ${quote(reference)} ${why}, so it is Unknown`] }
  }
  return {
    nameOf: (schema) => names.get(schema),
    nodeOf: (schema) => {
      const node = nodes.get(schema) ?? resolve(schema)
      nodes.set(schema, node)
      return node
    }
  }
}
