/** Puts a server's questions to the person at the terminal. Nothing is sent or opened without their yes. */
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import type { JsonObject } from "#base/json"
import * as Layout from "#base/layout"
import { type Field, fieldsOf, type Shape } from "#jsonschema/shape"
import { problemOf, typeName, valueOf } from "#jsonschema/typed"
import type { ElicitFormParams, ElicitParams, ElicitResult, ElicitUrlParams } from "effect-mcp-client/McpSchema"
import * as Keyboard from "./keyboard.js"
import type { Ask } from "./keyboard.js"

type Content = NonNullable<ElicitResult["content"]>

const declined: ElicitResult = { action: "decline" }
const cancelled: ElicitResult = { action: "cancel" }

/** Fails with the answer to send, unless the person says yes. */
const confirm = (ask: Ask, question: string): Effect.Effect<void, ElicitResult> =>
  Effect.flatMap(Keyboard.confirm(ask, question), (isYes) =>
    isYes ? Effect.void : Effect.fail(isYes === undefined ? cancelled : declined)
  )

/** A choice is made by its value, or else by its number in the menu. */
const choose = (text: string, shape: Shape): Result.Result<unknown, string> => {
  if (shape.choices.length === 0) return valueOf([text], shape)
  const chosen = shape.choices.find(({ value }) => Layout.plain(value) === text) ?? shape.choices[Number(text) - 1]
  return chosen ? Result.succeed(chosen.value) : Result.fail("expected one of the choices, or its number")
}

/** What a typed line means for a field. */
export const answerOf = (line: string, field: Shape): Result.Result<unknown, string> => {
  const isYes = Keyboard.yesOrNo(line)
  if (field.types.has("boolean")) return isYes === undefined ? Result.fail("expected y or n") : Result.succeed(isYes)
  if (!field.types.has("array")) return choose(field.choices.length > 0 ? line.trim() : line, field)
  return Result.all(line.split(",").map((item) => choose(item.trim(), field.items())))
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
        : typeName(field)
  const need = field.isRequired ? "required" : "optional"
  return `  (${kind}; ${field.default === undefined ? need : `default ${Layout.oneLine(Layout.plain(field.default))}`}) > `
}

/** Asks until the answer fits. An empty line leaves the field out, and the client then fills in its default. */
const fill = (ask: Ask, name: string, field: Field, schema: JsonObject) =>
  Effect.gen(function* () {
    yield* Keyboard.note(introduction(name, field))
    while (true) {
      const line = yield* ask(question(field))
      if (line === undefined) return yield* Effect.fail(cancelled)
      if (line === "" && (!field.isRequired || field.default !== undefined)) return []
      const answer = line === "" ? Result.fail("an answer is needed") : answerOf(line, field)
      const problem = Result.isFailure(answer)
        ? answer.failure
        : yield* problemOf(schema, answer.success, { formats: true })
      if (Result.isSuccess(answer) && problem === undefined) return [[name, answer.success] as const]
      yield* Keyboard.note(`  Try again: ${problem}.`)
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
  return Keyboard.note(`If you trust ${host}, open this page in a browser:\n  ${href}`).pipe(
    Effect.andThen(confirm(ask, "Have you finished there?")),
    Effect.as({ action: "accept" })
  )
}

export const elicit = (params: ElicitParams, server: string): Effect.Effect<ElicitResult> => {
  if (!Keyboard.isInteractive()) {
    const text = `Declined a question from ${server}, as there is no terminal to ask at: ${Layout.oneLine(params.message)}`
    return Effect.as(Keyboard.note(text), declined)
  }
  return Keyboard.dialogue((ask) =>
    Keyboard.note(`${server} asks:\n${Layout.indent(params.message)}`).pipe(
      Effect.andThen(params.mode === "form" ? form(ask, params) : visit(ask, params)),
      Effect.catch(Effect.succeed)
    )
  )
}
