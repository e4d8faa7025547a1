/** What a JSON Schema comes to once its references and intersections are worked out: one case for each Schema. */
import type { Check } from "./checks.js"
import type { Primitive } from "./text.js"

export type Shape =
  | { readonly _tag: "Unknown" | "Never" | "Boolean" }
  | { readonly _tag: "String" | "Number" | "Int"; readonly checks: ReadonlyArray<Check> }
  | { readonly _tag: "Literal"; readonly values: ReadonlyArray<Primitive>; readonly checks: ReadonlyArray<Check> }
  | { readonly _tag: "Union"; readonly members: ReadonlyArray<Shape> }
  | { readonly _tag: "Reference"; readonly definition: Definition }
  | ArrayShape
  | ObjectShape

export interface ArrayShape {
  readonly _tag: "Array"
  readonly elements: ReadonlyArray<Shape>
  /** How many of the elements must be there. */
  readonly required: number
  readonly rest: Shape
  readonly checks: ReadonlyArray<Check>
}

export interface ObjectShape {
  readonly _tag: "Object"
  readonly fields: ReadonlyArray<Field>
  /** What other properties hold. Absent where the schema does not speak of them. */
  readonly rest: Shape | undefined
  readonly keys: Shape | undefined
  readonly checks: ReadonlyArray<Check>
}

export interface Field {
  readonly key: string
  readonly shape: Shape
  readonly isRequired: boolean
  readonly comment: string
}

/** A shape that is declared once and used by name. Only through these can shapes form a cycle. */
export interface Definition {
  /** What to make its name from. */
  readonly hint: string
  readonly comment: string
  shape: Shape
}

export const unknown: Shape = { _tag: "Unknown" }
export const never: Shape = { _tag: "Never" }

export const literals = (values: ReadonlyArray<Primitive>, checks: ReadonlyArray<Check> = []): Shape =>
  values.length === 0 ? never : { _tag: "Literal", values: [...new Set(values)], checks }

/** The simplest shape for any of these: flat, with the plain literals in one member. */
export const union = (shapes: ReadonlyArray<Shape>): Shape => {
  const flat = shapes.flatMap((shape) => (shape._tag === "Union" ? shape.members : [shape]))
  if (flat.some((shape) => shape._tag === "Unknown")) return unknown
  const valuesOf = (shape: Shape) => (shape._tag === "Literal" && shape.checks.length === 0 ? shape.values : [])
  const members = [...flat.filter((shape) => valuesOf(shape).length === 0), literals(flat.flatMap(valuesOf))].filter(
    (shape) => shape._tag !== "Never"
  )
  return members.length > 1 ? { _tag: "Union", members } : (members[0] ?? never)
}

/** The shapes that a value of this one may have, looking through unions and references. */
export const alternativesOf = (shape: Shape): ReadonlyArray<Shape> => {
  const found = new Set([shape])
  for (const next of found) {
    if (next._tag === "Reference") found.add(next.definition.shape)
    if (next._tag === "Union") for (const member of next.members) found.add(member)
  }
  return [...found].filter(({ _tag }) => _tag !== "Reference" && _tag !== "Union" && _tag !== "Never")
}

const typeOf = (shape: Shape): string => (shape._tag === "Int" ? "number" : shape._tag.toLowerCase())

/** How many comparisons one question may take, and how many levels of properties it looks through. */
const maxComparisons = 100_000
const maxLevels = 2

/** Whether no value fits two of the shapes. Where that cannot be shown, the answer is no. */
export const areExclusive = (shapes: ReadonlyArray<Shape>): boolean => {
  let comparisons = 0
  const excludes = (a: ObjectShape, b: ObjectShape, level: number): boolean =>
    a.fields.some(({ isRequired, key, shape }) => {
      if (!isRequired || (comparisons += b.fields.length) > maxComparisons) return false
      return differ(shape, b.fields.find((field) => field.key === key)?.shape ?? b.rest ?? unknown, level + 1)
    })
  const areApart = (a: Shape, b: Shape, level: number): boolean => {
    if (++comparisons > maxComparisons || a._tag === "Unknown" || b._tag === "Unknown") return false
    if (a._tag === "Literal") {
      const others = new Set(b._tag === "Literal" ? b.values : [])
      comparisons += a.values.length + others.size
      return !a.values.some((value) => others.has(value) || (value !== null && typeof value === typeOf(b)))
    }
    if (b._tag === "Literal") return areApart(b, a, level)
    if (a._tag !== "Object" || b._tag !== "Object") return typeOf(a) !== typeOf(b)
    return level < maxLevels && (excludes(a, b, level) || excludes(b, a, level))
  }
  const differ = (a: Shape, b: Shape, level: number): boolean => {
    const others = alternativesOf(b)
    return alternativesOf(a).every((one) => others.every((other) => areApart(one, other, level)))
  }
  return shapes.every((a, index) => shapes.slice(0, index).every((b) => differ(a, b, 0)))
}

export interface Survey {
  /** Equal for definitions that would be written the same, as when each tool repeats the server's `$defs`. */
  readonly identity: string
  readonly isRecursive: boolean
}

export const survey = (root: Definition): Survey => {
  const indexes = new Map([[root, 0]])
  let isRecursive = false
  const numbered = (key: string, value: Definition): unknown => {
    if (key !== "definition") return value
    if (value === root) isRecursive = true
    if (!indexes.has(value)) indexes.set(value, indexes.size)
    return indexes.get(value)
  }
  let identity = ""
  for (const definition of indexes.keys()) identity += JSON.stringify(definition, numbered)
  return { identity, isRecursive }
}
