/**
 * The only way to stdout, stderr and the keyboard. All text is made printable here, so no caller can forget to.
 *
 * Results go to stdout and everything else to stderr. Each write is waited for, so that exiting cuts nothing short.
 */
import { asSent, stringifyExact } from "#base/exactJson"
import { isTooDeep } from "#base/json"
import { escape, printable } from "#base/text"
import * as Keyboard from "#node/terminal/keyboard"
import * as Effect from "#effect/Effect"
import * as Latch from "#major/latch"
import { isatty } from "node:tty"
import * as Failure from "../Failure.js"

const { stderr, stdout } = process

// A failed write is dealt with in its callback. With no listener, it would also crash the process.
for (const stream of [stdout, stderr]) stream.on("error", () => {})

/** Whether there is a person to ask. */
export const isInteractive: boolean = Keyboard.isInteractive()

const canRedraw = isatty(2) && process.env["TERM"] !== "dumb"
const readerLeft = Latch.makeUnsafe()
let status: string | undefined
let isJson = false

/** From now on, each note is one line of JSON. */
export const useJson: Effect.Effect<void> = Effect.sync(() => {
  isJson = true
})

const eraseStatus = (): void => {
  if (status !== undefined) stderr.write("\r\u001b[K")
  status = undefined
}

/** Nothing is dropped: a CRLF stays, and half of a surrogate pair, which UTF-8 cannot carry, is escaped. */
const asLines = (text: string): string =>
  text
    .split("\r\n")
    .map(printable)
    .join("\r\n")
    .replace(/\p{Cs}/gu, escape) + (text.endsWith("\n") ? "" : "\n")

/** Writes to stdout. A reader that has left, as `head` does, is no failure. */
export const print = (text: string): Effect.Effect<void, Failure.Failure> =>
  Effect.callback((resume) => {
    eraseStatus()
    if (text === "") return resume(Effect.void)
    stdout.write(asLines(text), (error?: NodeJS.ErrnoException | null) => {
      if (!error) return resume(Effect.void)
      const hasLeft = ["EPIPE", "ECONNRESET", "EOF", "ERR_STREAM_DESTROYED"].includes(error.code ?? "")
      resume(hasLeft ? readerLeft.open : Effect.fail(Failure.file("write to stdout", error)))
    })
  })

/** Waits until a write has found that nobody reads stdout any more. */
export const closed: Effect.Effect<void> = readerLeft.await

/** Writes a value as JSON. Control and invisible characters come out as JSON's own escapes, so it reads back unchanged. */
export const printJson = (value: unknown, indent = 2): Effect.Effect<void, Failure.Failure> =>
  Effect.try({
    try: () => (isTooDeep(value) ? JSON.stringify(value) : stringifyExact(value, asSent, indent)),
    catch: () => new Failure.Failure({ kind: "Server", text: "The result is too deep or too large to print as JSON." })
  }).pipe(Effect.flatMap(print))

export const unsafeNote = (text: string, done?: () => void): void => {
  eraseStatus()
  stderr.write(asLines(isJson ? JSON.stringify({ event: "note", message: text }) : text), done)
}

/** Writes to stderr something that a script may act on: as `text`, if there is any, or as JSON. */
export const report = (event: string, facts: object, text: string | undefined): Effect.Effect<void> =>
  Effect.callback((resume) => {
    const line = isJson ? JSON.stringify({ event, ...facts }) : text
    if (line === undefined) return resume(Effect.void)
    eraseStatus()
    stderr.write(asLines(line), () => resume(Effect.void))
  })

/** Writes to stderr. */
export const note = (text: string): Effect.Effect<void> =>
  Effect.callback((resume) => unsafeNote(text, () => resume(Effect.void)))

/** Shows one line in place of the last, until anything else is written. Without a terminal it shows nothing. */
export const showStatus = (line: string): Effect.Effect<void> =>
  Effect.sync(() => {
    if (!canRedraw || isJson || Keyboard.isAsking() || line === status) return
    status = line
    // With wrapping off, a long line stays on the one row that gets erased.
    stderr.write(`\r\u001b[K\u001b[?7l${printable(line)}\u001b[?7h`)
  })

export const clearStatus: Effect.Effect<void> = Effect.sync(eraseStatus)

/** Has the keyboard for a run of questions. */
export const dialogue = <A, E, R>(talk: (ask: Keyboard.Ask) => Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Keyboard.dialogue((ask) => Effect.andThen(clearStatus, talk(ask)))
