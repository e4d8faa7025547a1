/** Taking a call past `approve` and `around` hooks, from the outermost in. */
import * as Effect from "#effect/Effect"
import { isObject } from "#base/json"
import { snapshotOf } from "#base/snapshot"
import { CallRefused } from "effect-mcp-client/McpError"
import type { CallToolResult, JsonObject } from "effect-mcp-client/McpSchema"
import { type Call, makeCall, type Origin } from "./call.js"
import type { Guard, Route, Untyped, Verdict } from "./route.js"

export const cannotAsk =
  "it needs a person's approval, and this call cannot wait for one. `McpInput.start` on a source can."

export const hasHook = ({ around, judge }: Guard): boolean => around !== undefined || judge !== undefined

const approved = (
  verdict: Untyped<Verdict>,
  call: Call,
  origin: Origin,
  route: Route,
  goOn: () => Untyped<CallToolResult>
): Untyped<CallToolResult> =>
  Effect.matchEffect(verdict, {
    onFailure: (cause) => Effect.fail(new CallRefused({ ...origin, reason: "it could not be approved.", cause })),
    onSuccess: (said) => {
      if (said === true) return goOn()
      if (said === "ask" && route.ask) return Effect.flatMap(route.ask(call, origin), goOn)
      const reason = said === "ask" ? cannotAsk : isObject(said) ? said.reason : undefined
      return Effect.fail(new CallRefused({ ...origin, ...(reason && { reason }) }))
    }
  })

/** Call it inside a running step, since the first hook is called at once. */
export const throughHooks = (
  first: Call,
  origin: Origin,
  route: Route,
  send: (args: JsonObject) => Untyped<CallToolResult>
): Untyped<CallToolResult> => {
  const from = (at: number, call: Call): Untyped<CallToolResult> => {
    // V8 is slow to read a negative index.
    const guard = at < 0 ? undefined : route.guards[at]
    if (guard === undefined) return send(call.args)
    if (guard.judge) {
      const earlier = route.verdicts?.get(guard)
      route.verdicts?.delete(guard)
      const verdict = earlier && earlier.id === call.id ? earlier.verdict : guard.judge(call)
      return approved(verdict, call, origin, route, () => from(at - 1, call))
    }
    if (guard.around === undefined) return from(at - 1, call)
    return guard.around(call, (args) =>
      Effect.suspend(() =>
        from(at - 1, args ? makeCall(origin, call.tool, snapshotOf(args, Object.freeze), call.toolCallId) : call)
      )
    )
  }
  return from(route.guards.length - 1, first)
}

/** Nobody is asked about a call that another hook refuses. */
export const asksOf = (
  call: Call,
  route: Route,
  beneath?: Untyped<ReadonlyArray<string>>
): Untyped<ReadonlyArray<string>> =>
  Effect.gen(function* () {
    const ids: Array<string> = []
    for (const guard of route.guards.toReversed()) {
      if (guard.judge === undefined) continue
      const outcome = yield* Effect.result(guard.judge(call))
      route.verdicts?.set(guard, { id: call.id, verdict: Effect.fromResult(outcome) })
      const verdict = outcome._tag === "Success" && outcome.success
      if (verdict === "ask") ids.push(call.id)
      else if (verdict !== true) return []
    }
    return beneath ? [...ids, ...(yield* beneath)] : ids
  })
