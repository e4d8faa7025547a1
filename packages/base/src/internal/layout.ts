/** Lines, columns and values as text. Whoever prints them escapes control characters; this keeps each row to its line. */
import { asSent, stringifyExact } from "./exactJson.js"
import { isTooDeep } from "./json.js"
import { excerpt } from "./text.js"

/** The widest that a column is padded to. One long name does not push every row aside. */
const maxColumn = 48

/** JavaScript takes U+FEFF for white space, but it is invisible, and so is left to be escaped. */
export const oneLine = (text: string, length = 200): string =>
  excerpt(text.replace(/[^\S\ufeff]+/g, " ").replace(/^ | $/g, ""), length)

export const indent = (text: string, by = "  "): string => by + text.trimEnd().replaceAll("\n", `\n${by}`)

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`

export const json = (value: unknown, spaces = 0): string =>
  isTooDeep(value) ? "(nested too deeply to show)" : stringifyExact(value, asSent, spaces)

export const plain = (value: unknown): string => (typeof value === "string" ? value : json(value))

export const table = (rows: ReadonlyArray<ReadonlyArray<string>>): string => {
  const cells = rows.map((row) => row.map((cell) => oneLine(cell, 2000)))
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.min(maxColumn, Math.max(widest, row[column]?.length ?? 0)), 0)
  )
  const pad = (cell: string, column: number) => (widths[column] ? `${cell.padEnd(widths[column])}  ` : "")
  return cells.map((row) => row.map(pad).join("").trimEnd()).join("\n")
}
