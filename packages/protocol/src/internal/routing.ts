/** The headers by which 2026-07-28 lets a gateway route a request without reading its body. */
import * as Base64 from "#effect/encoding/Base64"
import * as Result from "#effect/Result"
import { isObject, type JsonObject, maxDepth } from "#base/json"
import { quote } from "#base/text"

/** Text that a header can carry as it is goes unchanged. Any other, and any that looks encoded, goes as base64. */
export const encodeHeaderValue = (text: string): string =>
  /[^ -~]|^ | $/.test(text) || (text.startsWith("=?base64?") && text.endsWith("?="))
    ? `=?base64?${Base64.encode(text)}?=`
    : text

/** Which of a tool's arguments are mirrored: each header's full name, and the keys that lead to its value. */
export type Plan = ReadonlyArray<{ readonly header: string; readonly path: ReadonlyArray<string> }>

const annotation = "x-mcp-header"
const maxHeaders = 256

const token = /^[\w!#$%&'*+.^`|~-]+$/

/** Keywords that hold data, in which the annotation's name means nothing. */
const data = new Set(["const", "default", "enum", "example", "examples", "dependentRequired"])
/** Keywords whose keys are names of the author's choosing, not keywords. */
const maps = new Set(["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"])

const primitives = new Set<unknown>(["string", "integer", "boolean"])

/** A nullable primitive counts: a null argument sends no header. */
const isPrimitive = (type: unknown): boolean =>
  Array.isArray(type)
    ? type.some((one) => primitives.has(one)) && type.every((one) => one === "null" || primitives.has(one))
    : primitives.has(type)

/** The keys from the root to a schema, last first. Undefined once the way has left `properties`. */
type Trail = { readonly key: string; readonly parent: Trail } | "root" | undefined

const pathOf = (trail: Trail): Array<string> => (typeof trail === "object" ? [...pathOf(trail.parent), trail.key] : [])

/** Reads a tool's `x-mcp-header` annotations. On the left is why they are invalid, which rules the tool out. */
export const paramHeaderPlan = (inputSchema: JsonObject): Result.Result<Plan, string> => {
  const plan = new Map<string, Plan[number]>()

  const add = (schema: JsonObject, trail: Trail): string | undefined => {
    if (typeof trail !== "object") return `${annotation} is not on a property reached through "properties" alone`
    const name = schema[annotation]
    const path = pathOf(trail)
    const subject = `the ${annotation} of ${quote(path.join("."))}`
    if (typeof name !== "string" || !token.test(name)) return `${subject} is not a valid header name`
    if (!isPrimitive(schema.type)) return `${subject} is on a type other than string, integer or boolean`
    if (plan.has(name.toLowerCase())) return `${subject} repeats the name ${quote(name)}`
    if (plan.size === maxHeaders) return `there are over ${maxHeaders} ${annotation} annotations`
    plan.set(name.toLowerCase(), { header: `Mcp-Param-${name}`, path })
    return undefined
  }

  const visit = (schema: unknown, trail: Trail, depth: number): string | undefined => {
    if (typeof schema !== "object" || schema === null) return undefined
    if (depth > maxDepth) return `the schema nests over ${maxDepth} levels deep`
    let fault = isObject(schema) && Object.hasOwn(schema, annotation) ? add(schema, trail) : undefined
    for (const keyword of Object.keys(schema)) {
      const value: unknown = Reflect.get(schema, keyword)
      if (typeof value !== "object" || data.has(keyword)) continue
      if (maps.has(keyword) && isObject(value)) {
        const isReachable = keyword === "properties" && trail !== undefined
        for (const key of Object.keys(value)) {
          fault ??= visit(value[key], isReachable ? { key, parent: trail } : undefined, depth + 2)
        }
      } else fault ??= visit(value, undefined, depth + 1)
    }
    return fault
  }

  const fault = visit(inputSchema, "root", 0)
  return fault === undefined ? Result.succeed([...plan.values()]) : Result.fail(fault)
}

const valueAt = (args: unknown, path: ReadonlyArray<string>): unknown =>
  path.reduce((value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined), args)

/**
 * The headers for one call. An argument that is null or absent has none. Nor has one that no header can stand for, such
 * as an object or an unsafe integer: whether to refuse it is the server's decision.
 */
export const paramHeaders = (plan: Plan, args: unknown): Record<string, string> => {
  const headers: Record<string, string> = {}
  for (const { header, path } of plan) {
    const value = valueAt(args, path)
    if (typeof value === "string") headers[header] = encodeHeaderValue(value)
    else if (typeof value === "boolean" || (typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
      headers[header] = String(value)
    }
  }
  return headers
}
