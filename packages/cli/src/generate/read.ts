/**
 * From a JSON Schema to a shape. The unit is a list of schemas that all apply to one value, so an intersection is
 * just a longer list, and a list that is met again while it is being read is a recursive definition.
 */
import { isObject, isTooDeep, type JsonObject, maxDepth } from "#base/json"
import { jsonExcerpt } from "#base/text"
import { dialectOf, type JsonSchema } from "#jsonschema/keywords"
import { commentOf } from "./comment.js"
import * as Document from "./document.js"
import { areExclusive, type Definition, never, type Shape, union, unknown } from "./shape.js"
import { isIdentifier } from "./text.js"
import { shapeOf, type Step } from "./types.js"

export type Side = "input" | "output"

export interface Reading {
  readonly shape: Shape
  /** Each starts with its place, such as `input.edits[].text`. */
  readonly warnings: ReadonlyArray<string>
}

/** A step is one schema applied, or a few words written. */
const maxSteps = 50_000
const charactersPerStep = 20
/** Properties, items and choices inside one another in one declaration, which the compiler has to follow. */
const maxNesting = 48
const maxDefinitions = 500

interface Place {
  readonly path: string
  /** What a definition made here is named after. */
  readonly hint: string
  /** Levels from the root, and from the start of the declaration. */
  readonly depth: number
  readonly nesting: number
}

const deeper = (place: Place): Place => ({ ...place, depth: place.depth + 1, nesting: place.nesting + 1 })

const labelOf = (step: Step): string => {
  if (typeof step === "object") return { item: "[]", value: ".*", key: " (keys)" }[step.each]
  return typeof step === "string" && step.length < 100 && isIdentifier(step) ? `.${step}` : `[${jsonExcerpt(step)}]`
}

const into = (place: Place, step: Step): Place => ({
  ...deeper(place),
  path: place.path + labelOf(step),
  hint: `${place.hint} ${typeof step === "object" ? step.each : step}`
})

/** The length of what a rule may put in the module, apart from its subschemas. */
const weightOf = (rule: JsonObject): number =>
  JSON.stringify([rule.enum, rule.pattern, rule.required, isObject(rule.properties) && Object.keys(rule.properties)])
    .length

interface Reader {
  readonly side: Side
  readonly document: Document.Document
  /** False once the work allowed is used up. */
  readonly spend: (steps: number) => boolean
  readonly warn: (place: Place, problem: string) => void
  /** By the ids of their schemas: those that have a name, and those being read, which may yet need one. */
  readonly definitions: Map<string, Definition>
  readonly named: Set<Definition>
  /** The branches of each `oneOf`, to be compared once every definition is complete. */
  readonly exclusive: Array<readonly [Place, ReadonlyArray<Shape>]>
}

/** Follows a schema that does nothing but stand for another. */
const unwrap = ({ document, spend }: Reader, schema: JsonSchema): JsonSchema => {
  while (typeof schema !== "boolean" && spend(0.1)) {
    const { all, choices, problems, rule } = document.nodeOf(schema)
    if (all.length > 1 || choices.length + problems.length + Object.keys(rule).length > 0) break
    schema = all[0] ?? true
  }
  return schema
}

interface Conjunction {
  readonly rules: ReadonlyArray<JsonObject>
  readonly choices: ReadonlyArray<Document.Choice>
}

