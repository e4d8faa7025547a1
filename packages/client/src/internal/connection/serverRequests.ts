/**
 * Works out which call a request of a handshake server belongs to, and answers it on that call's behalf.
 *
 * Over HTTP a request may come on the stream of its call, and one for a task names that task. Any other can only be
 * guessed at, and a guess must never reach a call's own handler.
 */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Latch from "#major/latch"
import { childOf, isObject, type JsonObject } from "#base/json"
import type { Call, Calls, Outcome, Pending } from "#jsonrpc/peer/calls"
import type { RpcError } from "effect-mcp-client/jsonrpc/RpcError"
import { type InputRefused, LimitExceeded } from "effect-mcp-client/McpError"
import type { Account, Allowance } from "../context/allowance.js"
import type { Answer } from "../context/answer.js"
import type { ClientContext } from "../context/context.js"
import { type FormHandler, inputRefused, type Inputs, type Own, tooLate } from "../context/inputs.js"
import { refused } from "../context/sampling.js"
import * as Orphans from "./orphans.js"

export interface ServerRequests {
  readonly call: (call: Call, account?: Account) => Effect.Effect<unknown, RpcError>
  /** The handlers of each call that has its own, by the id of its request. */
  readonly handlers: Map<number, Own>
  /** Notes that the caller of a request has given up. */
  readonly abandoned: (id: number, method: string) => void
  /** Notes that the server has ended such a request after all. */
  readonly answered: (id: unknown) => void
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

export const make = (context: ClientContext, calls: Calls, allowance: Allowance | undefined): ServerRequests => {
  const handlers = new Map<number, Own>()
  const accounts = new Map<number | undefined, Account>()
  /** Each form or sample that is being answered, with the calls that it may be for. */
  const open = new Set<{ readonly ids: Set<number>; readonly closed: Latch.Latch }>()
  const orphans = Orphans.make(context)

  /** An answer gives way to `otherwise` once every call that it may be for has been given up. */
  const whileWanted = (candidates: ReadonlyArray<Pending>, answer: Answer, otherwise: Answer): Answer => {
    const request = { ids: new Set(candidates.map(({ key }) => key)), closed: Latch.makeUnsafe() }
    open.add(request)
    const closed = Effect.andThen(request.closed.await, otherwise)
    return Effect.ensuring(
      Effect.raceFirst(answer, closed),
      Effect.sync(() => open.delete(request))
    )
  }

  const fail = (owner: Pending, error: InputRefused | LimitExceeded): void =>
    // The table of calls passes an error on unread, and `McpConnection` declares these.
    calls.abandon(owner, Exit.fail(error) as unknown as Outcome)

  const failIfLate = (owner: Pending, input: string, answer: Answer): Answer =>
    Effect.tapError(answer, (error) =>
      Effect.sync(() => {
        if (error === tooLate) fail(owner, inputRefused(context.name, owner.method, input, error))
      })
    )

  const tooManySamples = (owner: Pending | undefined): Answer => {
    const limit = context.limits.maxSamples
    context.report("Refused", `a request for a sample was refused, because \`limits.maxSamples\` is ${limit}`)
    if (owner && accounts.has(owner.key)) {
      fail(owner, new LimitExceeded({ server: context.name, method: owner.method, option: "maxSamples", limit }))
    }
    return Effect.fail({ ...refused, message: `${refused.message}: it allows ${limit} for each call` })
  }

  const settle = (id: number | undefined, isSuccess: boolean): void => {
    const account = accounts.get(id)
    if (account) allowance?.settle(account, isSuccess)
    accounts.delete(id)
  }

  const unclaimed = (): FormHandler => {
    context.report("Refused", "a form was declined, because the server did not show which call it belongs to")
    return declines
  }

  return {
    // A server can make the client fetch a list, so that earns it no samples.
    call: (call, account) =>
      allowance === undefined || account === undefined || call.method.endsWith("/list")
        ? calls.call(call)
        : Effect.acquireUseRelease(
            Effect.sync(() => accounts.set(call.id, account)),
            () => calls.call(call),
            (_, exit) => Effect.sync(() => settle(call.id, Exit.isSuccess(exit)))
          ),
    handlers,
    answered: orphans.remove,
    abandoned: (id, method) => {
      orphans.add(id, method)
      settle(id, false)
      for (const { closed, ids } of open) if (ids.delete(id) && ids.size === 0) Latch.openUnsafe(closed)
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
      const isTied = (during ?? taskId) !== undefined
      const isSure = candidates.length === 1 && (isTied || !orphans.mayAsk())
      const owner = isSure ? candidates[0] : undefined
      const isForm = method === "elicitation/create"
      const answer =
        answerOf(method, params, owner && handlers.get(owner.key)) ??
        (isForm && handlers.size > 0 ? answerOf(method, params, { onElicit: unclaimed() }) : undefined)
      if (answer === undefined || method === "roots/list") return answer && relate(task, answer)
      const payers = candidates.flatMap(({ key }) => accounts.get(key) ?? [])
      if (!isForm && allowance?.take(payers, isTied) === false) return tooManySamples(owner)
      const bounded = owner ? failIfLate(owner, method, answer) : answer
      const held = (during === undefined ? pending : candidates).map(({ deadline }) => deadline)
      const otherwise = isForm ? Effect.succeed({ action: "cancel" }) : Effect.fail(refused)
      return calls.deadlines.hold(held, relate(task, whileWanted(candidates, bounded, otherwise)))
    }
  }
}
