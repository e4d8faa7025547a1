/** What a server wants to be told of documents, by its `textDocumentSync`, and a change in the form that it wants. Pure. */
import { childOf, isObject, type JsonObject } from "#base/json"
import type { Range } from "./types.js"

export interface Sync {
  readonly openClose: boolean
  readonly change: "None" | "Full" | "Incremental"
  readonly save: { readonly includeText: boolean } | undefined
}

export interface ContentChange {
  readonly range?: Range
  readonly text: string
}

const everything: Sync = { openClose: true, change: "Full", save: { includeText: false } }

const kindOf = (kind: unknown): Sync["change"] => (kind === 2 ? "Incremental" : kind === 1 ? "Full" : "None")

/**
 * A number is read as VS Code reads it. The specification takes a missing field for None, but a server that only forgot
 * it would then answer about the file on disk, while one that wants no notifications can ignore them.
 */
const declared = (given: unknown): Sync => {
  if (given === 0) return { openClose: false, change: "None", save: undefined }
  if (given === 2) return { ...everything, change: "Incremental" }
  if (!isObject(given)) return everything
  const save = given.save ? { includeText: childOf(given.save, "includeText") === true } : undefined
  return { openClose: given.openClose === true, change: kindOf(given.change), save }
}

export const negotiate = (client: JsonObject | undefined, server: JsonObject): Sync => {
  const sync = declared(server.textDocumentSync)
  // Registrations are not followed, so a server that the user lets register is told all that it could register for.
  if (["textDocument", "synchronization", "dynamicRegistration"].reduce<unknown>(childOf, client) === true) {
    return { ...everything, save: sync.save ?? everything.save }
  }
  const countsUtf16 = (server.positionEncoding ?? "utf-16") === "utf-16"
  return sync.change === "Incremental" && !countsUtf16 ? { ...sync, change: "Full" } : sync
}

/** Servers disagree on whether these end a line, so no range is safe in a text that has one. */
const disputedBreak = /\r(?!\n)|[\v\f\u0085\u2028\u2029]/

/**
 * The lines from the first that differs to the last, as one change. The protocol always allows a whole text, but some
 * servers that ask for increments crash on a change with no range.
 */
export const increment = (before: string, after: string): ContentChange => {
  if (disputedBreak.test(before)) return { text: after }
  const [old, next] = [before.split("\n"), after.split("\n")]
  const shorter = Math.min(old.length, next.length)
  let head = 0
  let tail = 0
  while (head < shorter - 1 && old[head] === next[head]) head++
  while (head + tail < shorter - 1 && old.at(-1 - tail) === next.at(-1 - tail)) tail++
  const lines = next.slice(head, next.length - tail).join("\n")
  const start = { line: head, character: 0 }
  return tail > 0
    ? { range: { start, end: { line: old.length - tail, character: 0 } }, text: `${lines}\n` }
    : { range: { start, end: { line: old.length - 1, character: old.at(-1)?.length ?? 0 } }, text: lines }
}
