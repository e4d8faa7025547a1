/** Values that `JSON.stringify` changes without a word. */
import * as Redacted from "#effect/Redacted"
import type { Issue } from "./issue.js"
import { type JsonObject, maxDepth } from "./json.js"

const kindOf = (value: object): string => Object.prototype.toString.call(value).slice("[object ".length, -1)

/** A `toJSON` is its author's choice, as with a date. Effect's data types have one only to be inspected. */
export const unwritableObject = (value: object): string | undefined => {
  if (Redacted.isRedacted(value)) return "a Redacted would be sent as its mask. To send the secret, pass its value"
  if (ArrayBuffer.isView(value)) return "JSON has no bytes. Pass them as base64"
  if (!("toJSON" in value) || typeof value.toJSON !== "function")
    return kindOf(value) === "Object" ? undefined : `JSON has no ${kindOf(value)}`
  const written: unknown = value.toJSON()
  if (written === null) return `this ${kindOf(value)} would be sent as null`
  return "pipe" in value && typeof written === "object"
    ? "it is one of Effect's data types. Encode it first"
    : undefined
}

const under = (key: string | number, { path, reason }: Issue): Issue => ({ path: [key, ...path], reason })

/** The first such value, in one that has no cycle. A property that is `undefined` counts as absent. */
export const unwritable = (value: unknown, depth: number = maxDepth): Issue | undefined => {
  if (typeof value === "string" || typeof value === "boolean" || typeof value === "bigint" || value === null)
    return undefined
  if (typeof value !== "object") {
    if (Number.isFinite(value)) return undefined
    return { path: [], reason: `JSON has no ${typeof value === "number" ? value : typeof value}` }
  }
  if (depth === 0) return undefined
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length; at++) {
      const issue = unwritable(value[at], depth - 1)
      if (issue) return under(at, issue)
    }
    return undefined
  }
  // Any object can be read by key, and this is faster than `Reflect.get`.
  const members = value as JsonObject
  const reason = Object.getPrototypeOf(value) === Object.prototype ? undefined : unwritableObject(value)
  if (reason !== undefined) return { path: [], reason }
  if (typeof members.toJSON === "function") return undefined
  for (const key in members) {
    const child = members[key]
    const issue = child === undefined || typeof child === "string" ? undefined : unwritable(child, depth - 1)
    if (issue && Object.hasOwn(members, key)) return under(key, issue)
  }
  return undefined
}
