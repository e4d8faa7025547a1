/** Shapes as source: the Schema of each, and the TypeScript type that a recursive one needs written out. */
import type { Check } from "./checks.js"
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
import type { Excess, Syntax } from "./syntax.js"
import { block, call, list, literal, propertyKey } from "./text.js"

/** The module that is being written. */
export interface Scope {
  readonly syntax: Syntax
  /** How many Schemas of this declaration are around the one being written. */
  readonly depth: number
  /** Has a definition declared. One that is not `isReady` comes later in the module, or is the one being written. */
  readonly refer: (definition: Definition) => { readonly name: string; readonly isReady: boolean }
}

const isContainer = ({ _tag }: Shape): boolean => _tag === "Object" || _tag === "Array"

const fieldSchema = (scope: Scope, { comment, isRequired, key, shape }: Field, excess: Excess): string => {
  const alternatives = isRequired ? alternativesOf(shape) : []
  let source = schemaOf(scope, shape, excess)
  if (!isRequired) source = call("Schema.optional", source)
  else if (alternatives.some(({ _tag }) => _tag === "Unknown")) source = scope.syntax.present(source)
  else if (alternatives.some((one) => one._tag === "Literal" && (key in {} || one.values.includes("__proto__")))) {
    source = scope.syntax.inheritedName(source)
  }
  return `${comment}${propertyKey(key)}: ${source}`
}

const objectSchema = (scope: Scope, { checks, fields, keys, rest }: ObjectShape, outer: Excess): string => {
  const { checked, record, struct, structWithRest } = scope.syntax
  const isStruct = fields.length > 0 && (rest === undefined || rest._tag === "Never")
  const mustKeep = outer !== "drop" || checks.length > 0 || keys !== undefined
  const excess = !isStruct ? outer : rest !== undefined ? "refuse" : mustKeep ? "keep" : "drop"
  const all: Array<Check> = [...checks]
  if (keys !== undefined) all.push({ name: "propertyNames", argument: schemaOf(scope, keys) })
  if (fields.length === 0) return checked(record(schemaOf(scope, rest ?? unknown, excess)), all)
  const members = fields.map((field) => fieldSchema(scope, field, excess))
  if (rest !== undefined && rest._tag !== "Never" && rest._tag !== "Unknown") {
    // An index signature would hold for the listed properties too.
    const listed = fields.map(({ key }) => literal(key))
    all.push({ name: "otherProperties", argument: `${list("[", listed, "]")}, ${schemaOf(scope, rest)}` })
  }
  const source = list("{", members, "}")
  return checked(isStruct ? struct(source, excess, outer) : structWithRest(source), all)
}

const arraySchema = (scope: Scope, { checks, elements, required, rest }: ArrayShape, outer: Excess): string => {
  const { checked, keepInside, optionalElement, tuple } = scope.syntax
  const comparesItems = checks.some(({ name }) => name === "uniqueItems")
  const mustKeep = outer === "drop" && comparesItems && [...elements, rest].flatMap(alternativesOf).some(isContainer)
  const inner = (shape: Shape) => schemaOf(scope, shape, mustKeep ? "keep" : outer)
  const items = elements.map((shape, index) => (index < required ? inner(shape) : optionalElement(inner(shape))))
  const others = rest._tag === "Never" ? undefined : inner(rest)
  const source = items.length === 0 && others !== undefined ? call("Schema.Array", others) : tuple(items, others)
  return checked(mustKeep ? keepInside(source) : source, checks)
}

const isNull = (shape: Shape | undefined): boolean =>
  shape?._tag === "Literal" && shape.values.length === 1 && shape.values[0] === null

const unionSchema = (scope: Scope, members: ReadonlyArray<Shape>, outer: Excess): string => {
  const { keepInside, union } = scope.syntax
  // The first member that fits is used, and it must not drop the properties that were meant for a later one.
  const mustKeep =
    outer === "drop" && !areExclusive(members.filter((member) => alternativesOf(member).some(isContainer)))
  const sources = members.map((member) => schemaOf(scope, member, mustKeep ? "keep" : outer))
  if (members.length === 2 && isNull(members[1])) return call("Schema.NullOr", ...sources.slice(0, 1))
  return mustKeep ? keepInside(union(sources)) : union(sources)
}

const bareSchema = (scope: Scope, shape: Shape, excess: Excess): string => {
  const { checked, keepReference, literals, schemaType } = scope.syntax
  switch (shape._tag) {
    case "Unknown":
    case "Never":
    case "Boolean":
      return `Schema.${shape._tag}`
    case "String":
    case "Number":
    case "Int":
      return checked(`Schema.${shape._tag}`, shape.checks)
    case "Literal":
      return isNull(shape) ? "Schema.Null" : checked(literals(shape.values), shape.checks)
    case "Union":
      return unionSchema(scope, shape.members, excess)
    case "Array":
      return arraySchema(scope, shape, excess)
    case "Object":
      return objectSchema(scope, shape, excess)
    case "Reference": {
      const { isReady, name } = scope.refer(shape.definition)
      const source = isReady ? name : `Schema.suspend((): ${schemaType(name)} => ${name})`
      const own = shape.definition.shape
      const isClosed = own._tag === "Object" && own.rest?._tag === "Never"
      const mustKeep = excess !== "drop" && !isClosed && alternativesOf(shape).some(isContainer)
      return mustKeep ? keepReference(source, excess) : source
    }
  }
}

export const schemaOf = (scope: Scope, shape: Shape, excess: Excess = "drop"): string => {
  const depth = scope.depth + 1
  const source = bareSchema({ ...scope, depth }, shape, excess)
  return isContainer(shape) || shape._tag === "Union" ? scope.syntax.nested(source, depth) : source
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
