/** Takes a call that can wait past a source's hooks, on its first step and on each later one. */
import * as Effect from "#effect/Effect"
import { quote } from "#base/text"
import { unwritable } from "#base/unwritable"
import { afterWaiting, type Send } from "#client/toolMembers"
import { notSent } from "#jsonrpc/errors"
import { type InvalidPayload, ToolChanged } from "effect-mcp-client/McpError"
import type { CallToolResult } from "effect-mcp-client/McpSchema"
import { digestOf } from "../calls/call.js"
import { enter } from "../calls/crossing.js"
import type { Foreign } from "../calls/foreign.js"
import { stoppable } from "../calls/pause.js"
import type { Options, Route, Untyped } from "../calls/route.js"
import { coreOf } from "../source.js"
import { type AnyStep, type State, storedOf } from "./format.js"
import { advance } from "./send.js"

const method = "tools/call"

export const madeElsewhere = (here: string, there: string): InvalidPayload =>
  notSent(here, method, ["paused", "server"], `the call was made to ${quote(there)}`)

/** A step holds nothing that storing it would change, and shares nothing with the caller's arguments. */
const asJson = (step: AnyStep): Effect.Effect<AnyStep, InvalidPayload> => {
  if (step._tag === "Done") return Effect.succeed(step)
  const { args, server, via } = step.paused
  return Effect.flatMap(
    Effect.try({
      try: () => storedOf(step),
      catch: () => notSent(server, method, ["arguments"], "they cannot be written as JSON")
    }),
    (stored) => {
      const issue = unwritable(args) ?? unwritable(via?.args ?? {})
      return issue ? notSent(server, method, ["arguments", ...issue.path], issue.reason) : Effect.succeed(stored)
    }
  )
}

export const run = <E, R>(
  source: Foreign,
  given: State,
  isResumed: boolean,
  options: Options
): Effect.Effect<AnyStep, E, R> => {
  const core = coreOf(source)
  const { args, name } = given.via
  return enter(core, name, (above) => {
    let state = given
    let owner: Untyped<string | undefined> = Effect.succeed(undefined)
    /** Hooks run again from their start, so one that runs the call more than once meets these first. */
    const toRepeat = [...(given.earlier ?? [])]

    /** What the hooks send after this is a new call. */
    const finish = (sent: string, result: CallToolResult) => {
      const { approved, earlier = [], owner, via, waitForTask } = state
      state = { via, responses: {}, approved, owner, waitForTask, earlier: [...earlier, { sent, result }] }
      return result
    }

    const stepped = stoppable<AnyStep, unknown, unknown>((stop) => {
      const sendNow: Send = (client, call, left) => {
        const server = client.context.name
        if (state.client !== undefined && state.client !== server) return madeElsewhere(server, state.client)
        const sent = digestOf(call.name, call.args ?? {})
        const at = toRepeat.findIndex((one) => one.sent === sent)
        const [repeated] = at < 0 ? [] : toRepeat.splice(at, 1)
        if (repeated) return Effect.succeed(repeated.result)
        // A task is running already, whatever a hook makes of its arguments now.
        if (toRepeat.length > 0 || (state.task === undefined && (state.sent ?? sent) !== sent))
          return Effect.fail(new ToolChanged({ server, tool: call.name }))
        const step = client.operations.run({ method, target: call.name }, left, (operation) =>
          // A connection learns of a new login only when it looks.
          Effect.andThen(
            state.owner === undefined ? Effect.void : client.supervisor.latest().connection.identity,
            Effect.suspend(() => advance(client, operation, call, state))
          )
        )
        return Effect.map(stop(step), (result) => finish(sent, result))
      }
      const send = isResumed ? afterWaiting(sendNow) : sendNow
      // Where only a form can be waited for, nothing is looked up that no hook needs.
      if (state.waitForTask === undefined) return core.call(name, args, options, { ...above, send })

      const ask: Route["ask"] = ({ args, id, tool }, origin) => {
        if (state.approved?.includes(id)) return Effect.void
        const paused = { version: 2, ...state, ...origin, args, forms: {}, approval: { id, tool } } as const
        return Effect.flatMap(state.owner ? Effect.succeed(state.owner) : owner, (owner) =>
          stop(Effect.succeed({ _tag: "ApprovalRequired", paused: { ...paused, owner } }))
        )
      }
      const resumed = { server: given.via.server, owner: given.owner }
      return Effect.flatMap(core.prepare(name, args, options, { ...above, send, ask, resumed }), (prepared) => {
        const { call, origin, run } = prepared
        const { id = call.id, server = origin.server } = state.via
        if (server !== origin.server) return madeElsewhere(origin.server, server)
        // A task is running already, whatever has become of its tool.
        if (id !== call.id && state.task === undefined) return Effect.fail(new ToolChanged(origin))
        state = { ...state, via: { name, args, server, id } }
        owner = prepared.owner ?? owner
        return run(options)
      })
    })
    return Effect.flatMap(stepped, asJson)
  })
}
