/**
 * Asks the person at this process's terminal, as the command line does. Questions go to stderr and take turns, and
 * whatever they show is made printable. Where there is no terminal, nothing is allowed.
 *
 * ```ts
 * McpHub.layerDiscovered({ trust: McpTerminal.trust, approve: McpTerminal.approve, client: { onElicit: McpTerminal.elicit } })
 * ```
 */
import * as Effect from "#effect/Effect"
import * as Layout from "#base/layout"
import * as Text from "#base/text"
import type { Entry } from "effect-mcp-client/McpConfig"
import type { ElicitParams, ElicitResult } from "effect-mcp-client/McpSchema"
import type { Call } from "effect-mcp-client/McpToolSource"
import { detailsOf } from "./internal/terminal/entry.js"
import * as Form from "./internal/terminal/form.js"
import * as Keyboard from "./internal/terminal/keyboard.js"

/** A server's text with whatever a terminal would act on or hide, such as an escape sequence, written as `\u001b`. */
export const printable = (text: string): string => Text.printable(text)

/** Gives the line that the person types, or `undefined` after Ctrl-D or with no terminal. A `secret` is not shown. */
export const ask = (
  question: string,
  options: { readonly secret?: boolean | undefined } = {}
): Effect.Effect<string | undefined> =>
  Keyboard.dialogue((read) => (Keyboard.isInteractive() ? read(question, options.secret) : Effect.succeed(undefined)))

const allows = (subject: string, question: string): Effect.Effect<boolean> =>
  Keyboard.dialogue((read) =>
    Effect.gen(function* () {
      yield* Keyboard.note(subject)
      if (Keyboard.isInteractive()) return (yield* Keyboard.confirm(read, question)) === true
      return yield* Effect.as(Keyboard.note("Refused, as there is no terminal to ask at."), false)
    })
  )

/** A `trust` for a config. It shows what a project's entry would run or reach, and asks. */
export const trust = (entry: Entry): Effect.Effect<boolean> =>
  allows(`The server ${Layout.oneLine(entry.name)} comes from this project's files.\n${detailsOf(entry)}`, "Trust it?")

/** An approval hook. It shows the tool and all of its arguments, and asks. */
export const approve = ({ args, tool }: Call): Effect.Effect<boolean> =>
  allows(`${Text.unmistakable(Layout.oneLine(tool.name))} ${Text.unmistakable(Layout.json(args))}`, "Run it?")

/** An `onElicit`. It asks a form field by field, or shows the URL of a page to visit, and sends nothing without a yes. */
export const elicit = (params: ElicitParams, context: { readonly server: string }): Effect.Effect<ElicitResult> =>
  Form.elicit(params, context.server)
