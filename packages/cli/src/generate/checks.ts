/** Bounds, patterns and formats as Schema filters, and the few declarations that a module needs for them. */
import { link, quote, Unusable } from "#client/jsonSchema/link"
import { longestText } from "#client/jsonSchema/pattern"
import type { JsonObject } from "#jsonrpc/json"
import { regExp } from "./text.js"

/** Declared at the top of a module that uses them. Their names start in lower case, which no generated name does. */
export const helpers = {
  closed: `/** Refuses properties that are not listed. */
const closed = { parseOptions: { onExcessProperty: "error" } } as const`,
  open: `/** Keeps properties that are not listed. */
const open = { parseOptions: { onExcessProperty: "preserve" } } as const`,
  present: `const present = (value: unknown) => value !== undefined || "is missing"`,
  minCharacters: `/** Counts an emoji as one character, where \`Schema.minLength\` counts two. */
const minCharacters = (min: number) => (text: string) =>
  Array.from(text).length >= min || \`must have at least \${min} characters\``,
  maxCharacters: `/** Counts an emoji as one character, where \`Schema.maxLength\` counts two. */
const maxCharacters = (max: number) => (text: string) =>
  Array.from(text).length <= max || \`must have at most \${max} characters\``,
  minProperties: `const minProperties = (min: number) => (object: object) =>
  Object.keys(object).length >= min || \`must have at least \${min} properties\``,
  maxProperties: `const maxProperties = (max: number) => (object: object) =>
  Object.keys(object).length <= max || \`must have at most \${max} properties\``,
  propertyNames: `const propertyNames = <A>(schema: Schema.Schema<A>) => (object: object) =>
  Object.keys(object).every((key) => Schema.is(schema)(key)) || "has a property whose name is not allowed"`,
  otherProperties: `const otherProperties = <A>(listed: ReadonlyArray<string>, schema: Schema.Schema<A>) => (object: object) =>
  Object.entries(object).every(([key, value]) => listed.includes(key) || Schema.is(schema)(value)) ||
  "has an additional property of the wrong type"`,
  uniqueItems: `const uniqueItems = (items: ReadonlyArray<unknown>) => {
  const sorted = (_key: string, value: unknown) =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value
  return new Set(items.map((item) => JSON.stringify(item, sorted))).size === items.length || "must not repeat an item"
}`,
  isDate: String.raw`const isDate = (text: string) => /^\d{4}-\d\d-\d\d$/.test(text) || "must be a date such as 2030-01-31"`,
  isTime: String.raw`const isTime = (text: string) =>
  /^\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i.test(text) || "must be a time such as 09:30:00Z"`,
  isDateTime: String.raw`const isDateTime = (text: string) =>
  /^\d{4}-\d\d-\d\d[T\s]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i.test(text) ||
  "must be a date and time such as 2030-01-31T09:30:00Z"`,
  isEmail: String.raw`const isEmail = (text: string) => /^.+@[^\s@]+$/.test(text) || "must be an email address"`,
  isUri: String.raw`const isUri = (text: string) => /^[a-z][a-z\d+.-]*:\S*$/i.test(text) || "must be an absolute URI"`,
  isUuid: String.raw`const isUuid = (text: string) => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text) || "must be a UUID"`,
  isIpv4: String.raw`const isIpv4 = (text: string) => /^\d{1,3}(\.\d{1,3}){3}$/.test(text) || "must be an IPv4 address"`
} as const

export type Helper = keyof typeof helpers

/** An argument of `pipe`. */
export interface Check {
  readonly source: string
  readonly helper?: Helper
}

export const filter = (helper: Helper, argument?: number | string): Check => ({
  source: `Schema.filter(${argument === undefined ? helper : `${helper}(${argument})`})`,
  helper
})

const builtIn = (name: string, argument: number | string): Check => ({ source: `Schema.${name}(${argument})` })

