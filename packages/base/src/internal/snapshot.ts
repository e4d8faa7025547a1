/** A copy of arguments, so that a caller who reuses its objects cannot change what waits, or what is sent again. */
import { identity } from "#effect/Function"
import { asObject, type JsonObject, maxDepth } from "./json.js"
import { unwritableObject } from "./unwritable.js"

type Finish = (copy: unknown) => unknown

/** No server is sent what JSON would change, but a host's own tool may be. Effect's data types cannot change. */
const copyOfUnwritable = (value: object): object =>
  value instanceof Uint8Array
    ? Uint8Array.prototype.slice.call(value)
    : value instanceof Set || value instanceof Map
      ? structuredClone(value)
      : value

/** An instance of a class becomes what JSON makes of it. */
const copyOf = (value: unknown, path: Array<unknown>, finish: Finish): unknown => {
  if (typeof value !== "object" || value === null || path.length >= maxDepth || path.includes(value)) return value
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
  if (!isPlain && unwritableObject(value) !== undefined) return copyOfUnwritable(value)
  path.push(value)
  const copy =
    "toJSON" in value && typeof value.toJSON === "function"
      ? copyOf(value.toJSON(), path, finish)
      : finish(
          Array.isArray(value)
            ? value.map((item) => copyOf(item, path, finish))
            : membersOf(asObject(value), path, finish)
        )
  path.pop()
  return copy
}

const membersOf = (value: JsonObject, path: Array<unknown>, finish: Finish): JsonObject => {
  // V8 is slow to freeze and read what a spread has made, but only a spread keeps a key `__proto__`.
  const copy: Record<string, unknown> = Object.hasOwn(value, "__proto__") ? { ...value } : Object.assign({}, value)
  for (const key of Object.keys(copy)) if (typeof copy[key] === "object") copy[key] = copyOf(copy[key], path, finish)
  return copy
}

/** `finish` is given each object and array of the copy. Arguments that throw as they are read stay, to be refused later. */
export const snapshotOf = (args: JsonObject | undefined, finish: Finish = identity): JsonObject => {
  try {
    // A copy of an object is an object.
    return copyOf(args ?? {}, [], finish) as JsonObject
  } catch {
    return args ?? {}
  }
}
