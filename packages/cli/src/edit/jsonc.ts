/**
 * Sets and removes one property in JSON with comments, and leaves every other character as it is. The parser's own
 * `modify` formats the neighbouring lines anew, and drops the comments between a removed property and the one before.
 */
import { applyEdits, createScanner, type Edit, type Node, parseTree } from "jsonc-parser"

export type Path = ReadonlyArray<string>

export const nest = (path: Path, value: unknown): unknown => path.reduceRight((inner, key) => ({ [key]: inner }), value)

const endOf = (node: Node): number => node.offset + node.length

/** Of two with one key, the later counts. */
const propertyOf = (object: Node | undefined, key: string | undefined): Node | undefined =>
  object?.type === "object" ? object.children?.findLast((one) => one.children?.[0]?.value === key) : undefined

const nodeAt = (text: string, path: Path): Node | undefined =>
  path.reduce((node, key) => propertyOf(node, key)?.children?.[1], parseTree(text, [], { allowTrailingComma: true }))

/** Where the comma after a property is, past any comments. */
const commaAfter = (text: string, property: Node): number | undefined => {
  const scanner = createScanner(text, true)
  scanner.setPosition(endOf(property))
  scanner.scan()
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined
}

const lineStart = (text: string, offset: number): number =>
  Math.max(text.lastIndexOf("\n", offset - 1), text.lastIndexOf("\r", offset - 1)) + 1

const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(lineStart(text, offset), offset))?.[0] ?? ""

/** The file's own line end and step of indentation. */
const styleOf = (text: string) => {
  const eol = /\r\n|\n|\r/.exec(text)?.[0] ?? "\n"
  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "
  const print = (value: unknown, indent: string) =>
    JSON.stringify(value, undefined, step).replaceAll("\n", eol + indent)
  return { eol, step, print }
}

const append = (text: string, object: Node, key: string, value: unknown): string => {
  const { eol, print, step } = styleOf(text)
  const last = object.children?.at(-1)
  const outer = indentAt(text, object.offset)
  const indent = last && lineStart(text, last.offset) > object.offset ? indentAt(text, last.offset) : outer + step
  const brace = endOf(object) - 1
  const isBraceAlone = text.slice(lineStart(text, brace), brace).trim() === ""
  const at = isBraceAlone ? text.slice(0, lineStart(text, brace)).replace(/\r?\n$|\r$/, "").length : brace
  const hasComma = last !== undefined && commaAfter(text, last) !== undefined
  const property = `${eol}${indent}${JSON.stringify(key)}: ${print(value, indent)}${hasComma ? "," : ""}`
  const before = last && !hasComma ? `${text.slice(0, endOf(last))},${text.slice(endOf(last), at)}` : text.slice(0, at)
  return before + property + (isBraceAlone ? "" : eol + outer) + text.slice(at)
}

/** `text` is valid. Objects on the way are made, and whatever else is in their place is replaced. */
export const set = (text: string, path: Path, value: unknown): string => {
  const { eol, print } = styleOf(text)
  const [old, parent, key] = [nodeAt(text, path), nodeAt(text, path.slice(0, -1)), path.at(-1)]
  if (old) return text.slice(0, old.offset) + print(value, indentAt(text, old.offset)) + text.slice(endOf(old))
  if (key === undefined) return (text.trim() === "" ? "" : text + eol) + print(value, "") + eol
  return parent?.type === "object" ? append(text, parent, key, value) : set(text, path.slice(0, -1), { [key]: value })
}

const cut = (offset: number, end: number): Edit => ({ offset, length: end - offset, content: "" })

/** Removes every property at this path, with its lines if nothing else is on them. */
export const remove = (text: string, path: Path): string => {
  const parent = nodeAt(text, path.slice(0, -1))
  const property = propertyOf(parent, path.at(-1))
  if (property === undefined) return text
  const previous = parent?.children?.[parent.children.indexOf(property) - 1]
  const comma = commaAfter(text, property) ?? (previous && commaAfter(text, previous))
  const end = comma === endOf(property) ? comma + 1 : endOf(property)
  const start = lineStart(text, property.offset)
  const rest = /^[ \t]*(\r\n|\n|\r)/.exec(text.slice(end))?.[0]
  const isAlone = rest !== undefined && text.slice(start, property.offset).trim() === ""
  const edits = [
    isAlone ? cut(start, end + rest.length) : cut(property.offset, end),
    ...(comma === undefined || comma === endOf(property) ? [] : [cut(comma, comma + 1)])
  ]
  return remove(applyEdits(text, edits), path)
}
