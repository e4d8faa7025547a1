/**
 * JSON in which no integer changes. One that JavaScript cannot hold is read as a string of its digits, and a `bigint` is
 * written as a bare number. Text and values that have neither take the engine's own path.
 */
import { isDigit, mapNumbers } from "./jsonText.js"

/** A hook of `JSON.parse` or `JSON.stringify`. */
type Hook = (this: object, key: string, value: unknown) => unknown

/** The digits of an integer beyond 2^53. Longer ones than this would be `Infinity` in a schema check. */
export const isLargeInteger = (value: unknown): value is string =>
  typeof value === "string" &&
  value.length >= 16 &&
  value.length <= 308 &&
  /^-?[1-9]\d*$/.test(value) &&
  !Number.isSafeInteger(Number(value))

/** A number that may stand for another integer than its own. */
export const isLargeNumber = (value: unknown): value is number =>
  typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER

const onlyInString = /[^\d\s",:[\]{}+.Eaeflnrstu-]/

/** Any 16 digits in a row include one in every 16 places, so only those are looked at. Long strings are passed over. */
const hasLongDigits = (text: string): boolean => {
  for (let at = 0, looks = 1; at < text.length; at += 16, looks++) {
    if (looks % 256 === 0 && onlyInString.test(text.charAt(at))) at = text.indexOf('"', at)
    if (at === -1) return false
    if (!isDigit(text, at)) continue
    let [start, end] = [at, at + 1]
    while (end - start < 16 && isDigit(text, start - 1)) start--
    while (end - start < 16 && isDigit(text, end)) end++
    if (end - start === 16) return true
  }
  return false
}

/** Digits pass through the engine as a string that begins with this, which the other side cannot guess. */
const newTag = (): string => `${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}:`

/** For each object or array that was parsed, the keys at which a string stands for a number. */
const numbers = new WeakMap<object, Set<string>>()

/** As a replacer or a reviver, gives each integer that was read as a string the type that it was sent with. */
export const asSent: Hook = function (key, value) {
  return numbers.get(this)?.has(key) && isLargeInteger(value) ? BigInt(value) : value
}

/** A schema often gives the bounds of a 64-bit integer, and whatever reads it wants numbers there. */
const schemaKeys = new Set(["inputSchema", "outputSchema", "requestedSchema"])

/** For each schema that was parsed, the integers that it really has, by what they are printed as once they are rounded. */
const roundedIn = new WeakMap<object, Map<string, ReadonlyArray<string>>>()

/** Rounds in place what was read as digits. No part is visited twice, however schemas nest. */
const round = (value: unknown, visited: WeakSet<object>, exact: Map<string, ReadonlyArray<string>>): void => {
  if (typeof value !== "object" || value === null || visited.has(value)) return
  visited.add(value)
  for (const key of numbers.get(value) ?? []) {
    const digits = String(Reflect.get(value, key))
    const [number, printed] = [Number(digits), String(Number(digits))]
    exact.set(printed, [...new Set([...(exact.get(printed) ?? []), digits])].slice(0, maxAlike))
    Reflect.set(value, key, number)
  }
  for (const child of Object.values(value)) round(child, visited, exact)
}

const maxAlike = 64

/** The integers in a schema of which a value is only the rounded form. */
export const meantBy = (schema: object, value: unknown): ReadonlyArray<string> => {
  const printed = typeof value === "string" || typeof value === "number" || typeof value === "bigint" ? `${value}` : ""
  const exact = roundedIn.get(schema)?.get(printed) ?? []
  return exact.includes(printed) ? [] : exact
}

/** A number that would be written with other digits than it came with. */
export const isChanged = (digits: string): boolean => isLargeInteger(digits) && String(Number(digits)) !== digits

/** It throws where `JSON.parse` does. */
export const parseExact = (
  text: string,
  reviver?: Hook,
  isText: (digits: string) => boolean = isLargeInteger
): unknown => {
  if (!hasLongDigits(text)) return JSON.parse(text, reviver)
  const tag = newTag()
  const tagged = mapNumbers(text, (number) => {
    const digits = number.replace(/\.0+$/, "")
    return isText(digits) ? `"${tag}${digits}"` : number
  })
  if (tagged.length === text.length) return JSON.parse(text, reviver)
  const rounded = new WeakSet<object>()
  return JSON.parse(tagged, function (this: object, key, read: unknown) {
    // A number in the place of a key is no JSON.
    if (key.startsWith(tag)) return JSON.parse(text)
    const isNumber = typeof read === "string" && read.startsWith(tag)
    if (isNumber) numbers.set(this, (numbers.get(this) ?? new Set<string>()).add(key))
    if (schemaKeys.has(key) && typeof read === "object" && read !== null) {
      const exact = new Map<string, ReadonlyArray<string>>()
      roundedIn.set(read, exact)
      round(read, rounded, exact)
    }
    const value = isNumber ? read.slice(tag.length) : read
    return reviver ? reviver.call(this, key, value) : value
  })
}

/** For JSON that is only passed on: a large integer becomes a `bigint`, and so is written as it was. */
export const parseAsSent = (text: string): unknown => parseExact(text, hasLongDigits(text) ? asSent : undefined)

/** It throws on a cycle, as `JSON.stringify` does. */
export const stringifyExact = (value: unknown, replacer?: Hook, indent?: number): string => {
  try {
    return JSON.stringify(value, replacer, indent)
  } catch {
    const tag = newTag()
    const tagging: Hook = function (key, given) {
      const part = replacer ? replacer.call(this, key, given) : given
      return typeof part === "bigint" ? `${tag}${part}` : part
    }
    return JSON.stringify(value, tagging, indent).replace(new RegExp(`"${tag}(-?\\d+)"`, "g"), "$1")
  }
}

/** As a replacer, writes a `bigint` as what `parseExact` would read of it, for JSON that any parser is to read. */
export const asRead = (_: string, value: unknown): unknown =>
  typeof value !== "bigint" ? value : Number.isSafeInteger(Number(value)) ? Number(value) : String(value)
