/** From what a person typed to the value that a schema wants. No reason quotes the text, which may be a secret. */
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import { parseAsSent } from "#base/exactJson"
import { describeIssue } from "#base/issue"
import { type JsonObject, parseJson, typeOf } from "#base/json"
import { roundedNumber } from "#base/jsonText"
import { oneLine, plain } from "#base/layout"
import { compile, type Options } from "./compile.js"
import type { Shape } from "./shape.js"

/** A large integer is sent as it was typed. */
export const parse = (text: string): unknown => parseJson(text, undefined, parseAsSent)

const admits = ({ types }: Shape, value: unknown): boolean =>
  typeof value === "bigint"
    ? !types.has("string") && (types.has("integer") || types.has("number"))
    : types.size === 0 || types.has(typeOf(value)) || (types.has("integer") && Number.isInteger(value))

const words: Readonly<Record<string, string>> = {
  number: "a number",
  integer: "a whole number",
  boolean: "true or false",
  object: "a JSON object",
  array: "a JSON array",
  null: "null"
}

const scalar = (text: string, shape: Shape): Result.Result<unknown, string> => {
  const value = parse(text)
  const isExact = value === undefined || roundedNumber(text) === undefined
  if (value !== undefined && typeof value !== "string" && isExact && admits(shape, value)) return Result.succeed(value)
  const expected = Object.entries(words).flatMap(([type, word]) => (shape.types.has(type) ? [word] : []))
  if (admits(shape, text) || expected.length === 0) return Result.succeed(text)
  return Result.fail(isExact ? `expected ${expected.join(" or ")}` : "the number has too many digits to send exactly")
}

/** Text is read as JSON where the shape admits what that gives, and is otherwise a string. Several make a list. */
export const valueOf = (texts: ReadonlyArray<string>, shape: Shape): Result.Result<unknown, string> => {
  const [first = "", ...others] = texts
  const list = () => Result.all(texts.map((text) => scalar(text, shape.items())))
  if (others.length > 0) return admits(shape, []) ? list() : Result.fail("it is given twice, and is not a list")
  const value = scalar(first, shape)
  // Broken JSON is a mistake, not the one item of a list.
  return Result.isFailure(value) && shape.types.has("array") && !first.trimStart().startsWith("[") ? list() : value
}

/** What is wrong with a value. Where the schema cannot be used, the server is left to judge. */
export const problemOf = (schema: JsonObject, value: unknown, options?: Options): Effect.Effect<string | undefined> =>
  Effect.map(compile(schema, options), (validator) => {
    const verdict = Result.getOrUndefined(validator)?.(value)
    return verdict?._tag === "Invalid" ? describeIssue(verdict) : undefined
  })

/** What to type, in a few words. */
export const typeName = (shape: Shape, depth = 2): string => {
  if (shape.choices.length > 0) return oneLine(shape.choices.map((choice) => plain(choice.value)).join(" | "))
  const list = () => (depth === 0 ? "array" : `list of ${typeName(shape.items(), depth - 1)}`)
  return Array.from(shape.types, (type) => (type === "array" ? list() : type)).join(" | ") || "any"
}
