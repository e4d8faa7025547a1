/** Puts a server's questions to the person at the terminal. Nothing is sent or opened without their yes. */
import type { JsonObject } from "#base/json"
import type { ElicitFormParams, ElicitParams, ElicitResult, ElicitUrlParams } from "effect-mcp-client/McpSchema"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { valueOf } from "../arguments/arguments.js"
import { type Field, fieldsOf, type Shape } from "../arguments/shape.js"
import { problemOf } from "../arguments/validate.js"
import * as Layout from "../output/layout.js"
import * as Render from "../output/render.js"
import * as Terminal from "./terminal.js"

type Content = NonNullable<ElicitResult["content"]>

/** Fails with the answer to send, where the person has left. */
type Ask = (question: string) => Effect.Effect<string, ElicitResult>

const declined: ElicitResult = { action: "decline" }
const cancelled: ElicitResult = { action: "cancel" }

const yesOrNo = (text: string): boolean | undefined =>
  /^(y|yes|true)$/i.test(text) ? true : /^(n|no|false)$/i.test(text) ? false : undefined

const confirm = (ask: Ask, question: string): Effect.Effect<void, ElicitResult> =>
  Effect.flatMap(ask(`${question} [y/n] `), (answer) => {
    const isYes = yesOrNo(answer.trim())
    return isYes === undefined ? confirm(ask, question) : isYes ? Effect.void : Effect.fail(declined)
  })

/** A choice is made by its value, or else by its number in the menu. */
const choose = (text: string, shape: Shape): Either.Either<unknown, string> => {
  if (shape.choices.length === 0) return valueOf([text], shape)
  const chosen = shape.choices.find(({ value }) => Layout.plain(value) === text) ?? shape.choices[Number(text) - 1]
  return chosen ? Either.right(chosen.value) : Either.left("expected one of the choices, or its number")
}

/** What a typed line means for a field. */
export const answerOf = (line: string, field: Shape): Either.Either<unknown, string> => {
  if (field.types.has("boolean")) return Either.fromNullable(yesOrNo(line.trim()), () => "expected y or n")
  if (!field.types.has("array")) return choose(field.choices.length > 0 ? line.trim() : line, field)
  return Either.all(line.split(",").map((item) => choose(item.trim(), field.items())))
}

const introduction = (name: string, field: Field): string => {
  const { choices } = field.types.has("array") ? field.items() : field
  const menu = choices.map(({ title, value }, index) => [`${index + 1})`, Layout.plain(value), title ?? ""])
  const heading = Layout.oneLine([field.title ?? name, field.description].filter(Boolean).join(": "), 500)
  return menu.length === 0 ? heading : `${heading}\n${Layout.indent(Layout.table(menu))}`
}

const question = (field: Field): string => {
  const { choices, types } = field
  const kind = types.has("boolean")
    ? "y/n"
    : types.has("array")
      ? "list, with commas"
      : choices.length > 0
        ? "choice"
        : Render.typeName(field)
  const need = field.isRequired ? "required" : "optional"
  return `  (${kind}; ${field.default === undefined ? need : `default ${Layout.oneLine(Layout.plain(field.default))}`}) > `
}

/** Asks until the answer fits. An empty line leaves the field out, and the client then fills in its default. */
const fill = (ask: Ask, name: string, field: Field, schema: JsonObject) =>
  Effect.gen(function* () {
    yield* Terminal.note(introduction(name, field))
    while (true) {
      const line = yield* ask(question(field))
      if (line === "" && (!field.isRequired || field.default !== undefined)) return []
      const answer = line === "" ? Either.left("an answer is needed") : answerOf(line, field)
      const problem = Either.isLeft(answer) ? answer.left : yield* problemOf(schema, answer.right, { formats: true })
      if (Either.isRight(answer) && problem === undefined) return [[name, answer.right] as const]
      yield* Terminal.note(`  Try again: ${problem}.`)
    }
  })

const form = (ask: Ask, { requestedSchema }: ElicitFormParams): Effect.Effect<ElicitResult, ElicitResult> =>
  Effect.gen(function* () {
    const fields = fieldsOf(requestedSchema)
    if (fields.size > 0) yield* confirm(ask, "Answer it?")
    const answers = yield* Effect.forEach(fields, ([name, field]) =>
      fill(ask, name, field, requestedSchema.properties[name] ?? {})
    )
    yield* confirm(ask, fields.size > 0 ? "Send these answers?" : "Accept?")
    // Each value has been checked against its field, and the client checks the whole again.
    return { action: "accept", content: Object.fromEntries(answers.flat()) as Content }
  })

const visit = (ask: Ask, params: ElicitUrlParams): Effect.Effect<ElicitResult, ElicitResult> => {
  // The parsed form shows a look-alike host as Punycode.
  const { host, href } = new URL(params.url)
  return Terminal.note(`If you trust ${host}, open this page in a browser:\n  ${href}`).pipe(
    Effect.zipRight(confirm(ask, "Have you finished there?")),
    Effect.as({ action: "accept" })
  )
}

export const elicit = (params: ElicitParams, { server }: { readonly server: string }): Effect.Effect<ElicitResult> => {
  if (!Terminal.isInteractive) {
    const text = `Declined a question from ${server}, as there is no terminal to ask at: ${Layout.oneLine(params.message)}`
    return Effect.as(Terminal.note(text), declined)
  }
  return Terminal.dialogue((read) => {
    const ask: Ask = (text) => Effect.flatMap(read(text), (line) => Either.fromNullable(line, () => cancelled))
    return Terminal.note(`${server} asks:\n${Layout.indent(params.message)}`).pipe(
      Effect.zipRight(params.mode === "form" ? form(ask, params) : visit(ask, params)),
      Effect.merge
    )
  })
}
