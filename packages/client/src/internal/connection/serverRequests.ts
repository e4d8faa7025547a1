/**
 * Works out which call a request of a handshake server belongs to, and answers it on that call's behalf.
 *
 * Over HTTP a request may come on the stream of its call, and one for a task names that task. Any other can only be
 * guessed at, and a guess must never reach a call's own `onElicit`.
 */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Latch from "#major/latch"
import { childOf, isObject, type JsonObject } from "#base/json"
import type { Calls, Outcome, Pending } from "#jsonrpc/peer/calls"
import { InputRefused } from "effect-mcp-client/McpError"
import type { Answer } from "../context/answer.js"
import type { ClientContext } from "../context/context.js"
import { type FormHandler, type Inputs, tooLate } from "../context/inputs.js"

export interface ServerRequests {
  /** The `onElicit` of each call that has one, by the id of its request. */
  readonly formHandlers: Map<number, FormHandler>
  /** Notes that the caller of a request has given up. */
  readonly abandoned: (id: number) => void
  /** `during` is the id of the call on whose stream the request came. */
  readonly serve: (
    answer: Inputs["answer"],
    method: string,
    params: JsonObject,
    during: number | undefined
  ) => Answer | undefined
}

const relatedTask = "io.modelcontextprotocol/related-task"

const declines: FormHandler = () => Effect.succeed({ action: "decline" })

/** The answer to a request that belongs to a task must name that task too. */
const relate = (task: unknown, answer: Answer): Answer =>
  isObject(task)
    ? Effect.map(answer, (result) => ({ ...result, _meta: { ...result._meta, [relatedTask]: task } }))
    : answer

const taskOf = ({ outgoing }: Pending): unknown => childOf(childOf(outgoing.message, "params"), "taskId")

export const make = (context: ClientContext, calls: Calls): ServerRequests => {
  const formHandlers = new Map<number, FormHandler>()
  /** Each open form, with the calls that it may be for. */
  const forms = new Set<{ readonly ids: Set<number>; readonly closed: Latch.Latch }>()
  /** Until when the server may still ask on behalf of a call that has been given up. */
  let unsureUntil = -Infinity

  /** A form closes once every call that it may be for has been given up. */
  const whileWanted = (candidates: ReadonlyArray<Pending>, answer: Answer): Answer => {
    const form = { ids: new Set(candidates.map(({ key }) => key)), closed: Latch.makeUnsafe() }
    forms.add(form)
    const closed = Effect.as(form.closed.await, { action: "cancel" })
    return Effect.ensuring(
      Effect.raceFirst(answer, closed),
      Effect.sync(() => forms.delete(form))
    )
  }

  const failIfLate = (owner: Pending, input: string, answer: Answer): Answer =>
    Effect.tapError(answer, (error) =>
      Effect.sync(() => {
        if (error !== tooLate) return
        const refusal = new InputRefused({ server: context.name, method: owner.method, input, reason: error.message })
        // The table of calls passes an error on unread, and `McpConnection` declares this one.
        calls.abandon(owner, Exit.fail(refusal) as unknown as Outcome)
      })
    )

  const unclaimed = (): FormHandler => {
    context.report("Refused", "a form was declined, because the server did not show which call it belongs to")
    return declines
  }

  return {
    formHandlers,
    abandoned: (id) => {
      unsureUntil = context.now() + context.timeout
      for (const form of forms) if (form.ids.delete(id) && form.ids.size === 0) Latch.openUnsafe(form.closed)
    },
    serve: (answerOf, method, params, during) => {
      if (method === "ping") return Effect.succeed({})
      const task = childOf(params._meta, relatedTask)
      const taskId = childOf(task, "taskId")
      const pending = calls.all()
      const candidates = pending.filter((call) =>
        during !== undefined
          ? call.key === during
          : taskId !== undefined
            ? taskOf(call) === taskId
            : call.key >= 0 && call.method !== "ping"
      )
      const isSure = candidates.length === 1 && ((during ?? taskId) !== undefined || context.now() >= unsureUntil)
      const owner = isSure ? candidates[0] : undefined
      const isForm = method === "elicitation/create"
      const answer =
        answerOf(method, params, owner && formHandlers.get(owner.key)) ??
        (isForm && formHandlers.size > 0 ? answerOf(method, params, unclaimed()) : undefined)
      if (answer === undefined || method === "roots/list") return answer && relate(task, answer)
      const bounded = owner ? failIfLate(owner, method, answer) : answer
      const held = (during === undefined ? pending : candidates).map(({ deadline }) => deadline)
      return calls.deadlines.hold(held, relate(task, isForm ? whileWanted(candidates, bounded) : bounded))
    }
  }
}
