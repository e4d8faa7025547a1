/** A tool call that stops where it needs a person, as plain JSON that any client of that server can go on with. */
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import { describeIssue } from "#base/issue"
import { printable, quote } from "#base/text"
import { decoder } from "#protocol/decode"
import { JsonObject as JsonObjectSchema } from "#protocol/schema/common"
import { InputRefused, InvalidPayload, type McpError } from "effect-mcp-client/McpError"
import { type CallToolResult, ElicitParams, type ElicitResult, type JsonObject } from "effect-mcp-client/McpSchema"
import { checkAnswer, decodeForm } from "../context/elicitation.js"
import { withForms } from "../context/inputs.js"
import type { CallOptions } from "../context/options.js"
import type { Operation } from "../session/operation.js"
import type { FeatureDeps } from "./deps.js"
import { answerAll, decodeInputRequired } from "./rounds.js"
import type { Tools } from "./tools.js"

/** A call that waits for a person. It holds the call's arguments and the server's state, so keep it on the server. */
export interface Paused {
  /** The version of this stored form. */
  readonly version: 1
  /** The name of the client that made the call. Only a client of that name can resume it. */
  readonly server: string
  /** The name of the tool. */
  readonly tool: string
  /** The arguments of the call. */
  readonly args: JsonObject
  /** What to ask, by the key that each answer goes under. */
  readonly forms: { readonly [key: string]: ElicitParams }
  /** The answers that the client's own handlers gave to the other requests of this round. */
  readonly responses: JsonObject
  /** The server's own state, which is sent back as it is. */
  readonly requestState?: string | undefined
}

/** What `McpInput.start` and `McpInput.resume` give: the call's result, or the call paused at a form. */
export type Step =
  | { readonly _tag: "Done"; readonly result: CallToolResult }
  | { readonly _tag: "InputRequired"; readonly paused: Paused }

/** An answer does not fit its form. Nothing was sent, so the person can be asked again. */
export class InvalidAnswer extends Schema.TaggedError<InvalidAnswer>("effect-mcp-client/InvalidAnswer")(
  "InvalidAnswer",
  {
    /** The key of the form, where a call has several. */
    form: Schema.optional(Schema.String),
    /** The keys that lead to the field at fault. */
    path: Schema.Array(Schema.Union([Schema.String, Schema.Number])),
    reason: Schema.String
  }
) {
  override get message(): string {
    return printable(
      `The answer does not fit the form${this.form ? ` ${quote(this.form)}` : ""}: ${describeIssue(this)}`
    )
  }
}

export type Answers = { readonly [key: string]: ElicitResult }

/** What `McpInput` calls. */
export interface Pausing {
  readonly start: <E, R>(
    name: string,
    args: JsonObject | undefined,
    options: CallOptions<E, R> | undefined
  ) => Effect.Effect<Step, McpError | E, R>
  readonly resume: <E, R>(
    paused: Paused,
    answers: Answers,
    options: CallOptions<E, R> | undefined
  ) => Effect.Effect<Step, McpError | InvalidAnswer | E, R>
}

const method = "tools/call"

const decodePaused = decoder<Paused>(
  Schema.Struct({
    version: Schema.Literal(1),
    server: Schema.String,
    tool: Schema.String,
    args: JsonObjectSchema,
    forms: Schema.Record(Schema.String, ElicitParams),
    responses: JsonObjectSchema,
    requestState: Schema.optional(Schema.String)
  })
)

export const check = (
  form: ElicitParams,
  answer: ElicitResult | undefined,
  key?: string
): Effect.Effect<ElicitResult, InvalidAnswer> =>
  answer === undefined
    ? new InvalidAnswer({ form: key, path: [], reason: "there is none" })
    : Effect.flatMap(checkAnswer(form, answer), ({ answer, verdict }) =>
        verdict._tag === "Invalid"
          ? new InvalidAnswer({ form: key, path: verdict.path, reason: verdict.reason })
          : Effect.succeed(answer)
      )

export const make = (deps: FeatureDeps, tools: Tools): Pausing => {
  const { context, inputs, operations } = deps
  const server = context.name

  const pause = (
    operation: Operation,
    tool: string,
    args: JsonObject,
    result: unknown
  ): Effect.Effect<Step, McpError> =>
    Effect.gen(function* () {
      const { inputRequests = {}, requestState } = yield* context.decode(decodeInputRequired, method, result)
      const requests = Object.entries(inputRequests)
      const input = "elicitation/create"
      const forms = yield* Effect.forEach(
        requests.filter(([, request]) => request.method === input),
        ([key, { params = {} }]) =>
          Effect.mapBoth(decodeForm(context, withForms(inputs.capabilities), params), {
            onSuccess: (form) => [key, form] as const,
            onFailure: ({ message: reason }) => new InputRefused({ server, method, input, reason })
          })
      )
      const responses = yield* answerAll(
        deps,
        operation,
        method,
        requests.filter(([, request]) => request.method !== input)
      )
      const paused: Paused = {
        version: 1,
        server,
        tool,
        args,
        forms: Object.fromEntries(forms),
        responses,
        requestState
      }
      return { _tag: "InputRequired", paused }
    })

  const run = <E, R>(
    name: string,
    args: JsonObject,
    input: JsonObject | undefined,
    options: CallOptions<E, R> | undefined
  ) =>
    operations.run({ method, target: name }, options, (started) => {
      const operation: Operation = { ...started, pausesAtForms: true }
      return Effect.flatMap(tools.send(operation, { name, args, input }), (reply) =>
        reply.session.era.resultType(reply.result) === "input_required"
          ? pause(operation, name, args, reply.result)
          : Effect.map(tools.complete(operation, reply), (result): Step => ({ _tag: "Done", result }))
      )
    })

  const invalid = (path: InvalidPayload["path"], reason: string) =>
    new InvalidPayload({ server, method, direction: "outgoing", path: ["paused", ...path], reason })

  return {
    start: (name, args, options) => run(name, args ?? {}, undefined, options),
    resume: (stored, answers, options) =>
      Effect.gen(function* () {
        const paused = yield* Effect.mapError(Effect.fromResult(decodePaused(stored, () => {})), ({ path, reason }) =>
          invalid(path, reason)
        )
        if (paused.server !== server) return yield* invalid(["server"], `the call was made to ${quote(paused.server)}`)
        const checked = yield* Effect.forEach(Object.entries(paused.forms), ([key, form]) =>
          Effect.map(
            check(form, Object.hasOwn(answers, key) ? answers[key] : undefined, key),
            (answer) => [key, answer] as const
          )
        )
        const inputResponses = { ...paused.responses, ...Object.fromEntries(checked) }
        return yield* run(paused.tool, paused.args, { inputResponses, requestState: paused.requestState }, options)
      })
  }
}
