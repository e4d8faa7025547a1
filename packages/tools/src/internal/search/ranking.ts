/** Ranks tools for a query by BM25, with a weight for each part of a definition. */
import { childOf, isObject } from "#base/json"
import { termsOf } from "./terms.js"

/** What is read of a tool. Its `title`, and the names and descriptions of its arguments, count too if it has them. */
export interface Searchable {
  readonly name: string
  readonly description?: string | undefined
  readonly server?: string | undefined
}

/** Tools that are ready to be searched. */
export interface Index<T> {
  /** The tools that match, best first. An exact name comes before all others. `limit` is 5 by default. */
  readonly search: (query: string, options?: { readonly limit?: number | undefined }) => ReadonlyArray<T>
}

export const defaultLimit = 5

/** BM25's usual constants: how soon a repeated term stops counting, and how much a long text is held back. */
const [saturation, lengthEffect] = [1.2, 0.75]

const maxArguments = 64

/** The server's own name for a tool that a hub has renamed. */
const ownNameOf = (tool: Searchable): string => {
  const original = childOf(tool, "originalName")
  return typeof original === "string" ? original : tool.name
}

const partsOf = (tool: Searchable): ReadonlyArray<readonly [text: unknown, weight: number]> => {
  const properties = childOf(childOf(tool, "inputSchema"), "properties")
  const args = isObject(properties) ? Object.entries(properties).slice(0, maxArguments) : []
  return [
    [ownNameOf(tool), 2],
    [childOf(tool, "title"), 1],
    [tool.server, 1],
    [tool.description, 1],
    ...args.flatMap(([name, schema]) => [[name, 0.3] as const, [childOf(schema, "description"), 0.3] as const])
  ]
}

const frequenciesOf = (tool: Searchable): ReadonlyMap<string, number> => {
  const frequencies = new Map<string, number>()
  for (const [text, weight] of partsOf(tool)) {
    for (const term of typeof text === "string" ? termsOf(text) : []) {
      frequencies.set(term, (frequencies.get(term) ?? 0) + weight)
    }
  }
  return frequencies
}

const sum = (numbers: Iterable<number>): number => Array.from(numbers).reduce((a, b) => a + b, 0)

const append = <A>(lists: Map<string, Array<A>>, key: string, item: A): void => {
  if (lists.get(key)?.push(item) === undefined) lists.set(key, [item])
}

export const index = <T extends Searchable>(given: Iterable<T>): Index<T> => {
  const tools = Array.from(given)
  const documents = tools.map(frequenciesOf)
  const meanLength = sum(documents.map((document) => sum(document.values()))) / tools.length
  const postings = new Map<string, Array<readonly [place: number, weight: number]>>()
  documents.forEach((document, place) => {
    const damping = saturation * (1 - lengthEffect + (lengthEffect * sum(document.values())) / meanLength)
    for (const [term, frequency] of document) append(postings, term, [place, frequency / (frequency + damping)])
  })
  const byName = new Map<string, Array<T>>()
  for (const tool of tools) append(byName, tool.name.toLowerCase(), tool)
  for (const tool of tools) append(byName, ownNameOf(tool).toLowerCase(), tool)

  /** The places of the best tools, by insertion into a short list: most tools that match are not among the best. */
  const best = (scores: Float64Array, limit: number): ReadonlyArray<number> => {
    const top: Array<readonly [place: number, score: number]> = []
    scores.forEach((score, place) => {
      if (score <= (top[limit - 1]?.[1] ?? 0)) return
      top.splice(top.findLastIndex(([, other]) => other >= score) + 1, 0, [place, score])
      top.length = Math.min(top.length, limit)
    })
    return top.map(([place]) => place)
  }

  return {
    search: (query, options) => {
      const limit = Math.max(Math.floor(options?.limit ?? defaultLimit), 0) || 0
      const scores = new Float64Array(tools.length)
      for (const term of new Set(termsOf(query))) {
        const found = postings.get(term) ?? []
        const rarity = Math.log(1 + (tools.length - found.length + 0.5) / (found.length + 0.5))
        for (const [place, weight] of found) scores[place] = (scores[place] ?? 0) + rarity * weight
      }
      const name = query.trim()
      const named = byName.get(name.toLowerCase()) ?? []
      const ranked = best(scores, limit).flatMap((place) => tools[place] ?? [])
      return [...new Set([...named.filter((tool) => tool.name === name), ...named, ...ranked])].slice(0, limit)
    }
  }
}
