/** The shape of a value under several rules at once, when no reference or choice is left among them. */
import { childOf, isObject, type JsonObject } from "#base/json"
import type { JsonSchema } from "#jsonschema/keywords"
import { arrayChecks, formatChecks, numberChecks, objectChecks, sizeOf, stringChecks } from "./checks.js"
import { commentOf } from "./comment.js"
import { schemasIn } from "./document.js"
import { type Field, literals, never, type Shape, union, unknown } from "./shape.js"
import type { Primitive } from "./text.js"

/** A property's key, an element's index, or the parts that have neither. */
export type Step = string | number | { readonly each: "item" | "value" | "key" }

export interface Context {
  readonly checksFormats: boolean
  /** The shape of a part of the value, which all these schemas apply to. */
  readonly read: (schemas: ReadonlyArray<JsonSchema>, step: Step) => Shape
  readonly warn: (problem: string) => void
}

type Rules = ReadonlyArray<JsonObject>

const listsOf = (rules: Rules, keyword: string): ReadonlyArray<ReadonlyArray<unknown>> =>
  rules.map((rule) => rule[keyword]).filter(Array.isArray)

const arrayOf = (rules: Rules, { read }: Context): Shape => {
  const size = sizeOf(rules, "Items")
  const length = Math.min(size.max, Math.max(0, ...listsOf(rules, "prefixItems").map((list) => list.length)))
  const elements: Array<Shape> = []
  while (elements.length < length) {
    const index = elements.length
    const element = read(
      rules.flatMap((rule) => schemasIn(childOf(rule.prefixItems, `${index}`) ?? rule.items)),
      index
    )
    if (element._tag === "Never") break
    elements.push(element)
  }
  const isFull = elements.length < length || size.max <= length
  const rest = isFull
    ? never
    : read(
        rules.flatMap((rule) => schemasIn(rule.items)),
        { each: "item" }
      )
  const held = { min: Math.min(size.min, elements.length), max: rest._tag === "Never" ? elements.length : Infinity }
  if (size.min > Math.min(size.max, held.max)) return never
  return { _tag: "Array", elements, required: held.min, rest, checks: arrayChecks(rules, held) }
}

const objectOf = (rules: Rules, { read, warn }: Context): Shape => {
  const required = new Set(listsOf(rules, "required").flat().map(String))
  const listed = rules.flatMap(({ properties }) => (isObject(properties) ? Object.keys(properties) : []))
  const keys = new Set([...listed, ...required])
  // A Schema assigns each property to its result, and assigning this one sets the prototype instead.
  if (keys.delete("__proto__")) warn(`a Schema cannot hold the property "__proto__", so it is left out`)
  const fields = [...keys].map((key): Field => {
    const schemas = rules.flatMap((rule) => schemasIn(childOf(rule.properties, key) ?? rule.additionalProperties))
    return { key, shape: read(schemas, key), isRequired: required.has(key), comment: commentOf(schemas) }
  })
  if (fields.some((field) => field.isRequired && field.shape._tag === "Never")) return never
  const others = rules.flatMap((rule) => schemasIn(rule.additionalProperties))
  const rest = others.length === 0 ? undefined : read(others, { each: "value" })
  const naming = rules.flatMap((rule) => schemasIn(rule.propertyNames))
  const names = naming.length === 0 ? unknown : read([{ type: "string" }, ...naming], { each: "key" })
  const isAnyName = names._tag === "Unknown" || (names._tag === "String" && names.checks.length === 0)
  return { _tag: "Object", fields, rest, keys: isAnyName ? undefined : names, checks: objectChecks(rules) }
}

const builders: Readonly<Record<string, (rules: Rules, context: Context) => Shape>> = {
  string: (rules, { checksFormats, warn }) => ({
    _tag: "String",
    checks: [...stringChecks(rules, warn), ...(checksFormats ? formatChecks(rules) : [])]
  }),
  number: (rules) => ({ _tag: "Number", checks: numberChecks(rules, false) }),
  integer: (rules) => ({ _tag: "Int", checks: numberChecks(rules, true) }),
  boolean: () => ({ _tag: "Boolean" }),
  array: arrayOf,
  object: objectOf,
  null: () => literals([null])
}

/** The keywords that tell which type a schema without one was written for. */
const keywordsByType = Object.entries({
  string: "minLength maxLength pattern",
  number: "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
  array: "items prefixItems minItems maxItems uniqueItems",
  object: "properties required additionalProperties propertyNames minProperties maxProperties"
})

const isOfType = (value: unknown, type: string): value is Primitive =>
  type === "integer" ? Number.isInteger(value) : type === (value === null ? "null" : typeof value)

export const shapeOf = (rules: Rules, context: Context): Shape => {
  const stated = listsOf(rules, "type")
  const allows = (type: string) =>
    stated.every((list) => list.includes(type) || (type === "integer" && list.includes("number")))
  const types = Object.keys(builders).filter((type) => allows(type) && !(type === "integer" && allows("number")))
  const [values, ...others] = listsOf(rules, "enum").map((list) => new Set(list))
  if (values !== undefined) {
    const common = [...values].filter((value) => others.every((other) => other.has(value)))
    const checksOf = (type: string) =>
      type === "string" ? stringChecks(rules, context.warn) : isOfType(0, type) ? numberChecks(rules, false) : []
    return union(
      types.map((type) =>
        literals(
          common.filter((value) => isOfType(value, type)),
          checksOf(type)
        )
      )
    )
  }
  const build = (chosen: ReadonlyArray<string>) =>
    union(chosen.map((type) => builders[type]?.(rules, context) ?? never))
  if (stated.length > 0) return build(types)
  const implied = keywordsByType
    .filter(([, names]) => names.split(" ").some((name) => rules.some((rule) => rule[name] !== undefined)))
    .map(([type]) => type)
  if (implied.length === 0) return unknown
  context.warn(`it has no "type", so it is taken to be ${implied.join(" or ")}`)
  return build(implied)
}