/** Adds schemas to those that apply already, and takes each branch of the first choice in turn. */
const combine = (reader: Reader, base: Conjunction, schemas: ReadonlyArray<JsonSchema>, place: Place): Shape => {
  const warn = (problem: string) => reader.warn(place, problem)
  if (place.depth > maxDepth || place.nesting > maxNesting) {
    warn("it is nested too deeply, so it is Unknown")
    return unknown
  }
  const rules = [...base.rules]
  const pending = [...base.choices]
  const applied = new Set(schemas)
  for (const schema of applied) {
    if (schema === false) return never
    if (schema === true) continue
    const node = reader.document.nodeOf(schema)
    if (!reader.spend(1 + node.all.length)) return unknown
    node.problems.forEach(warn)
    if (Object.keys(node.rule).length > 0) rules.push(node.rule)
    pending.push(...node.choices)
    for (const part of node.all) applied.add(part)
  }
  if (!rules.every((rule) => reader.spend(weightOf(rule) / charactersPerStep))) return unknown
  const [choice, ...choices] = pending
  if (choice === undefined) {
    const checksFormats = reader.side === "input"
    return shapeOf(rules, { checksFormats, warn, read: (parts, step) => read(reader, parts, into(place, step)) })
  }
  if (!reader.spend(choice.branches.length)) return unknown
  const inner = deeper(place)
  const members = choice.branches.map((branch) =>
    rules.length + choices.length === 0
      ? read(reader, [branch], inner)
      : combine(reader, { rules, choices }, [branch], inner)
  )
  if (choice.isExclusive) reader.exclusive.push([place, members])
  return union(members)
}

const read = (reader: Reader, schemas: ReadonlyArray<JsonSchema>, place: Place): Shape => {
  const { definitions, document, named } = reader
  if (!reader.spend(1 + commentOf(schemas).length / charactersPerStep)) return unknown
  const unwrapped = new Set(schemas.map((schema) => unwrap(reader, schema)))
  if (unwrapped.has(false)) return never
  const objects: ReadonlyArray<JsonObject> = [...unwrapped].filter(isObject)
  const [first, second] = objects
  if (first === undefined) return unknown
  const key = objects
    .map((schema) => document.nodeOf(schema).id)
    .toSorted((a, b) => a - b)
    .join()
  let definition = definitions.get(key)
  if (definition === undefined) {
    const name = second === undefined ? document.nameOf(first) : undefined
    definition = { hint: name ?? place.hint, comment: commentOf(objects), shape: unknown }
    definitions.set(key, definition)
    const start = name === undefined ? place : { ...place, hint: name, nesting: 0 }
    definition.shape = combine(reader, { rules: [], choices: [] }, objects, start)
    const isTrivial = definition.shape._tag === "Unknown" || definition.shape._tag === "Never"
    if (isTrivial || (name === undefined && !named.has(definition))) {
      definitions.delete(key)
      return definition.shape
    }
  }
  if (named.add(definition).size > maxDefinitions) reader.spend(Infinity)
  return { _tag: "Reference", definition }
}

/** Never throws, and takes bounded time and space whatever the schema. */
export const readSchema = (root: JsonObject, side: Side, hint: string): Reading => {
  const giveUp = (why: string): Reading => ({ shape: unknown, warnings: [`${side}: ${why}, so it is Unknown`] })
  if (isTooDeep(root)) return giveUp(`the schema nests over ${maxDepth} levels deep`)
  const dialect = dialectOf(root)
  if (dialect === undefined) return giveUp(`the dialect ${jsonExcerpt(root.$schema)} is not supported`)
  let steps = 0
  const spend = (more: number) => (steps += more) <= maxSteps
  const warnings = new Set<string>()
  const reader: Reader = {
    side,
    document: Document.make(root, dialect, spend),
    spend,
    warn: ({ path }, problem) => warnings.add(`${path}: ${problem}`),
    definitions: new Map(),
    named: new Set(),
    exclusive: []
  }
  // Arguments are an object, whether or not the schema says so.
  const implied = side === "input" && root.type === undefined && root.$ref === undefined ? [{ type: "object" }] : []
  const shape = read(reader, [root, ...implied], { path: side, hint: `${hint} ${side}`, depth: 0, nesting: 0 })
  if (steps > maxSteps) return giveUp("the schema is too large to write out")
  for (const [place, members] of reader.exclusive) {
    if (!areExclusive(members)) reader.warn(place, `a value that fits several branches of "oneOf" is not refused`)
  }
  return { shape, warnings: [...warnings] }
}
