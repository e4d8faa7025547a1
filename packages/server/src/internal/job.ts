/**
 * A handler that outlives its request: between rounds of input, or as a task.
 *
 * It runs once, in a fiber of its own. Asking for input parks it until a later request brings the answer, so nothing
 * that it did before is done again.
 */
import * as Cause from "#effect/Cause"
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Fiber from "#effect/Fiber"
import type * as Scope from "#effect/Scope"
import { currentMillis } from "#major/clock"
import * as Deferred from "#major/deferred"
import * as Latch from "#major/latch"
import type { JsonObject } from "#base/json"
import type * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { ProtocolVersion, TaskStatus } from "effect-mcp-client/McpSchema"
import { errorOf } from "./connection.js"
import { type Caller, type InputRequest, type Job, makeContext, type Reply, type Request } from "./era.js"
import type { Context } from "./context.js"
import type { State } from "./state.js"

export interface Options {
  readonly id: string
  readonly protocol: ProtocolVersion
  readonly scope: Scope.Scope
  readonly caller: Caller
  readonly run: (context: Context) => Reply
  readonly onChange?: (job: Job) => Effect.Effect<void>
}

type Waiting = { readonly request: InputRequest; readonly answer: Deferred.Deferred<unknown, Rpc.ErrorObject> }

export const start = ({ caller, id, onChange, protocol, run, scope }: Options): Effect.Effect<Job> =>
  Effect.gen(function* () {
    const clock = yield* Clock.clockWith(Effect.succeed)
    const now = () => currentMillis(clock)
    const waiting = new Map<string, Waiting>()
    const paused = Latch.makeUnsafe()
    const createdAt = now()
    let lastUpdatedAt = createdAt
    let statusMessage: string | undefined
    let exit: Exit.Exit<JsonObject, Rpc.ErrorObject> | undefined
    let asked = 0

    const outcome: Job["outcome"] = () => {
      if (exit === undefined || Exit.hasInterrupts(exit)) return {}
      return Exit.isSuccess(exit) ? { result: exit.value } : { error: errorOf(Cause.squash(exit.cause)) }
    }
    const status = (): TaskStatus => {
      if (exit === undefined) return waiting.size > 0 ? "input_required" : "working"
      return Exit.isSuccess(exit) ? "completed" : Exit.hasInterrupts(exit) ? "cancelled" : "failed"
    }
    const change = (update: () => unknown): Effect.Effect<void> =>
      Effect.suspend(() => {
        update()
        lastUpdatedAt = now()
        return Effect.andThen(onChange?.(job) ?? Effect.void, status() === "working" ? paused.close : paused.open)
      })
    const forget = (key: string) => Effect.suspend(() => (waiting.delete(key) ? change(() => {}) : Effect.void))

    const job: Job = {
      id,
      caller,
      outcome,
      snapshot: () => ({
        taskId: id,
        status: status(),
        statusMessage: outcome().error?.message ?? statusMessage,
        createdAt: new Date(createdAt).toISOString(),
        lastUpdatedAt: new Date(lastUpdatedAt).toISOString()
      }),
      inputRequests: () => Object.fromEntries([...waiting].map(([key, { request }]) => [key, request])),
      answer: (key, answer) =>
        Effect.suspend(() => {
          const input = waiting.get(key)
          return input ? Effect.tap(forget(key), Deferred.done(input.answer, answer)) : Effect.void
        }),
      // The yield lets questions that are asked side by side go out together.
      paused: Effect.flatMap(paused.await, () =>
        exit ? Effect.void : Effect.flatMap(Effect.yieldNow, () => (status() === "working" ? job.paused : Effect.void))
      ),
      cancel: Effect.suspend(() =>
        Effect.andThen(Fiber.interrupt(fiber), Effect.flatMap(Effect.exit(Effect.interrupt), end))
      )
    }
    const end = (how: Exit.Exit<JsonObject, Rpc.ErrorObject>) =>
      Effect.suspend(() => (exit === undefined ? change(() => (exit = how)) : Effect.void))

    const park = (request: InputRequest, given: string | undefined): Reply<unknown> =>
      Effect.flatMap(Deferred.make<unknown, Rpc.ErrorObject>(), (answer) => {
        const key = given === undefined || waiting.has(given) ? `input-${++asked}` : given
        const post = change(() => waiting.set(key, { request, answer }))
        return Effect.ensuring(Effect.andThen(post, Deferred.await(answer)), forget(key))
      })
    const context = makeContext(protocol, () => job.caller, park)
    const { progress } = context
    const noting: Pick<Context, "progress"> = {
      progress: (event) =>
        Effect.andThen(
          change(() => (statusMessage = event.message ?? statusMessage)),
          progress(event)
        )
    }
    const fiber: Fiber.Fiber<unknown, unknown> = yield* run(Object.assign(context, noting)).pipe(
      Effect.interruptible,
      Effect.onExit(end),
      Effect.forkIn(scope)
    )
    return job
  })

/** Runs a request as a task, which goes on after the reply. */
export const startTask = (
  state: State,
  protocol: ProtocolVersion,
  request: Request,
  caller: Caller
): Effect.Effect<Job> =>
  start({
    id: state.nextId("task"),
    protocol,
    scope: state.scope,
    caller,
    run: (context) => state.handle(request, context, protocol),
    onChange: (task) => state.announce({ _tag: "Task", task })
  }).pipe(Effect.tap((task) => Effect.sync(() => state.tasks.set(task.id, task))))
