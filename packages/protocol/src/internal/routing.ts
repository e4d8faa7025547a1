/** The headers by which 2026-07-28 lets a gateway route a request without reading its body. */
import * as Base64 from "#effect/encoding/Base64"
import * as Result from "#effect/Result"
import { asObject, childOf, isObject, type JsonObject, maxDepth } from "#base/json"
import { snapshotOf } from "#base/snapshot"
import { quote } from "#base/text"
import { contentOf } from "#jsonschema/keywords"

/** Text that a header can carry as it is goes unchanged. Any other, and any that looks encoded, goes as base64. */
export const encodeHeaderValue = (text: string): string =>
  /[^ -~]|^ | $/.test(text) || (text.startsWith("=?base64?") && text.endsWith("?="))
    ? `=?base64?${Base64.encode(text)}?=`
    : text

/** The parameter that `Mcp-Name` mirrors, for each method of the specification and of its extensions that has one. */
const subjects = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
  ["tasks/get", "taskId"],
  ["tasks/update", "taskId"],
  ["tasks/cancel", "taskId"]
])

/** The headers that follow from a message itself. One of the handshake era, which names no revision, has none. */
export const routingHeaders = (method: string, params: unknown): Record<string, string> | undefined => {
  if (!isObject(params) || !isObject(params._meta)) return undefined
  const version = params._meta["io.modelcontextprotocol/protocolVersion"]
  if (typeof version !== "string") return undefined
  const headers: Record<string, string> = {
    "mcp-protocol-version": encodeHeaderValue(version),
    "mcp-method": encodeHeaderValue(method)
  }
  const key = subjects.get(method)
  const subject = key === undefined ? undefined : params[key]
  if (typeof subject === "string") headers["mcp-name"] = encodeHeaderValue(subject)
  return headers
}

/** Which of a tool's arguments are mirrored: each header's full name, and the keys that lead to its value. */
export type Plan = ReadonlyArray<{ readonly header: string; readonly path: ReadonlyArray<string> }>

const annotation = "x-mcp-header"
const maxHeaders = 256

const token = /^[\w!#$%&'*+.^`|~-]+$/

const primitives = new Set<unknown>(["string", "integer", "boolean"])

/** A nullable primitive counts: a null argument sends no header. */
const isPrimitive = (type: unknown): boolean =>
  Array.isArray(type)
    ? type.some((one) => primitives.has(one)) && type.every((one) => one === "null" || primitives.has(one))
    : primitives.has(type)

/** The keys from the root to a schema. Undefined once the way has left `properties`. */
type Path = ReadonlyArray<string> | undefined

/** Reads a tool's `x-mcp-header` annotations. On the left is why they are invalid, which rules the tool out. */
export const paramHeaderPlan = (inputSchema: JsonObject): Result.Result<Plan, string> => {
  const plan = new Map<string, Plan[number]>()

  const add = (schema: JsonObject, path: Path): string | undefined => {
    if (!path?.length) return `${annotation} is not on a property reached through "properties" alone`
    const name = schema[annotation]
    const subject = `the ${annotation} of ${quote(path.join("."))}`
    if (typeof name !== "string" || !token.test(name)) return `${subject} is not a valid header name`
    if (!isPrimitive(schema.type)) return `${subject} is on a type other than string, integer or boolean`
    if (plan.has(name.toLowerCase())) return `${subject} repeats the name ${quote(name)}`
    if (plan.size === maxHeaders) return `there are over ${maxHeaders} ${annotation} annotations`
    plan.set(name.toLowerCase(), { header: `Mcp-Param-${name}`, path })
    return undefined
  }

  const visit = (schema: unknown, path: Path, depth: number): string | undefined => {
    if (typeof schema !== "object" || schema === null) return undefined
    if (depth > maxDepth) return `the schema nests over ${maxDepth} levels deep`
    let fault = isObject(schema) && Object.hasOwn(schema, annotation) ? add(schema, path) : undefined
    for (const keyword of Object.keys(schema)) {
      const value: unknown = Reflect.get(schema, keyword)
      if (typeof value !== "object" || contentOf(keyword) === "data") continue
      if (contentOf(keyword) === "map" && isObject(value)) {
        const parent = keyword === "properties" ? path : undefined
        for (const key of Object.keys(value)) fault ??= visit(value[key], parent && [...parent, key], depth + 2)
      } else fault ??= visit(value, undefined, depth + 1)
    }
    return fault
  }

  const fault = visit(inputSchema, [], 0)
  return fault === undefined ? Result.succeed([...plan.values()]) : Result.fail(fault)
}

/**
 * The headers for one call. An argument that is null or absent has none. Nor has one that no header can stand for, such
 * as an object or an unsafe integer: whether to refuse it is the server's decision.
 */
export const paramHeaders = (plan: Plan, args: unknown): Record<string, string> => {
  const headers: Record<string, string> = {}
  const written: unknown = plan.length > 0 && snapshotOf(asObject(args))
  for (const { header, path } of plan) {
    const given = path.reduce(childOf, written)
    const value = typeof given === "bigint" ? Number(given) : given
    if (typeof value === "string") headers[header] = encodeHeaderValue(value)
    else if (typeof value === "boolean" || (typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
      headers[header] = String(value)
    }
  }
  return headers
}
