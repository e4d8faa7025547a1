/** Questions at the terminal. They are shown on stderr, so that stdout stays the program's, and are made printable here. */
import * as Effect from "#effect/Effect"
import * as Semaphore from "#effect/Semaphore"
import { plainConsole } from "#major/console"
import { printable } from "#base/text"
import { createInterface } from "node:readline"
import { isatty } from "node:tty"

/** Whether there is a person to ask. */
export const isInteractive = (): boolean => isatty(0) && isatty(2)

const keyboard = Semaphore.makeUnsafe(1)
let isTaken = false

export const isAsking = (): boolean => isTaken

export const note = (text: string): Effect.Effect<void> =>
  Effect.map(plainConsole, (console) => console.error(printable(text)))

/** Shows a question and gives the line typed, or `undefined` after Ctrl-D. A secret is not shown as it is typed. */
export type Ask = (question: string, isSecret?: boolean) => Effect.Effect<string | undefined>

/** For all but a secret the terminal stays in its usual mode: it edits the line itself, and Ctrl-C is a signal. */
const ask: Ask = (question, isSecret = false) =>
  Effect.callback<string | undefined>((resume) => {
    if (process.stdin.readableEnded) return resume(Effect.succeed(undefined))
    const reader = createInterface({ input: process.stdin, terminal: isSecret })
    let answer: string | undefined
    reader.once("line", (line) => {
      answer = line
      reader.close()
    })
    reader.on("SIGINT", () => process.kill(process.pid, "SIGINT"))
    reader.once("close", () => {
      if (isSecret || answer === undefined) process.stderr.write("\n")
      resume(Effect.succeed(answer))
    })
    process.stderr.write(printable(question))
    return Effect.sync(() => reader.close())
  })

/** Has the keyboard for a run of questions. Dialogues take turns. */
export const dialogue = <A, E, R>(talk: (ask: Ask) => Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.acquireUseRelease(
    Effect.sync(() => (isTaken = true)),
    () => talk(ask),
    () => Effect.sync(() => (isTaken = false))
  ).pipe(keyboard.withPermits(1))

export const yesOrNo = (text: string): boolean | undefined =>
  /^(y|yes|true)$/i.test(text.trim()) ? true : /^(n|no|false)$/i.test(text.trim()) ? false : undefined

/** Asks until the answer is yes or no. Gives `undefined` after Ctrl-D. */
export const confirm = (read: Ask, question: string): Effect.Effect<boolean | undefined> =>
  Effect.gen(function* () {
    while (true) {
      const line = yield* read(`${question} [y/n] `)
      if (line === undefined || yesOrNo(line) !== undefined) return yesOrNo(line ?? "")
    }
  })
