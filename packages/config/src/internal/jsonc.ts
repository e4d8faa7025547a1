/**
 * Reads JSON with comments and trailing commas, and says where each member lies. It allocates nothing for what it
 * skips, so memory follows what is kept and not the size of the file. No library that was tried does that.
 *
 * `jsonc-parser` allocates for every token, and esbuild cannot bundle it. It is the reference in a property test.
 */
import { maxDepth } from "#base/json"

export interface Node {
  readonly start: number
  readonly end: number
  readonly value: unknown
  /** Of an object, in order. A key may come twice, and the later one counts. */
  readonly members?: ReadonlyArray<Member>
}

export interface Member {
  readonly key: string
  readonly start: number
  readonly node: Node
  /** Where the comma after it is. */
  readonly comma: number | undefined
}

export class Mistake extends Error {
  constructor(
    what: string,
    readonly offset: number
  ) {
    super(what)
  }
}

export interface Options {
  /** Whether a member is only checked, and then left out. `path` has the keys that lead to it, and its own. */
  readonly isSkipped?: (path: ReadonlyArray<string>) => boolean
  /** Is told how much is about to be kept, as `sizeOf` counts, and may throw. */
  readonly onKeep?: (size: number) => void
  /** Gives the value of a number from its text. */
  readonly numberOf?: (text: string) => unknown
}

const space = /[ \t\r\n]*/y
const lineComment = /\/\/[^\r\n]*/y
/** Each repetition takes room on the engine's stack, so a long string is read in pieces. */
// oxlint-disable-next-line no-control-regex
const piece = /(?:[^"\\\0-\x1f]+|\\["\\/bfnrt]|\\u[\da-fA-F]{4}){1,1000}/y
const word = /(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null)(?![\w.])/y

/** Gives nothing for a text with no value. Throws a `Mistake`, or a `RangeError` if it nests too deeply. */
export const parse = (text: string, { isSkipped, numberOf = Number, onKeep }: Options = {}): Node | undefined => {
  let at = 0
  const path: Array<string> = []
  const eat = (pattern: RegExp): boolean => {
    pattern.lastIndex = at
    if (!pattern.test(text)) return false
    at = pattern.lastIndex
    return true
  }
  /** The next character that is no space and in no comment. */
  const peek = (): string => {
    const next = text.charAt(at)
    if (next > " " && next !== "/") return next
    while (eat(space) && text[at] === "/") {
      if (eat(lineComment)) continue
      if (text[at + 1] !== "*") break
      const end = text.indexOf("*/", at + 2)
      if (end < 0) throw new Mistake("unexpected end of comment", at)
      at = end + 2
    }
    return text.charAt(at)
  }
  const expected = (what: string) =>
    new Mistake(/^[-"{}[\],:\d]?$/.test(text.charAt(at)) ? `${what} expected` : "invalid symbol", at)
  const literal = (isKept: boolean): unknown => {
    const start = at
    if (text[at] === '"') {
      at++
      while (text[at] !== '"') {
        if (eat(piece)) continue
        const what = text[at] === "\\" ? "invalid escape character" : "invalid character"
        throw new Mistake(/^[\r\n]?$/.test(text.charAt(at)) ? "unexpected end of string" : what, start)
      }
      at++
    } else if (!eat(word)) throw expected("value")
    if (!isKept) return undefined
    onKeep?.(text[start] === '"' ? at - start + 2 : 8)
    const written = text.slice(start, at)
    return /^[-\d]/.test(written) ? numberOf(written) : JSON.parse(written)
  }
  /** Reads what follows an item, and gives the place of its comma. */
  const separator = (close: string): number | undefined => {
    if (peek() === ",") return at++
    if (peek() === close) return undefined
    throw expected(at === text.length ? `"${close}"` : "comma")
  }
  const members = (isKept: boolean, depth: number): ReadonlyArray<Member> => {
    const found: Array<Member> = []
    while (peek() !== "}") {
      const start = at
      if (text[at] !== '"') throw expected("property name")
      const key = String(literal(isKept))
      if (peek() !== ":") throw expected("colon")
      at++
      path.push(key)
      const isMemberKept = isKept && isSkipped?.(path) !== true
      const node = value(isMemberKept, depth)
      path.pop()
      const comma = separator("}")
      if (isMemberKept) found.push({ key, start, node, comma })
    }
    return found
  }
  const value = (isKept: boolean, depth: number): Node => {
    if (depth > maxDepth * 4) throw new RangeError("it nests too deeply")
    const open = peek()
    const start = at
    if (open !== "{" && open !== "[") return { value: literal(isKept), start, end: at }
    if (isKept) onKeep?.(8)
    at++
    if (open === "{") {
      const found = members(isKept, depth + 1)
      const object = isKept && Object.fromEntries(found.map(({ key, node }) => [key, node.value]))
      return { value: object, start, end: ++at, members: found }
    }
    const items: Array<unknown> = []
    while (peek() !== "]") {
      const item = value(isKept, depth + 1)
      if (isKept) items.push(item.value)
      separator("]")
    }
    return { value: items, start, end: ++at }
  }
  const root = peek() === "" ? undefined : value(true, 0)
  if (peek() !== "") throw expected("end of file")
  return root
}
