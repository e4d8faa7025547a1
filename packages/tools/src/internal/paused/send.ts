/** What a client does with a call that can wait: it sends it, or looks at its task, and goes as far as it can alone. */
import * as Effect from "#effect/Effect"
import { asObject } from "#base/json"
import type { McpConnection } from "#client/connection/connection"
import { decodeForm } from "#client/context/elicitation"
import { withForms } from "#client/context/inputs"
import { ownerOf } from "#client/context/owner"
import { answerAll, decodeInputRequired } from "#client/features/rounds"
import type { Call } from "#client/features/tools"
import type { Operation } from "#client/session/operation"
import type { Internals } from "#client/types"
import { notSent } from "#jsonrpc/errors"
import { InputRefused, type InvalidPayload, type McpError } from "effect-mcp-client/McpError"
import type { Task } from "effect-mcp-client/McpSchema"
import { digestOf } from "../calls/call.js"
import { done } from "../calls/pause.js"
import type { AnyPaused, AnyStep, State } from "./format.js"

const method = "tools/call"
const input = "elicitation/create"

export const otherOwner = (server: string): InvalidPayload =>
  notSent(
    server,
    method,
    ["paused", "owner"],
    "the call was made to another address, or under another login. Start it again"
  )

/** The requests of a round that are still open: its forms, and the answers of the client's handlers to the others. */
const roundOf = (client: Internals, operation: Operation, raw: unknown, answered: ReadonlyArray<string> = []) =>
  Effect.gen(function* () {
    const { context, inputs } = client
    const { inputRequests = {}, requestState } = yield* context.decode(decodeInputRequired, method, raw)
    const requests = Object.entries(inputRequests).filter(([key]) => !answered.includes(key))
    const forms = yield* Effect.forEach(
      requests.filter(([, request]) => request.method === input),
      ([key, { params = {} }]) =>
        Effect.mapBoth(decodeForm(context, withForms(inputs.capabilities), params), {
          onSuccess: (form) => [key, form] as const,
          onFailure: ({ message: reason }) => new InputRefused({ server: context.name, method, input, reason })
        })
    )
    const others = requests.filter(([, request]) => request.method !== input)
    const responses = yield* answerAll(client, operation, method, others)
    return { forms: Object.fromEntries(forms), responses, requestState }
  })

export const advance = (
  client: Internals,
  operation: Operation,
  call: Call,
  state: State
): Effect.Effect<AnyStep, McpError> => {
  const { context, tasks, tools } = client
  const { approved, earlier, requestState, responses, via, waitForTask } = state
  operation.samples = state.samples ?? 0
  /** The connection of the last request. */
  let latest: McpConnection | undefined
  operation.objectionTo = ({ connection }) => {
    const own = ownerOf(context.transport, connection.login())
    // What began before there was a login passes to the first, as a session does.
    if (![undefined, own, ownerOf(context.transport, "")].includes(state.owner)) return otherOwner(context.name)
    latest = connection
    return undefined
  }
  const paused = (rest: Partial<AnyPaused>): AnyPaused => ({
    version: 2,
    server: via.server ?? context.name,
    tool: call.name,
    args: call.args ?? {},
    forms: {},
    responses: {},
    via,
    client: context.name,
    owner: latest ? ownerOf(context.transport, latest.login()) : state.owner,
    sent: digestOf(call.name, call.args ?? {}),
    samples: operation.samples,
    earlier,
    approved,
    waitForTask,
    ...rest
  })
  const running = (task: Task, answered: ReadonlyArray<string>): AnyStep => ({
    _tag: "Running",
    task,
    paused: paused({ task: { taskId: task.taskId, answered } })
  })

  /** A request stays listed until the server has taken in its answer, so the keys of those that have one are kept. */
  const answer = (taskId: string, answered: ReadonlyArray<string>, given: State["responses"]) => {
    const keys = Object.keys(given)
    return Effect.as(keys.length > 0 ? tasks.update(operation, taskId, given) : Effect.void, [...answered, ...keys])
  }

  const look = ({ answered: before, taskId }: NonNullable<State["task"]>) =>
    Effect.gen(function* () {
      const answered = yield* answer(taskId, before, responses)
      const now = yield* tasks.look(operation, taskId)
      if ("result" in now) return done(yield* tools.finish(operation, now, call.expected?.tool))
      const round = yield* roundOf(client, operation, { inputRequests: asObject(now.raw["inputRequests"]) }, answered)
      if (Object.keys(round.forms).length === 0)
        return running(now.task, yield* answer(taskId, answered, round.responses))
      return { _tag: "InputRequired", paused: paused({ ...round, task: { taskId, answered } }) } satisfies AnyStep
    })

  if (state.task) return look(state.task)
  const given = state.client === undefined ? undefined : { inputResponses: responses, requestState }
  const pausing = { ...call, input: given, pausesAtForms: true, wantsTask: waitForTask === false }
  return tools.send(operation, pausing, (reply): Effect.Effect<AnyStep, McpError> => {
    if (reply.session.era.resultType(reply.result) === "input_required") {
      return Effect.map(roundOf(client, operation, reply.result), (round) => ({
        _tag: "InputRequired",
        paused: paused(round)
      }))
    }
    const created = waitForTask === false ? tasks.createdBy(reply) : undefined
    return created
      ? Effect.map(created, (task) => running(task, []))
      : Effect.map(tools.complete(operation, reply), done)
  })
}
