/**
 * Turns a server's schema into a copy that the validator can be trusted with: only the dialect's own keywords, each
 * of the right shape, with every reference resolved inside the document.
 */
import { childOf, isObject, type JsonObject } from "#base/json"
import { excerpt, printable } from "#base/text"
import { type Dialect, isSchema, keywords, subschemasOf } from "./keywords.js"
import { isRisky } from "./pattern.js"

/** Stops a walk from any depth. Its message says why the schema cannot be used. */
export class Unusable extends Error {}

export const quote = (value: unknown): string => printable(excerpt(JSON.stringify(value) ?? "nothing", 120))

export type Node = Record<string, unknown>

export interface Linked {
  readonly root: Node | boolean
  /** What each `$ref` of the copy stands for. */
  readonly targets: Record<string, Node | boolean>
  readonly nodes: ReadonlyArray<Node>
}

/** The keys that a JSON Pointer in a URI fragment spells. */
export const keysOf = (pointer: string): ReadonlyArray<string> =>
  decodeURIComponent(pointer)
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"))

const documentUri = "schema://document/"

const locate = (reference: string, base: string): readonly [uri: string, fragment: string] => {
  const [path = "", ...fragment] = reference.split("#")
  return [path === "" ? base : new URL(path, base).href, fragment.join("#")]
}

/** Follows references within one document. Nothing is ever fetched. */
const resolver = (document: JsonObject, dialect: Dialect) => {
  const named = new Map<string, JsonObject>([[documentUri, document]])
  const bases = new Map<JsonObject, string>()
  const index = (schema: JsonObject, outer: string): void => {
    if (bases.has(schema)) return
    const id = dialect <= 7 && schema !== document && "$ref" in schema ? "" : schema[dialect === 4 ? "id" : "$id"]
    const [base, fragment] = typeof id === "string" ? locate(id, outer) : [outer, ""]
    bases.set(schema, base)
    if (!named.has(base)) named.set(base, schema)
    for (const anchor of [fragment, schema.$anchor, schema.$dynamicAnchor]) {
      if (typeof anchor === "string" && anchor !== "") named.set(`${base}#${anchor}`, schema)
    }
    for (const child of subschemasOf(schema)) index(child, base)
  }
  index(document, documentUri)
  const isOneResource = new Set(bases.values()).size === 1
  const resolve = (reference: unknown, from: JsonObject): JsonObject | boolean => {
    if (typeof reference !== "string") throw new Unusable("a reference is not a string")
    const [uri, fragment] = locate(reference, bases.get(from) ?? documentUri)
    const isPointer = fragment === "" || fragment.startsWith("/")
    const target = isPointer ? keysOf(fragment).reduce(childOf, named.get(uri)) : named.get(`${uri}#${fragment}`)
    if (!isSchema(target)) throw new Unusable(`the reference ${quote(reference)} leads to nothing in the schema`)
    if (isObject(target)) index(target, uri)
    return target
  }
  return { resolve, isOneResource }
}

/** Other languages let any punctuation be escaped; JavaScript's Unicode mode does not. */
const checkedPattern = (pattern: string): string => {
  const source = pattern.replace(/\\(.)/gsu, (escape, char: string) =>
    /[ !"#%&',:;<=>@_`~-]/.test(char) ? `\\x${char.charCodeAt(0).toString(16)}` : escape
  )
  try {
    RegExp(source, "u")
  } catch {
    throw new Unusable(`the pattern ${quote(pattern)} is not a regular expression`)
  }
  if (isRisky(source)) throw new Unusable(`the pattern ${quote(pattern)} could take too long to match`)
  return source
}

/** A cycle among schemas that apply to the same value would never end. */
const refuseLoops = (inPlace: ReadonlyMap<Node, ReadonlyArray<Node>>): void => {
  const isDone = new Map<Node, boolean>()
  const visit = (node: Node): void => {
    if (isDone.get(node) === false) throw new Unusable("its references loop without going deeper into the value")
    if (isDone.has(node)) return
    isDone.set(node, false)
    inPlace.get(node)?.forEach(visit)
    isDone.set(node, true)
  }
  for (const node of inPlace.keys()) visit(node)
}

/** How many different patterns one schema may have, since each is analysed. */
const maxPatterns = 256

/** Throws `Unusable`. The document must be of bounded size and depth. */
export const link = (document: JsonObject, dialect: Dialect, asserts: (format: string) => boolean): Linked => {
  const { isOneResource, resolve } = resolver(document, dialect)
  const copies = new Map<JsonObject, Node>()
  const inPlace = new Map<Node, Array<Node>>()
  const targets: Array<Node | boolean> = []
  const patterns = new Map<string, string>()

  const patternOf = (pattern: string): string => {
    const source = patterns.get(pattern) ?? checkedPattern(pattern)
    if (patterns.set(pattern, source).size > maxPatterns) throw new Unusable(`it has over ${maxPatterns} patterns`)
    return source
  }

  const copyOf = (schema: JsonObject | boolean, siblings?: Array<Node>): Node | boolean => {
    if (typeof schema === "boolean") return schema
    const node = copies.get(schema) ?? {}
    copies.set(schema, node)
    siblings?.push(node)
    return node
  }

  const fill = (schema: JsonObject, node: Node): void => {
    const applied: Array<Node> = []
    inPlace.set(node, applied)
    const dynamic = dialect === 2020 ? schema.$dynamicRef : dialect === 2019 ? schema.$recursiveRef : undefined
    // Within one resource a dynamic reference is an ordinary one.
    if (dynamic !== undefined && (!isOneResource || "$ref" in schema)) {
      throw new Unusable("dynamic references are not supported beside $ref or among several resources")
    }
    const reference = schema.$ref ?? dynamic
    if (reference !== undefined) {
      node.$ref = String(targets.push(copyOf(resolve(reference, schema), applied)) - 1)
      if (dialect <= 7) return
    }
    for (const [name, value] of Object.entries(schema)) {
      const keyword = keywords.get(name)
      if (keyword === undefined || keyword.since > dialect) continue
      if (value === undefined || (value === null && name !== "const")) continue
      if (!keyword.fits(value, dialect)) throw new Unusable(`"${name}" cannot be ${quote(value)}`)
      const copy = (child: unknown) => (isSchema(child) ? copyOf(child, keyword.inPlace ? applied : undefined) : child)
      const key = (text: string) => (name === "patternProperties" ? patternOf(text) : text)
      if (keyword.holds === "schemas") node[name] = Array.isArray(value) ? value.map(copy) : copy(value)
      else if (keyword.holds === "map" && isObject(value)) {
        node[name] = Object.fromEntries(Object.entries(value).map(([text, child]) => [key(text), copy(child)]))
      } else if (name === "pattern" && typeof value === "string") node[name] = patternOf(value)
      else if (name !== "format" || (typeof value === "string" && asserts(value))) node[name] = value
    }
  }

  const root = copyOf(document)
  // A Map's iterator also visits what is added on the way, so a long chain of references needs no stack.
  for (const [schema, node] of copies) fill(schema, node)
  refuseLoops(inPlace)
  return { root, targets: Object.fromEntries(targets.entries()), nodes: [...copies.values()] }
}
