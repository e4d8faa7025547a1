/** A copy of arguments, so that a caller who reuses its objects cannot change what waits, or what is sent again. */
import { type JsonObject, maxDepth } from "./json.js"
import { unwritableObject } from "./unwritable.js"

/** An instance of a class becomes what JSON makes of it. What JSON would change stays, to be refused when it is sent. */
const copyOf = (value: unknown, path: Array<unknown>): unknown => {
  if (typeof value !== "object" || value === null || path.length >= maxDepth || path.includes(value)) return value
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
  if (!isPlain && unwritableObject(value) !== undefined) return value
  path.push(value)
  const copy =
    "toJSON" in value && typeof value.toJSON === "function"
      ? copyOf(value.toJSON(), path)
      : Array.isArray(value)
        ? value.map((item) => copyOf(item, path))
        : membersOf(value, path)
  path.pop()
  return copy
}

const membersOf = (value: object, path: Array<unknown>): JsonObject => {
  const copy: Record<string, unknown> = { ...value }
  for (const key of Object.keys(copy)) if (typeof copy[key] === "object") copy[key] = copyOf(copy[key], path)
  return copy
}

/** Arguments that throw as they are read also stay. */
export const snapshotOf = (args: JsonObject | undefined): JsonObject => {
  try {
    // A copy of an object is an object.
    return copyOf(args ?? {}, []) as JsonObject
  } catch {
    return args ?? {}
  }
}
