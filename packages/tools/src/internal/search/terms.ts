/** The terms by which a text is found. */
import { stemmer } from "stemmer"

/** English words that say nothing of what a tool does. */
const stopWords = new Set(
  `a about above after again all also am an and any are as at be because been before being below between both but by can
  could did do does doing during each few for from had has have having he her here him his how i if in into is it its just
  me more most my no nor not of on once only or other our over own please s same she should so some such t than that the
  their them then there these they this those through to too under until very was we were what when where which while who
  whom why will with would you your`.split(/\s+/)
)

/** Scripts that put no space between words, or join particles to them. */
const unspaced = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{scx=Thai}`
const words = new RegExp(String.raw`((?:(?=[\p{L}\p{M}])[${unspaced}])+)|(?:(?![${unspaced}])[\p{L}\p{M}\p{N}])+`, "gu")

/** The places in `getHTTPStatus` where a word ends. */
const humps = /(?<=\p{Ll}|\p{N})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u

/** With no dictionary, each character and each pair of neighbours stands in for a word. */
const gramsOf = (run: string): ReadonlyArray<string> =>
  Array.from(run).flatMap((character, at, all) => (at === 0 ? [character] : [character, `${all[at - 1]}${character}`]))

/** A word with humps is also kept whole, so that `github` finds `GitHub`. */
const stemsOf = (word: string): ReadonlyArray<string> => {
  const parts = word.split(humps)
  return (parts.length > 1 ? [word, ...parts] : parts)
    .map((part) => part.toLowerCase())
    .filter((part) => !stopWords.has(part))
    .map(stemmer)
}

/** No more of one text than this is read. */
const maxLength = 4000

export const termsOf = (text: string): ReadonlyArray<string> =>
  Array.from(text.slice(0, maxLength).normalize("NFKC").matchAll(words)).flatMap(([word, run]) =>
    run === undefined ? stemsOf(word) : gramsOf(run)
  )
