/**
 * Tool calls that stop where they need a person, for a host that cannot hold a call open while it waits.
 *
 * On 2026-07-28 a call that needs a form gives plain JSON, which any client of that server can resume, also in another
 * process. An older server keeps its call open, so there `start` puts forms to `onElicit` and always gives the result.
 */
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import type { NoInfer } from "#effect/Types"
import { describeIssue, type Issue } from "#base/issue"
import { Opaque } from "#base/opaque"
import { printable, quote } from "#base/text"
import { notSent } from "#jsonrpc/errors"
import { decoder } from "#protocol/decode"
import { JsonObject as JsonObjectSchema } from "#protocol/schema/common"
import { InputRefused, type McpError } from "effect-mcp-client/McpError"
import { type CallToolResult, ElicitParams, type ElicitResult, type JsonObject } from "effect-mcp-client/McpSchema"
import { checkAnswer, decodeForm } from "./internal/context/elicitation.js"
import { withForms } from "./internal/context/inputs.js"
import type { CallOptions } from "./internal/context/options.js"
import type { FeatureDeps } from "./internal/features/deps.js"
import { answerAll, decodeInputRequired } from "./internal/features/rounds.js"
import type { Operation } from "./internal/session/operation.js"
import type { McpClient } from "./McpClient.js"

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

const checkOne = (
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

const pause = (deps: FeatureDeps, operation: Operation, tool: string, args: JsonObject, result: unknown) =>
  Effect.gen(function* () {
    const { context, inputs } = deps
    const server = context.name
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
    const paused: Paused = { version: 1, server, tool, args, forms: Object.fromEntries(forms), responses, requestState }
    return { _tag: "InputRequired", paused } satisfies Step
  })

const run = <E, R>(
  client: McpClient,
  call: { readonly name: string; readonly args: JsonObject; readonly input?: JsonObject },
  options: CallOptions<E, R> | undefined
) => {
  const { operations, tools } = client[Opaque]
  return operations.run({ method, target: call.name }, options, (started) => {
    const operation: Operation = { ...started, pausesAtForms: true }
    return Effect.flatMap(tools.send(operation, call), (reply): Effect.Effect<Step, McpError> =>
      reply.session.era.resultType(reply.result) === "input_required"
        ? pause(client[Opaque], operation, call.name, call.args, reply.result)
        : Effect.map(tools.complete(operation, reply), (result) => ({ _tag: "Done", result }))
    )
  })
}

/** Calls a tool, up to its result or to the first round of input that has a form. */
export const start = <E = never, R = never>(
  client: McpClient,
  name: string,
  args?: JsonObject,
  options?: CallOptions<E, R>
): Effect.Effect<Step, McpError | NoInfer<E>, NoInfer<R>> => run(client, { name, args: args ?? {} }, options)

/** Goes on with a call, given an answer under each key of its `forms`. The answers are checked before anything is sent. */
export const resume = <E = never, R = never>(
  client: McpClient,
  paused: Paused,
  answers: { readonly [key: string]: ElicitResult },
  options?: CallOptions<E, R>
): Effect.Effect<Step, McpError | InvalidAnswer | NoInfer<E>, NoInfer<R>> =>
  Effect.gen(function* () {
    const { name } = client[Opaque].context
    const invalid = ({ path, reason }: Issue) => notSent(name, method, ["paused", ...path], reason)
    const { args, forms, requestState, responses, server, tool } = yield* Effect.mapError(
      Effect.fromResult(decodePaused(paused, () => {})),
      invalid
    )
    if (server !== name) return yield* invalid({ path: ["server"], reason: `the call was made to ${quote(server)}` })
    const checked = yield* Effect.forEach(Object.entries(forms), ([key, form]) =>
      Effect.map(
        checkOne(form, Object.hasOwn(answers, key) ? answers[key] : undefined, key),
        (answer) => [key, answer] as const
      )
    )
    const inputResponses = { ...responses, ...Object.fromEntries(checked) }
    return yield* run(client, { name: tool, args, input: { inputResponses, requestState } }, options)
  })

/** Checks an answer as the client will, and gives it with the form's defaults filled in. It works on every revision. */
export const check = (form: ElicitParams, answer: ElicitResult): Effect.Effect<ElicitResult, InvalidAnswer> =>
  checkOne(form, answer)