const formats = new Map<unknown, Helper>([
  ["date", "isDate"],
  ["time", "isTime"],
  ["date-time", "isDateTime"],
  ["email", "isEmail"],
  ["uri", "isUri"],
  ["uuid", "isUuid"],
  ["ipv4", "isIpv4"]
])

/** Schemas that all apply to one value, with only their well-formed keywords. */
type Rules = ReadonlyArray<JsonObject>

const numbers = (rules: Rules, keyword: string): ReadonlyArray<number> => [
  ...new Set(rules.map((rule) => rule[keyword]).filter((value) => typeof value === "number"))
]

/** The range of a length or count. */
export const sizeOf = (rules: Rules, of: "Length" | "Items" | "Properties"): { min: number; max: number } => ({
  min: Math.ceil(Math.max(0, ...numbers(rules, `min${of}`))),
  max: Math.floor(Math.min(...numbers(rules, `max${of}`)))
})

/** A filter is run on a text of any length, so a pattern that is slow on one this short is left out. */
const shortText = 500

/** The validator's own reading of a pattern, which refuses one that could take exponential time. */
const patternCheck = (pattern: unknown, warn: (problem: string) => void): ReadonlyArray<Check> => {
  try {
    const source = String(link({ pattern }, 2020, () => false).nodes[0]?.pattern)
    if (longestText(source) < shortText)
      throw new Unusable(`the pattern ${quote(pattern)} could take too long to match`)
    return [builtIn("pattern", regExp(source))]
  } catch (error) {
    warn(
      `${error instanceof Unusable ? error.message : `the pattern ${quote(pattern)} is unusable`}, so it is not checked`
    )
    return []
  }
}

export const stringChecks = (rules: Rules, warn: (problem: string) => void): ReadonlyArray<Check> => {
  const { max, min } = sizeOf(rules, "Length")
  return [
    ...(min === 0 ? [] : [min === 1 ? builtIn("minLength", 1) : filter("minCharacters", min)]),
    ...(max === Infinity ? [] : [filter("maxCharacters", max)]),
    ...rules.flatMap(({ pattern }) => (pattern === undefined ? [] : patternCheck(pattern, warn)))
  ]
}

export const formatChecks = (rules: Rules): ReadonlyArray<Check> =>
  [...new Set(rules.flatMap(({ format }) => formats.get(format) ?? []))].map((helper) => filter(helper))

export const numberChecks = (rules: Rules, isInteger: boolean): ReadonlyArray<Check> => {
  const bounds = (keyword: string, name: string) =>
    numbers(rules, keyword)
      // `Schema.Int` has these two already, and Zod writes them on every integer.
      .filter((bound) => !isInteger || bound !== { minimum: -(2 ** 53 - 1), maximum: 2 ** 53 - 1 }[keyword])
      .map((bound) => builtIn(name, bound))
  return [
    ...bounds("minimum", "greaterThanOrEqualTo"),
    ...bounds("exclusiveMinimum", "greaterThan"),
    ...bounds("maximum", "lessThanOrEqualTo"),
    ...bounds("exclusiveMaximum", "lessThan"),
    ...bounds("multipleOf", "multipleOf")
  ]
}

/** `held` is the range of lengths that the tuple itself already keeps to. */
export const arrayChecks = (rules: Rules, held: { min: number; max: number }): ReadonlyArray<Check> => {
  const { max, min } = sizeOf(rules, "Items")
  return [
    ...(min > held.min ? [builtIn("minItems", min)] : []),
    ...(max < held.max ? [builtIn("maxItems", max)] : []),
    ...(rules.some((rule) => rule.uniqueItems === true) ? [filter("uniqueItems")] : [])
  ]
}

export const objectChecks = (rules: Rules): ReadonlyArray<Check> => {
  const { max, min } = sizeOf(rules, "Properties")
  return [...(min > 0 ? [filter("minProperties", min)] : []), ...(max < Infinity ? [filter("maxProperties", max)] : [])]
}
