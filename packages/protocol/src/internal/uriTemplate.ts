/**
 * Expands URI templates: RFC 6570, level 4. The libraries for this either refuse the hyphens that servers put in
 * names, or expand a malformed template in silence.
 *
 * The library `url-template` does not fit. It departs from RFC 6570 for an empty list, throws on half a character, and
 * leaves a space or a line break after `%2` unencoded.
 */
import * as Result from "#effect/Result"
import { quote } from "#base/text"

type Scalar = string | number | boolean

/** Null, undefined and an empty list or map leave a variable out. */
export type Value =
  | Scalar
  | ReadonlyArray<Scalar>
  | { readonly [key: string]: Scalar | null | undefined }
  | null
  | undefined

export interface Variables {
  readonly [name: string]: Value
}

interface Operator {
  readonly first: string
  readonly separator: string
  /** Values go with their names, and this follows a name whose value is empty. */
  readonly ifEmpty?: string
  readonly keepsReserved?: boolean
}

const simple: Operator = { first: "", separator: "," }

const operators: Readonly<Record<string, Operator>> = {
  "+": { first: "", separator: ",", keepsReserved: true },
  "#": { first: "#", separator: ",", keepsReserved: true },
  ".": { first: ".", separator: "." },
  "/": { first: "/", separator: "/" },
  ";": { first: ";", separator: ";", ifEmpty: "" },
  "?": { first: "?", separator: "&", ifEmpty: "=" },
  "&": { first: "&", separator: "&", ifEmpty: "=" }
}

const maxTemplateLength = 8192

const utf8 = new TextEncoder()

const percentEncode = (text: string): string =>
  Array.from(utf8.encode(text), (byte) => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`).join("")

const encodeAll = (text: string): string => text.replace(/[^\w.~-]+/g, percentEncode)

const encodeUnsafe = (text: string): string =>
  text.replace(/[^\w.~:/?#[\]@!$&'()*+,;=%-]+|%(?![\dA-Fa-f]{2})/g, percentEncode)

// The RFC has no hyphen in a name, but servers do.
const variable = /^((?!\.)(?:\.?(?:[\w-]|%[\dA-Fa-f]{2}))+)(?::([1-9]\d{0,3})|(\*))?$/

const isList = (value: Value): value is ReadonlyArray<Scalar> => Array.isArray(value)

/** What one variable adds to its expression: nothing, one part or, when exploded, several. */
const partsOf = (
  spec: string,
  operator: Operator,
  variables: Variables
): Result.Result<ReadonlyArray<string>, string> => {
  const [, name, prefix, explode] = variable.exec(spec) ?? []
  if (name === undefined) return Result.fail(`${quote(spec)} is not a variable name with an optional :length or *`)
  const value = Object.hasOwn(variables, name) ? variables[name] : undefined
  if (value === undefined || value === null) return Result.succeed([])

  const encode = (item: unknown) => (operator.keepsReserved ? encodeUnsafe : encodeAll)(String(item))
  const pair = (key: string, text: string) => (text === "" ? key + (operator.ifEmpty ?? "=") : `${key}=${text}`)
  const named = (text: string) => (operator.ifEmpty === undefined ? text : pair(name, text))
  const joined = (items: ReadonlyArray<unknown>) => (items.length === 0 ? [] : [named(items.map(encode).join(","))])

  if (typeof value !== "object") {
    const text = prefix === undefined ? value : Array.from(String(value)).slice(0, Number(prefix)).join("")
    return Result.succeed([named(encode(text))])
  }
  if (prefix !== undefined)
    return Result.fail(`${quote(spec)} takes the start of a string, and was given a list or map`)
  if (isList(value)) return Result.succeed(explode ? value.map((item) => named(encode(item))) : joined(value))
  const entries = Object.entries(value).filter(([, item]) => item !== undefined && item !== null)
  return Result.succeed(
    explode ? entries.map(([key, item]) => pair(encode(key), encode(item))) : joined(entries.flat())
  )
}

const expression = (body: string, variables: Variables): Result.Result<string, string> => {
  const operator = operators[body.charAt(0)] ?? simple
  const specs = body.slice(operator === simple ? 0 : 1).split(",")
  return Result.map(Result.all(specs.map((spec) => partsOf(spec, operator, variables))), (lists) => {
    const parts = lists.flat()
    return parts.length === 0 ? "" : operator.first + parts.join(operator.separator)
  })
}

const literal = (text: string): Result.Result<string, string> =>
  text.includes("{")
    ? Result.fail(`a "{" is never closed`)
    : text.includes("}")
      ? Result.fail(`a "}" closes nothing`)
      : Result.succeed(encodeUnsafe(text))

/** The URI, or what is wrong with the template. A variable that is not given expands to nothing. */
export const expand = (template: string, variables: Variables): Result.Result<string, string> => {
  if (template.length > maxTemplateLength) return Result.fail(`it is over ${maxTemplateLength} characters long`)
  const pieces = template
    .split(/\{([^{}]*)\}/)
    .map((piece, index) => (index % 2 === 0 ? literal(piece) : expression(piece, variables)))
  return Result.map(Result.all(pieces), (texts) => texts.join(""))
}
