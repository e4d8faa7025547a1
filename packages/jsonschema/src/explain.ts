/** Picks one of the validator's errors and puts it in words of our own, since the validator's quote the value. */
import type { Issue } from "#base/issue"
import { childOf } from "#base/json"
import { jsonExcerpt } from "#base/text"
import type { OutputUnit } from "@cfworker/json-schema"
import { keysOf } from "./references.js"
import type { Resolved } from "./resolveRefs.js"

/** Errors that only announce those after them. */
const headings = new Set(
  `$ref allOf if dependentSchemas properties patternProperties additionalProperties unevaluatedProperties
   items prefixItems additionalItems unevaluatedItems`.split(/\s+/)
)

/** The first real error. Among alternatives of which only one has the value's type, that one's error. */
const cause = (errors: ReadonlyArray<OutputUnit>): OutputUnit | undefined => {
  const error = errors.find(({ keyword }) => !headings.has(keyword))
  if (error?.keyword !== "anyOf") return error
  const prefix = `${error.keywordLocation}/`
  const branches = new Map<string, Array<OutputUnit>>()
  let branch: Array<OutputUnit> = []
  for (const inner of errors.slice(errors.indexOf(error) + 1)) {
    // The error of a `false` schema has no keyword location, and belongs with the heading before it.
    if (inner.keyword !== "false") {
      if (!inner.keywordLocation.startsWith(prefix)) break
      const index = inner.keywordLocation.slice(prefix.length).split("/", 1).join()
      branches.set(index, (branch = branches.get(index) ?? []))
    }
    branch.push(inner)
  }
  const [only, ...others] = [...branches.values()].filter(
    (inner) => !inner.some((unit) => unit.keyword === "type" && unit.instanceLocation === error.instanceLocation)
  )
  return only !== undefined && others.length === 0 ? cause(only) : error
}

const wording: Readonly<Record<string, (limit: string) => string>> = {
  false: () => "is not allowed",
  type: (limit) => `expected type ${limit}`,
  const: (limit) => `expected ${limit}`,
  enum: (limit) => `expected one of ${limit}`,
  anyOf: () => "fits none of the alternatives",
  oneOf: () => "does not fit exactly one of the alternatives",
  minimum: (limit) => `is under the minimum of ${limit}`,
  maximum: (limit) => `is over the maximum of ${limit}`,
  exclusiveMinimum: (limit) => `must be more than ${limit}`,
  exclusiveMaximum: (limit) => `must be less than ${limit}`,
  multipleOf: (limit) => `must be a multiple of ${limit}`,
  minLength: (limit) => `must have a length of at least ${limit}`,
  maxLength: (limit) => `must have a length of at most ${limit}`,
  minItems: (limit) => `must have at least ${limit} items`,
  maxItems: (limit) => `must have at most ${limit} items`,
  uniqueItems: () => "must not repeat an item",
  pattern: (limit) => `must match the pattern ${limit}`,
  format: (limit) => `must have the format ${limit}`
}

const keywordAt = (location: string, { root, targets }: Resolved): unknown =>
  keysOf(location).reduce<unknown>((parent, key) => {
    const child = childOf(parent, key)
    return key === "$ref" && typeof child === "string" ? targets[child] : child
  }, root)

export const explain = (errors: ReadonlyArray<OutputUnit>, schema: Resolved, value: unknown): Issue => {
  const error = cause(errors)
  if (error === undefined) return { path: [], reason: "does not fit the schema" }
  const path: Array<string | number> = []
  let found = value
  for (const key of keysOf(error.instanceLocation)) {
    path.push(Array.isArray(found) ? Number(key) : key)
    found = childOf(found, key)
  }
  const limit = keywordAt(error.keywordLocation, schema)
  if (error.keyword === "required" && Array.isArray(limit)) {
    const missing = limit.map(String).find((key) => childOf(found, key) === undefined)
    if (missing !== undefined) return { path: [...path, missing], reason: "is missing" }
  }
  const words = wording[error.keyword]
  if (words === undefined) return { path, reason: `breaks the schema's "${error.keyword}"` }
  return { path, reason: words(words.length === 0 ? "" : jsonExcerpt(limit)) }
}
