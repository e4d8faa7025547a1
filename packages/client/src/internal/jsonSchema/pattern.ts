/**
 * Finds regular expressions that can take exponential time, since nothing can stop one once it runs.
 *
 * A loop is exponential when its body, repeated, can match one text in two ways. That is decided on the body's
 * position automaton, by following two paths over the same text to see whether they meet again. Not found: polynomial
 * cost, as in `a*a*a*b`, and ambiguity that is written out at length instead of looped.
 */

type Node =
  | { readonly _tag: "Char"; readonly source: string }
  | { readonly _tag: "Choice"; readonly branches: ReadonlyArray<ReadonlyArray<Node>> }
  | Repeat

interface Repeat {
  readonly _tag: "Repeat"
  readonly body: Node
  readonly min: number
  readonly max: number
}

const maxLength = 4096
const maxWork = 50_000
/** A repeat of up to this many is too short to blow up. */
const few = 4

const token =
  /\((?:\?(?:<?[=!]|<[^>]*>|[a-z-]*:))?|\[(?:\\.|[^\]\\])*\]|\\(?:[pPu]\{[^}]*\}|k<[^>]*>|u.{4}|x..|c.|.)|(?:[*+?]|\{[\d,]+\})\??|./gsu

const boundsOf = (text: string): readonly [min: number, max: number] | undefined => {
  if (text.startsWith("*")) return [0, Infinity]
  if (text.startsWith("+")) return [1, Infinity]
  if (text.startsWith("?")) return [0, 1]
  const [, min, max = min] = /^\{(\d+)(?:,(\d*))?/.exec(text) ?? []
  return min === undefined ? undefined : [Number(min), max === "" ? Infinity : Number(max)]
}

/** The repeats of a valid pattern, those inside lookarounds included. */
const repeatsOf = (pattern: string): ReadonlyArray<Repeat> => {
  const tokens = (pattern.match(token) ?? []).toReversed()
  const repeats: Array<Repeat> = []
  const group = (): Node => {
    let branch: Array<Node> = []
    const branches = [branch]
    for (let text = tokens.pop(); text !== undefined && text !== ")"; text = tokens.pop()) {
      const bounds = boundsOf(text)
      const body = bounds && branch.pop()
      if (bounds && body) {
        const repeat: Repeat = { _tag: "Repeat", body, min: bounds[0], max: bounds[1] }
        repeats.push(repeat)
        branch.push(repeat)
      } else if (text === "|") branches.push((branch = []))
      else if (/^\(\?<?[=!]/.test(text)) group()
      else if (text.startsWith("(")) branch.push(group())
      else if (/^\\[1-9k]/.test(text)) branch.push({ _tag: "Char", source: "[^]" })
      else if (!/^(?:[$^]|\\[bB])$/.test(text)) branch.push({ _tag: "Char", source: text })
    }
    return { _tag: "Choice", branches }
  }
  group()
  return repeats
}

/** Characters on which two classes are compared: ASCII, a few scripts, and each one that the pattern names. */
const alphabetOf = (pattern: string): ReadonlyArray<string> => {
  const escaped = Array.from(pattern.matchAll(/\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w))/g), ([, a, b, c]) =>
    Number.parseInt(a ?? b ?? c ?? "", 16)
  )
  const codes = [...Array(128).keys(), ...escaped.filter((code) => code <= 0x10ffff)]
  return [...new Set(`${String.fromCodePoint(...codes)} \u00a0éÉяЯαΑ٣中あ한😀 ${pattern}`)]
}

interface Position {
  readonly id: number
  /** One bit for each character of the alphabet that it matches. */
  readonly chars: bigint
  /** A position that can be reached in two ways is listed twice. */
  readonly next: Array<Position>
}

interface Fragment {
  readonly first: ReadonlyArray<Position>
  readonly last: ReadonlyArray<Position>
  /** In how many ways it matches no text, counting up to two. */
  readonly empty: number
}

const nothing: Fragment = { first: [], last: [], empty: 1 }

const isAmbiguous = (repeat: Repeat, charsOf: (source: string) => bigint, spend: (work: number) => void): boolean => {
  const positions: Array<Position> = []
  const link = (from: Fragment, to: Fragment): Fragment => {
    spend((from.last.length + 1) * (to.first.length + 1))
    for (const position of from.last) position.next.push(...to.first)
    return from
  }
  const times = (count: number, list: ReadonlyArray<Position>) => (count === 2 ? [...list, ...list] : count ? list : [])
  const join = (a: Fragment, b: Fragment): Fragment => ({
    first: [...link(a, b).first, ...times(a.empty, b.first)],
    last: [...b.last, ...times(b.empty, a.last)],
    empty: Math.min(2, a.empty * b.empty)
  })
  const build = (node: Node): Fragment => {
    spend(1)
    if (node._tag === "Char") {
      const position = { id: positions.length, chars: charsOf(node.source), next: [] }
      positions.push(position)
      return { first: [position], last: [position], empty: 0 }
    }
    if (node._tag === "Choice") {
      const parts = node.branches.map((branch) => branch.map(build).reduce(join, nothing))
      const empty = parts.reduce((sum, part) => Math.min(2, sum + part.empty), 0)
      return { first: parts.flatMap((part) => part.first), last: parts.flatMap((part) => part.last), empty }
    }
    let result = nothing
    if (node.max - node.min > few) {
      const body = build(node.body)
      result = { ...link(body, body), empty: 1 }
    } else for (let n = node.min; n < node.max; n++) result = { ...join(build(node.body), result), empty: 1 }
    for (let n = 0; n < Math.min(node.min, 64); n++) result = join(build(node.body), result)
    return result
  }
  const body = build(repeat.body)
  if (body.empty > 0 && repeat.min > few) return true
  link(body, body)

  // A Map's iterator also visits what is added on the way.
  const pairs = new Map(positions.map((at) => [`${at.id} ${at.id}`, [at, at] as const]))
  for (const [a, b] of pairs.values()) {
    spend(a.next.length * b.next.length)
    for (const [i, x] of a.next.entries()) {
      for (const [j, y] of b.next.entries()) {
        if ((x.chars & y.chars) === 0n || (a === b && i === j)) continue
        if (x === y) return true
        pairs.set(`${x.id} ${y.id}`, [x, y])
      }
    }
  }
  return false
}

/** Whether a valid pattern may take exponential time, or is too intricate to tell. */
export const isRisky = (pattern: string): boolean => {
  if (pattern.length > maxLength) return true
  let work = 0
  const spend = (amount: number) => {
    if ((work += amount) > maxWork) throw new RangeError("too intricate")
  }
  let alphabet: ReadonlyArray<string> | undefined
  const known = new Map<string, bigint>()
  const charsOf = (source: string): bigint => {
    let chars = known.get(source)
    if (chars === undefined) {
      const matcher = new RegExp(source, "u")
      spend((alphabet ??= alphabetOf(pattern)).length)
      // A class that matches none of the alphabet may overlap any other.
      chars = BigInt(`0b${alphabet.map((char) => Number(matcher.test(char))).join("")}`) || -1n
      known.set(source, chars)
    }
    return chars
  }
  try {
    return repeatsOf(pattern).some(
      (repeat) => repeat.max > few && repeat.body._tag !== "Char" && isAmbiguous(repeat, charsOf, spend)
    )
  } catch {
    return true
  }
}
