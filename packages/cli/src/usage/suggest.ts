/** What a mistyped name was meant to be. */
import { excerpt } from "#base/text"

/** Names past this length are not compared: a server chose them, and the work is quadratic. */
const longest = 128
const listed = 12

const fold = (name: string): string => name.toLowerCase().replace(/[-_. ]/g, "")

/** The edits from one text to the other, where swapping two neighbours is one. */
const distance = (a: string, b: string): number => {
  const rows: Array<Array<number>> = []
  const at = (i: number, j: number) => rows[i]?.[j] ?? Infinity
  for (let i = 0; i <= a.length; i++) {
    const row = (rows[i] = [i])
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : Infinity
      row[j] = Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1), swapped)
    }
  }
  return at(a.length, b.length)
}

/** The name nearest to a word, if it is a few edits away or has the word in it. Case and separators count for nothing. */
export const nearest = (word: string, names: Iterable<string>): string | undefined => {
  const typed = fold(word.slice(0, longest))
  const allowed = Math.max(1, Math.floor(typed.length / 3))
  let best: { readonly name: string; readonly edits: number } | undefined
  for (const name of names) {
    if (name.length > longest) continue
    const edits = distance(typed, fold(name))
    const isNear = edits <= allowed || (typed.length >= 3 && fold(name).includes(typed))
    if (isNear && edits < (best?.edits ?? Infinity)) best = { name, edits }
  }
  return best?.name
}

export const namesOf = (items: ReadonlyArray<{ readonly name: string }>): Array<string> => items.map(({ name }) => name)

/** Says that there is no such thing, and then which one is meant or which there are. */
export const noSuch = (kind: string, word: string, names: ReadonlyArray<string>): string => {
  const meant = nearest(word, names)
  const some = names.slice(0, listed).map((name) => excerpt(name, 64))
  const more = names.length > listed ? `, and ${names.length - listed} more` : ""
  const choices = names.length === 0 ? `There are no ${kind}s.` : `Choose from: ${some.join(", ")}${more}.`
  return `There is no ${kind} "${excerpt(word)}". ${meant === undefined ? choices : `Did you mean "${meant}"?`}`
}
