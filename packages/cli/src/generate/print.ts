/** Shapes as source: the Schema of each, and the TypeScript type that a recursive one needs written out. */
import { type Check, filter, type Helper } from "./checks.js"
import {
  alternativesOf,
  areExclusive,
  type ArrayShape,
  type Definition,
  type Field,
  type ObjectShape,
  type Shape,
  unknown
} from "./shape.js"
import { block, call, list, literal, propertyKey } from "./text.js"

/** The module that is being written. */
export interface Scope {
  /** Has a helper declared, and gives its name. */
  readonly use: (helper: Helper) => string
  /** Has a definition declared. One that is not `isReady` comes later in the module, or is the one being written. */
  readonly refer: (definition: Definition) => { readonly name: string; readonly isReady: boolean }
}

/**
 * What a Struct would do here with a property that it does not list. An annotation holds for all that is inside it,
 * so an open object within a closed one has to say that it is open.
 */
type Excess = "drop" | "refuse" | "keep"

const piped = (scope: Scope, source: string, checks: ReadonlyArray<Check>): string => {
  for (const { helper } of checks) if (helper !== undefined) scope.use(helper)
  // `pipe` is typed for a limited number of arguments.
  const [now, later] = [checks.slice(0, 16), checks.slice(16)]
  if (now.length === 0) return source
  return piped(scope, source + call(".pipe", ...now.map((check) => check.source)), later)
}

const annotated = (scope: Scope, source: string, helper: "open" | "closed" | undefined): string =>
  helper === undefined ? source : `${source}.annotations(${scope.use(helper)})`

const isContainer = ({ _tag }: Shape): boolean => _tag === "Object" || _tag === "Array"

const fieldSchema = (scope: Scope, { comment, isRequired, key, shape }: Field, excess: Excess): string => {
  let source = schemaOf(scope, shape, excess)
  if (!isRequired) source = call("Schema.optional", source)
  // A Struct reads a missing property as `undefined`, which Unknown would take.
  else if (alternativesOf(shape).some(({ _tag }) => _tag === "Unknown"))
    source = piped(scope, source, [filter("present")])
  // A Union indexes its members' literals in plain objects, where these names are taken. It does not look in a suspend.
  else if (
    alternativesOf(shape).some((one) => one._tag === "Literal" && (key in {} || one.values.includes("__proto__")))
  ) {
    source = `Schema.suspend(() => ${source})`
  }
  return `${comment}${propertyKey(key)}: ${source}`
}

const objectSchema = (scope: Scope, { checks, fields, keys, rest }: ObjectShape, outer: Excess): string => {
  const isStruct = fields.length > 0 && (rest === undefined || rest._tag === "Never")
  const seesAllKeys = checks.length > 0 || keys !== undefined
  const mustOpen = outer === "refuse" || (outer === "drop" && seesAllKeys)
  const annotation = !isStruct ? undefined : rest !== undefined ? "closed" : mustOpen ? "open" : undefined
  const excess = annotation === undefined ? outer : annotation === "closed" ? "refuse" : "keep"
  const record = (value: string) => call("Schema.Record", list("{", ["key: Schema.String", `value: ${value}`], "}"))
  const more = keys === undefined ? [] : [filter("propertyNames", schemaOf(scope, keys, "drop"))]
  if (fields.length === 0) return piped(scope, record(schemaOf(scope, rest ?? unknown, excess)), [...checks, ...more])
  const struct = list(
    "{",
    fields.map((field) => fieldSchema(scope, field, excess)),
    "}"
  )
  if (rest !== undefined && rest._tag !== "Never" && rest._tag !== "Unknown") {
    // An index signature would hold for the listed properties too.
    const listed = list(
      "[",
      fields.map(({ key }) => literal(key)),
      "]"
    )
    more.push(filter("otherProperties", `${listed}, ${schemaOf(scope, rest, "drop")}`))
  }
  const source = isStruct ? call("Schema.Struct", struct) : call("Schema.Struct", struct, record("Schema.Unknown"))
  return piped(scope, annotated(scope, source, annotation), [...checks, ...more])
}

