/** What `McpTask` calls. */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import type { JsonObject } from "#base/json"
import type { McpError } from "effect-mcp-client/McpError"
import type { CallToolResult, Task } from "effect-mcp-client/McpSchema"
import type { Started } from "../context/model.js"
import type { CallOptions } from "../context/options.js"
import { decodeReply } from "../session/sender.js"
import type { FeatureDeps } from "./deps.js"
import { isOver, pollInterval, type Tasks } from "./tasks.js"
import type { Tools } from "./tools.js"

export interface TaskApi {
  readonly start: <E, R>(
    name: string,
    args: JsonObject | undefined,
    options: CallOptions<E, R> | undefined
  ) => Effect.Effect<Started, McpError | E, R>
  readonly get: (taskId: string, options: CallOptions | undefined) => Effect.Effect<Task, McpError>
  readonly watch: (taskId: string, options: CallOptions | undefined) => Stream.Stream<Task, McpError>
  readonly result: (taskId: string, options: CallOptions | undefined) => Effect.Effect<CallToolResult, McpError>
  readonly cancel: Tasks["cancel"]
}

export const make = ({ context, operations: { run } }: FeatureDeps, tools: Tools, tasks: Tasks): TaskApi => {
  const get: TaskApi["get"] = (taskId, options) =>
    run({ method: "tasks/get" }, options, (operation) => tasks.get(operation, taskId))
  return {
    start: (name, args, options) => run({ method: "tools/call", target: name }, options, tools.start(name, args)),
    get,
    watch: (taskId, options) =>
      Stream.suspend(() => {
        let wait = 0
        return Stream.fromEffectRepeat(Effect.suspend(() => Effect.delay(get(taskId, options), wait))).pipe(
          Stream.tap((task) => Effect.sync(() => (wait = pollInterval(task)))),
          Stream.takeUntil(isOver),
          Stream.changesWith((a, b) => a.status === b.status && a.statusMessage === b.statusMessage)
        )
      }),
    result: (taskId, options) =>
      run({ method: "tasks/result" }, options, (operation) =>
        Effect.flatMap(tasks.follow(operation, taskId), (last) =>
          decodeReply(context, { ...last, message: { method: "tools/call" } }, last.session.era.tools.decodeResult)
        )
      ),
    cancel: tasks.cancel
  }
}
