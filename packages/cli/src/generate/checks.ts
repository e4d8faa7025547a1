/** Bounds, patterns and formats as the checks that a Schema makes. */
import type { JsonObject } from "#base/json"
import { jsonExcerpt } from "#base/text"
import { longestText } from "#jsonschema/pattern"
import { checkedPattern, Unusable } from "#jsonschema/resolveRefs"
import { regExp } from "./text.js"

/** A condition on a value. Each major has a Schema filter or a helper for it. */
export interface Check {
  readonly name:
    | Bound
    | Format
    | `${"min" | "max"}${"Characters" | "Items" | "Properties"}`
    | "minLength"
    | "pattern"
    | "uniqueItems"
    | "propertyNames"
    | "otherProperties"
  /** As source. */
  readonly argument?: string
}

const bounds = ["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"] as const

type Bound = (typeof bounds)[number]
type Format = "isDate" | "isTime" | "isDateTime" | "isEmail" | "isUri" | "isUuid" | "isIpv4"

const check = (name: Check["name"], argument: number | string): Check => ({ name, argument: String(argument) })

const formats = new Map<unknown, Format>([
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
    const source = checkedPattern(String(pattern))
    if (longestText(source) >= shortText) return [check("pattern", regExp(source))]
    warn(`the pattern ${jsonExcerpt(pattern)} could take too long to match, so it is not checked`)
  } catch (error) {
    const why = error instanceof Unusable ? error.message : `the pattern ${jsonExcerpt(pattern)} is unusable`
    warn(`${why}, so it is not checked`)
  }
  return []
}

export const stringChecks = (rules: Rules, warn: (problem: string) => void): ReadonlyArray<Check> => {
  const { max, min } = sizeOf(rules, "Length")
  return [
    ...(min === 0 ? [] : [min === 1 ? check("minLength", 1) : check("minCharacters", min)]),
    ...(max === Infinity ? [] : [check("maxCharacters", max)]),
    ...rules.flatMap(({ pattern }) => (pattern === undefined ? [] : patternCheck(pattern, warn)))
  ]
}

export const formatChecks = (rules: Rules): ReadonlyArray<Check> =>
  [...new Set(rules.flatMap(({ format }) => formats.get(format) ?? []))].map((name) => ({ name }))

/** `Schema.Int` has these two already, and Zod writes them on every integer. */
const safeIntegers: Partial<Record<Bound, number>> = { minimum: -(2 ** 53 - 1), maximum: 2 ** 53 - 1 }

export const numberChecks = (rules: Rules, isInteger: boolean): ReadonlyArray<Check> =>
  bounds.flatMap((name) =>
    numbers(rules, name)
      .filter((bound) => !isInteger || bound !== safeIntegers[name])
      .map((bound) => check(name, bound))
  )

/** `held` is the range of lengths that the tuple itself already keeps to. */
export const arrayChecks = (rules: Rules, held: { min: number; max: number }): ReadonlyArray<Check> => {
  const { max, min } = sizeOf(rules, "Items")
  return [
    ...(min > held.min ? [check("minItems", min)] : []),
    ...(max < held.max ? [check("maxItems", max)] : []),
    ...(rules.some((rule) => rule.uniqueItems === true) ? [{ name: "uniqueItems" } as const] : [])
  ]
}

export const objectChecks = (rules: Rules): ReadonlyArray<Check> => {
  const { max, min } = sizeOf(rules, "Properties")
  return [...(min > 0 ? [check("minProperties", min)] : []), ...(max < Infinity ? [check("maxProperties", max)] : [])]
}
