/** Answers a server's forms from `--answer` and `--accept`. Any other question goes to the terminal, as without them. */
import type { ElicitFormParams, ElicitParams, ElicitResult } from "effect-mcp-client/McpSchema"
import * as Effect from "#effect/Effect"
import { typed } from "../arguments/arguments.js"
import { fieldsOf } from "#jsonschema/shape"
import { problemOf } from "#jsonschema/typed"
import { type Failure, usage } from "../Failure.js"
import * as Layout from "#base/layout"
import type { AnswerFlags } from "../usage/flags.js"
import type { Pair } from "../usage/values.js"
import { elicit } from "effect-mcp-client/node/McpTerminal"
import * as Terminal from "./terminal.js"

export interface Answers {
  /** For opening the connection. */
  readonly options: { readonly onElicit?: typeof elicit }
  /** A request that fails after a form was cancelled fails for that reason. */
  readonly explain: <A, E>(request: Effect.Effect<A, E>) => Effect.Effect<A, E | Failure>
  /** For after the result. It fails if a form was cancelled because the answers did not fit it. */
  readonly verdict: Effect.Effect<void, Failure>
}

const fill = ({ requestedSchema: schema }: ElicitFormParams, pairs: ReadonlyArray<Pair>) =>
  Effect.gen(function* () {
    const defaults = [...fieldsOf(schema)].flatMap(([name, field]) =>
      field.default === undefined ? [] : [[name, field.default] as const]
    )
    const content = yield* Effect.fromResult(typed({ json: Object.fromEntries(defaults), pairs }, schema))
    const problem = yield* problemOf(schema, content, { formats: true })
    if (problem !== undefined) return yield* Effect.fail(problem)
    // It has passed the form's schema, which admits only what a form can hold.
    return { action: "accept", content } as ElicitResult
  })

export const make = ({ accept, answer }: AnswerFlags): Answers => {
  const unused = new Set(answer.map(([name]) => name))
  let mistake: string | undefined
  const onElicit: typeof elicit = (params: ElicitParams, context) => {
    if (params.mode !== "form") return elicit(params, context)
    const fields = fieldsOf(params.requestedSchema)
    const pairs = answer.filter(([name]) => fields.has(name))
    if (pairs.length === 0 && !accept) return elicit(params, context)
    for (const [name] of pairs) unused.delete(name)
    return Effect.catch(fill(params, pairs), (problem) => {
      const form = `"${Layout.oneLine(params.message)}" (${Layout.oneLine([...fields.keys()].join(", "))})`
      mistake ??= `The answers do not fit the form ${form}, so it was cancelled:\n  ${problem}`
      return Effect.succeed<ElicitResult>({ action: "cancel" })
    })
  }
  const verdict = Effect.gen(function* () {
    for (const name of unused) yield* Terminal.note(`Warning: no form asked for "${name}".`)
    if (mistake !== undefined) return yield* usage(mistake)
  })
  const explain: Answers["explain"] = (request) =>
    Effect.mapError(request, (error) => (mistake === undefined ? error : usage(mistake)))
  return { options: accept || answer.length > 0 ? { onElicit } : {}, explain, verdict }
}