const arraySchema = (scope: Scope, { checks, elements, required, rest }: ArrayShape, outer: Excess): string => {
  const comparesItems = checks.some(({ helper }) => helper === "uniqueItems")
  const mustOpen = outer === "drop" && comparesItems && [...elements, rest].flatMap(alternativesOf).some(isContainer)
  const inner = (shape: Shape) => schemaOf(scope, shape, mustOpen ? "keep" : outer)
  const items = elements.map((shape, index) =>
    index < required ? inner(shape) : call("Schema.optionalElement", inner(shape))
  )
  const source =
    rest._tag === "Never"
      ? call("Schema.Tuple", ...items)
      : items.length === 0
        ? call("Schema.Array", inner(rest))
        : call("Schema.Tuple", list("[", items, "]"), inner(rest))
  return piped(scope, annotated(scope, source, mustOpen ? "open" : undefined), checks)
}

const isNull = (shape: Shape | undefined): boolean =>
  shape?._tag === "Literal" && shape.values.length === 1 && shape.values[0] === null

const unionSchema = (scope: Scope, members: ReadonlyArray<Shape>, outer: Excess): string => {
  // The first member that fits is used, and it must not drop the properties that were meant for a later one.
  const mustOpen =
    outer === "drop" && !areExclusive(members.filter((member) => alternativesOf(member).some(isContainer)))
  const [first = "", ...others] = members.map((member) => schemaOf(scope, member, mustOpen ? "keep" : outer))
  if (members.length === 2 && isNull(members[1])) return call("Schema.NullOr", first)
  return annotated(scope, call("Schema.Union", first, ...others), mustOpen ? "open" : undefined)
}

export const schemaOf = (scope: Scope, shape: Shape, excess: Excess = "drop"): string => {
  switch (shape._tag) {
    case "Unknown":
    case "Never":
    case "Boolean":
      return `Schema.${shape._tag}`
    case "String":
    case "Number":
    case "Int":
      return piped(scope, `Schema.${shape._tag}`, shape.checks)
    case "Literal":
      return isNull(shape)
        ? "Schema.Null"
        : piped(scope, list("Schema.Literal(", shape.values.map(literal), ")"), shape.checks)
    case "Union":
      return unionSchema(scope, shape.members, excess)
    case "Array":
      return arraySchema(scope, shape, excess)
    case "Object":
      return objectSchema(scope, shape, excess)
    case "Reference": {
      const { isReady, name } = scope.refer(shape.definition)
      const source = isReady ? name : `Schema.suspend((): Schema.Schema<${name}> => ${name})`
      const own = shape.definition.shape
      const isClosed = own._tag === "Object" && own.rest?._tag === "Never"
      const mustOpen = excess === "refuse" && !isClosed && alternativesOf(shape).some(isContainer)
      return annotated(scope, source, mustOpen ? "open" : undefined)
    }
  }
}

const objectType = (scope: Scope, { fields, rest }: ObjectShape): string => {
  const members = fields.map(({ comment, isRequired, key, shape }) => {
    const type = typeOf(scope, shape)
    return `${comment}readonly ${propertyKey(key)}${isRequired ? `: ${type}` : `?: ${type} | undefined`}`
  })
  if (fields.length === 0) members.push(`readonly [key: string]: ${typeOf(scope, rest ?? unknown)}`)
  else if (rest !== undefined && rest._tag !== "Never") members.push("readonly [key: string]: unknown")
  return block("{", members, "}", "")
}

const namesAlias = (shape: Shape): boolean =>
  shape._tag === "Union"
    ? shape.members.some(namesAlias)
    : shape._tag === "Reference" && shape.definition.shape._tag !== "Object"

/**
 * The labels are for the compiler, which otherwise calls an alias circular when it refers to itself deep inside an
 * element. A rest element that names an alias directly is the opposite: it is accepted only without a label.
 */
const arrayType = (scope: Scope, { elements, required, rest }: ArrayShape): string => {
  const items = elements.map((shape, index) => `item${index}${index < required ? "" : "?"}: ${typeOf(scope, shape)}`)
  if (rest._tag === "Never") return list("readonly [", items, "]")
  const type = typeOf(scope, rest)
  if (items.length === 0) return `ReadonlyArray<${type}>`
  const others = `...${namesAlias(rest) ? "" : "rest: "}${/^\w+$/.test(type) ? type : `(${type})`}[]`
  return list("readonly [", [...items, others], "]")
}

export const typeOf = (scope: Scope, shape: Shape): string => {
  switch (shape._tag) {
    case "Int":
      return "number"
    case "Literal":
      return shape.values.map(literal).join(" | ")
    case "Union":
      return shape.members.map((member) => typeOf(scope, member)).join(" | ")
    case "Array":
      return arrayType(scope, shape)
    case "Object":
      return objectType(scope, shape)
    case "Reference":
      return scope.refer(shape.definition).name
    default:
      return shape._tag.toLowerCase()
  }
}
