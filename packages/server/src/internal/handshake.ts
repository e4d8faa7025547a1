/** 2024-11-05 to 2025-11-25: a session opened by `initialize`, in which the server sends requests of its own. */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Scope from "#effect/Scope"
import { asObject, type JsonObject } from "#base/json"
import { statelessVersion } from "#protocol/revisions"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { ProtocolVersion } from "effect-mcp-client/McpSchema"
import {
  type Caller,
  type Era,
  isLogLevel,
  type Job,
  log,
  makeContext,
  maxSubscriptions,
  type Reply,
  type Request,
  tooManySubscriptions
} from "./era.js"
import type { Connection } from "./context.js"
import { startTask } from "./job.js"
import type { State } from "./state.js"

const related = (task: Job, body: JsonObject): JsonObject => ({
  ...body,
  _meta: { ...asObject(body._meta), "io.modelcontextprotocol/related-task": { taskId: task.id } }
})

const taskOf = (state: State, task: Job): JsonObject => ({
  ...task.snapshot(),
  ...(task.outcome().result?.isError === true && { status: "failed" }),
  ttl: null,
  pollInterval: state.pollIntervalMs
})

/** Waits for a task to end, and meanwhile puts its questions to the client that is waiting. */
const resultOf = (task: Job, connection: Connection): Reply =>
  Effect.flatMap(task.paused, () => {
    const { error, result } = task.outcome()
    if (result) return Effect.succeed(related(task, result))
    if (error) return Effect.fail(error)
    if (task.snapshot().status === "cancelled") return Effect.fail(Rpc.invalidParams("The task was cancelled"))
    return Effect.forEach(
      Object.entries(task.inputRequests()),
      ([key, { method, params }]) =>
        Effect.flatMap(Effect.result(connection.request(method, related(task, params))), (answer) =>
          task.answer(key, answer._tag === "Success" ? Exit.succeed(answer.success) : Exit.fail(answer.failure))
        ),
      { concurrency: "unbounded" }
    ).pipe(Effect.andThen(resultOf(task, connection)))
  })

const handleTask = (state: State, { connection, method, params }: Request): Reply => {
  if (method === "tasks/list") {
    const tasks = Array.from(state.tasks.values(), (task) => taskOf(state, task))
    return state.page(params, "tasks", tasks)
  }
  const task = state.tasks.get(params.taskId)
  if (task === undefined) return Effect.fail(Rpc.invalidParams("Unknown task"))
  if (method === "tasks/get") return Effect.succeed(taskOf(state, task))
  if (method === "tasks/result") return resultOf(task, connection)
  return ["working", "input_required"].includes(task.snapshot().status)
    ? Effect.map(task.cancel, () => taskOf(state, task))
    : Effect.fail(Rpc.invalidParams("The task has ended"))
}

export const make = (state: State, connection: Connection): Era => {
  const offered = state.protocols.filter((one) => one !== statelessVersion)
  let protocol: ProtocolVersion = offered[0] ?? "2025-11-25"
  const subscribed = new Map<unknown, Scope.Closeable>()
  /** The client's capabilities, once it has introduced itself. */
  let client: JsonObject | undefined
  let logLevel: unknown = "debug"

  const callerOf = (request: Request): Caller => ({
    ...request,
    meta: asObject(request.params._meta),
    capabilities: client ?? {},
    logLevel: () => logLevel
  })

  const direct = (request: Request): Reply => {
    const caller = callerOf(request)
    const context = makeContext(
      protocol,
      () => caller,
      ({ method, params }) => request.connection.request(method, params)
    )
    return state.handle(request, context, protocol)
  }

  const callTool = (request: Request): Reply => {
    const support = state.taskSupportOf(String(request.params.name))
    const wanted = request.params.task !== undefined
    if (support === (wanted ? "forbidden" : "required")) {
      return Effect.fail(Rpc.methodNotFound(`This tool ${wanted ? "cannot" : "must"} be called as a task`))
    }
    if (!wanted) return direct(request)
    return Effect.map(startTask(state, protocol, request, callerOf(request)), (task) => ({ task: taskOf(state, task) }))
  }

  const done = (change: () => unknown): Reply => Effect.as(Effect.sync(change), {})

  const unsubscribe = (uri: unknown): Effect.Effect<void> => {
    const scope = subscribed.get(uri)
    subscribed.delete(uri)
    return scope ? Scope.close(scope, Exit.void) : Effect.void
  }

  const subscribe = (uri: string): Reply =>
    Effect.suspend(() => {
      if (subscribed.has(uri)) return Effect.succeed({})
      if (subscribed.size >= maxSubscriptions) return Effect.fail(tooManySubscriptions)
      return Effect.flatMap(Scope.fork(state.scope), (scope) => {
        subscribed.set(uri, scope)
        return Effect.as(
          Effect.onError(Scope.provide(state.watch(uri), scope), () => unsubscribe(uri)),
          {}
        )
      })
    })

  const handle = (request: Request): Reply => {
    const { method, params } = request
    if (method === "ping") return Effect.succeed({})
    if (method === "initialize") {
      protocol = offered.find((one) => one === params.protocolVersion) ?? protocol
      return Effect.map(state.describe(protocol), (description) => {
        client = asObject(params.capabilities)
        return { protocolVersion: protocol, serverInfo: state.info, ...description }
      })
    }
    if (method === "server/discover") return Effect.fail(Rpc.methodNotFound())
    if (client === undefined) return Effect.fail(Rpc.invalidRequest("Send initialize first"))
    const knowsTasks = protocol === "2025-11-25"
    switch (method) {
      case "logging/setLevel":
        return isLogLevel(params.level) ? done(() => (logLevel = params.level)) : Effect.fail(Rpc.invalidParams())
      case "resources/subscribe":
        return subscribe(String(params.uri))
      case "resources/unsubscribe":
        return Effect.as(unsubscribe(params.uri), {})
      case "tools/call":
        return knowsTasks ? callTool(request) : direct(request)
      case "tasks/list":
      case "tasks/get":
      case "tasks/result":
      case "tasks/cancel":
        return knowsTasks ? handleTask(state, request) : Effect.fail(Rpc.methodNotFound())
      default:
        return direct(request)
    }
  }

  return {
    handle,
    subscriptions: () => subscribed.size,
    end: () => [...subscribed.keys()].forEach((uri) => Effect.runFork(unsubscribe(uri))),
    announce: (change) => {
      if (client === undefined) return Effect.void
      switch (change._tag) {
        case "List":
          return connection.notify(`notifications/${change.list}/list_changed`)
        case "Resource":
          return subscribed.has(change.uri)
            ? connection.notify("notifications/resources/updated", { uri: change.uri })
            : Effect.void
        case "Log":
          return log(connection, logLevel, change.message)
        case "Task":
          return change.task.caller.connection.index === connection.index
            ? connection.notify("notifications/tasks/status", taskOf(state, change.task))
            : Effect.void
      }
    }
  }
}
