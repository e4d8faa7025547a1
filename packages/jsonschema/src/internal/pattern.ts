/**
 * Tells what a regular expression can cost, since nothing can stop one once it runs.
 *
 * Backtracking repeats work wherever one text can be matched in two ways. That is found on the position automaton, by
 * following two paths over the same text to see where they meet again. Paths that meet within the body of a loop make
 * it exponential. Each other meeting multiplies the work: by the text's length in a loop, and else by a constant.
 *
 * The library `redos-detector` does not fit. It blocks for seconds on some patterns, and calls unsafe those of zod for
 * an email or an IP address, which would leave their schemas unchecked.
 */
import { anyChar, type Node, parse, type Repeat } from "./patternSyntax.js"

const maxLength = 4096
const maxWork = 50_000
/** A repeat of up to this many is too short to blow up. */
const few = 4
/** How many copies of a repeat's body are written out. */
const maxCopies = 64
/** How many steps one match may take at worst. */
const maxSteps = 1e9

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
  /** The outermost loop that it is in, by the id of that loop's first position. */
  loop?: number
}

interface Fragment {
  readonly first: ReadonlyArray<Position>
  readonly last: ReadonlyArray<Position>
  /** In how many ways it matches no text, counting up to two. */
  readonly empty: number
}

const nothing: Fragment = { first: [], last: [], empty: 1 }

/** The means of analysing one pattern. Both throw once it has taken too much work. */
interface Analysis {
  readonly charsOf: (source: string) => bigint
  readonly spend: (work: number) => void
}

const analysisOf = (pattern: string): Analysis => {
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
  return { charsOf, spend }
}

/** Where the cost of the whole pattern is wanted, lookarounds and very long repeats count as well. */
const automaton = ({ charsOf, spend }: Analysis, isWhole: boolean) => {
  const positions: Array<Position> = []
  /** In how many ways the choices can be passed with no text, which `empty` is too coarse for. */
  let emptyWays = 1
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
    if (node._tag === "Start") return nothing
    if (node._tag === "Lookaround") return isWhole ? { ...nothing, first: build(node.body).first } : nothing
    if (node._tag === "Char") {
      const position = { id: positions.length, chars: charsOf(node.source), next: [] }
      positions.push(position)
      return { first: [position], last: [position], empty: 0 }
    }
    if (node._tag === "Choice") {
      const parts = node.branches.map((branch) => branch.map(build).reduce(join, nothing))
      const empty = parts.reduce((sum, part) => Math.min(2, sum + part.empty), 0)
      emptyWays *= parts.filter((part) => part.empty > 0).length || 1
      return { first: parts.flatMap((part) => part.first), last: parts.flatMap((part) => part.last), empty }
    }
    let result = nothing
    if (node.max - node.min > few || (isWhole && node.min > maxCopies)) {
      const loop = positions.length
      const body = build(node.body)
      for (const position of positions.slice(loop)) position.loop = loop
      result = { ...link(body, body), empty: 1 }
    } else for (let n = node.min; n < node.max; n++) result = { ...join(build(node.body), result), empty: 1 }
    for (let n = 0; n < Math.min(node.min, maxCopies); n++) result = join(build(node.body), result)
    return result
  }
  return { positions, link, build, emptyWays: () => emptyWays }
}

/** Each place where two paths over one text meet, with the two edges that they come by. */
function* meetings(positions: ReadonlyArray<Position>, { spend }: Analysis): Generator<[Position, string, string]> {
  // A Map's iterator also visits what is added on the way.
  const pairs = new Map(positions.map((at) => [`${at.id} ${at.id}`, [at, at] as const]))
  for (const [a, b] of pairs.values()) {
    spend(a.next.length * b.next.length)
    for (const [i, x] of a.next.entries()) {
      for (const [j, y] of b.next.entries()) {
        if ((x.chars & y.chars) === 0n || (a === b && i === j)) continue
        if (x === y) yield [x, `${a.id} ${i}`, `${b.id} ${j}`]
        else pairs.set(`${x.id} ${y.id}`, [x, y])
      }
    }
  }
}

const isAmbiguous = (repeat: Repeat, analysis: Analysis): boolean => {
  const { build, link, positions } = automaton(analysis, false)
  const body = build(repeat.body)
  if (body.empty > 0 && repeat.min > few) return true
  link(body, body)
  return meetings(positions, analysis).next().done !== true
}

/** Whether a valid pattern may take exponential time, or is too intricate to tell. */
export const isRisky = (pattern: string): boolean => {
  if (pattern.length > maxLength) return true
  const analysis = analysisOf(pattern)
  try {
    return parse(pattern).repeats.some(
      (repeat) => repeat.max > few && repeat.body._tag !== "Char" && isAmbiguous(repeat, analysis)
    )
  } catch {
    return true
  }
}

/** A pattern that is not anchored is tried at each place in the text. */
const anywhere: Node = { _tag: "Repeat", body: anyChar, min: 0, max: Infinity }

/** The longest text that is safe to try on a pattern that is not risky. Under 1 where none is. */
export const longestText = (pattern: string): number => {
  const analysis = analysisOf(pattern)
  const { build, emptyWays, positions } = automaton(analysis, true)
  const loops = new Set<number>()
  const ways = new Map<Position, Set<string>>()
  try {
    const { hasBackreference, root } = parse(pattern)
    const branches = root.branches.map((branch) => (branch[0]?._tag === "Start" ? branch : [anywhere, ...branch]))
    // All paths set out from one position.
    build({ _tag: "Choice", branches: [[anyChar, { _tag: "Choice", branches }]] })
    for (const [at, one, other] of meetings(positions, analysis)) {
      if (at.loop === undefined) ways.set(at, (ways.get(at) ?? new Set<string>()).add(one).add(other))
      else loops.add(at.loop)
    }
    const factor = [...ways.values()].reduce((product, edges) => product * edges.size, emptyWays())
    return (maxSteps / factor) ** (1 / (1 + loops.size + Number(hasBackreference)))
  } catch {
    return 0
  }
}
