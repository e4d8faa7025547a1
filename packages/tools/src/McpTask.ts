/**
 * Tool calls that outlive a request. A task has an id, so it can be watched, cancelled, or picked up by another client.
 *
 * `callTool` already runs a task to its end where a tool needs one. Use this module to let go of it in between.
 *
 * While the client follows a task, `timeout` applies to each poll. Polls follow the server's interval, or come once a
 * second.
 */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { Opaque } from "#base/opaque"
import { isOver, pollInterval } from "#client/features/tasks"
import type { Send } from "#client/toolMembers"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type { McpError } from "effect-mcp-client/McpError"
import type { CallToolResult, Task } from "effect-mcp-client/McpSchema"
import { roadTo } from "./internal/calls/crossing.js"
import { done, stoppable } from "./internal/calls/pause.js"
import { coreOf } from "./internal/source.js"

/** What `start` gives: a task, or the result where the server ran the tool at once. */
export type Started =
  | { readonly _tag: "Task"; readonly task: Task }
  | { readonly _tag: "Done"; readonly result: CallToolResult }

/**
 * Calls a tool, as a task if the server will make one, and does not wait for that task.
 *
 * ```ts
 * const started = yield* McpTask.start(mcp, "render", { scene: "harbour" })
 * const result = started._tag === "Done" ? started.result : yield* McpTask.result(mcp, started.task.taskId)
 * ```
 *
 * On 2026-07-28 the server decides which calls become tasks. On 2025-11-25 the client lists the tools first and reads
 * `execution.taskSupport`: `callTool` makes a task if that is `required`, and `start` also if it is `optional`.
 */
export const start = <E = never, R = never>(
  client: McpClient,
  name: string,
  args?: { readonly [name: string]: unknown },
  options?: CallOptions<E, R>
): Effect.Effect<Started, McpError | NoInfer<E>, NoInfer<R>> =>
  stoppable<Started, McpError | E, R>((stop) => {
    const send: Send = ({ operations, tasks, tools }, call, given) =>
      stop(
        operations.run({ method: "tools/call", target: call.name }, given, (operation) =>
          tools.send(operation, { ...call, wantsTask: true }, (reply): Effect.Effect<Started, McpError> => {
            const created = tasks.createdBy(reply)
            return created
              ? Effect.map(created, (task) => ({ _tag: "Task", task }))
              : Effect.map(tools.complete(operation, reply), done)
          })
        )
      )
    return roadTo(coreOf(client))(name, args, options, send)
  })

/** Asks for the state of a task now. */
export const get = (client: McpClient, taskId: string, options?: CallOptions): Effect.Effect<Task, McpError> =>
  client[Opaque].operations.run({ method: "tasks/get" }, options, (operation) =>
    client[Opaque].tasks.get(operation, taskId)
  )

/** The state of a task and each change to it, until it ends. It only looks: `result` is what supplies input. */
export const watch = (client: McpClient, taskId: string, options?: CallOptions): Stream.Stream<Task, McpError> =>
  Stream.suspend(() => {
    let wait = 0
    return Stream.fromEffectRepeat(Effect.suspend(() => Effect.delay(get(client, taskId, options), wait))).pipe(
      Stream.tap((task) => Effect.sync(() => (wait = pollInterval(task)))),
      Stream.takeUntil(isOver),
      Stream.changesWith((a, b) => a.status === b.status && a.statusMessage === b.statusMessage)
    )
  })

/**
 * Waits for the result of a task, and answers its requests for input. Interrupting this leaves the task running.
 *
 * A failed task gives `RemoteError`, and a cancelled one gives `TaskCancelled`. The server decides whether an id
 * survives a restart.
 */
export const result = (
  client: McpClient,
  taskId: string,
  options?: CallOptions
): Effect.Effect<CallToolResult, McpError> => {
  const { operations, tasks, tools } = client[Opaque]
  return operations.run({ method: "tasks/result" }, options, (operation) =>
    Effect.flatMap(tasks.follow(operation, taskId), (ending) => tools.finish(operation, ending, undefined))
  )
}

/** Asks the server to stop a task. It may finish all the same. */
export const cancel = (client: McpClient, taskId: string, options?: CallOptions): Effect.Effect<void, McpError> =>
  client[Opaque].tasks.cancel(taskId, options)
