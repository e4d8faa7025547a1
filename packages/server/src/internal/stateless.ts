/** 2026-07-28: each request stands alone, and the server asks for input in its results. */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Fiber from "#effect/Fiber"
import { constVoid } from "#effect/Function"
import { interruptUnsafe } from "#major/fiber"
import { asList, asObject, type JsonObject } from "#base/json"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import {
  type Caller,
  capabilityMissing,
  type Change,
  type Era,
  type Job,
  log,
  makeContext,
  maxSubscriptions,
  tooManySubscriptions,
  type Reply,
  type Request
} from "./era.js"
import * as Jobs from "./job.js"
import type { Connection } from "./context.js"
import type { State } from "./state.js"

const protocol = "2026-07-28"
const key = (name: string): string => `io.modelcontextprotocol/${name}`
const tasksExtension = { [key("tasks")]: {} }

const isCacheable = (method: string): boolean => /\/(list|read|discover)$|^skills\/get$/.test(method)

const taskOf = (state: State, task: Job): JsonObject => {
  const snapshot = task.snapshot()
  const inputRequests = snapshot.status === "input_required" ? task.inputRequests() : undefined
  return { ...snapshot, ...task.outcome(), inputRequests, ttlMs: null, pollIntervalMs: state.pollIntervalMs }
}

const supply = (job: Job, params: JsonObject): Effect.Effect<void> =>
  Effect.forEach(
    Object.entries(asObject(params.inputResponses)),
    ([name, answer]) => job.answer(name, Exit.succeed(answer)),
    { discard: true }
  )

const maxRounds = 1000
const roundTimeout = "24 hours"

/**
 * Keeps a call for its next round, and gives the `requestState` for that. A client need not come back, so the oldest, or one
 * that is too old, is cancelled.
 */
const park = ({ nextId, rounds, scope }: State, job: Job, subject: string): Effect.Effect<string> =>
  Effect.gen(function* () {
    const id = nextId("round")
    const expire = Effect.suspend(() => (rounds.delete(id) ? job.cancel : Effect.void))
    const expiry = yield* Effect.forkIn(Effect.interruptible(Effect.delay(expire, roundTimeout)), scope)
    const [[oldestId, oldest] = []] = rounds.set(id, { job, subject, expiry })
    if (oldest && rounds.size > maxRounds && rounds.delete(oldestId))
      yield* Effect.andThen(Fiber.interrupt(oldest.expiry), oldest.job.cancel)
    return id
  })

/** Runs a call, or resumes it, until it ends or needs input. */
const round = (state: State, request: Request, caller: Caller): Reply =>
  Effect.gen(function* () {
    const { requestState } = request.params
    const run: Jobs.Options["run"] = (context) => state.handle(request, context, protocol)
    const subject = JSON.stringify([request.method, request.params.name, request.params.uri, request.user])
    const waiting = state.rounds.get(requestState)
    const job =
      requestState === undefined
        ? yield* Jobs.start({ id: "", protocol, scope: state.scope, caller, run })
        : waiting?.subject === subject
          ? waiting.job
          : undefined
    if (job === undefined) return yield* Effect.fail(Rpc.invalidParams("Unknown requestState"))
    if (state.rounds.delete(requestState)) interruptUnsafe(waiting?.expiry)
    job.caller = caller
    yield* Effect.onInterrupt(Effect.andThen(supply(job, request.params), job.paused), () => job.cancel)
    const { error, result } = job.outcome()
    if (result) return result
    if (job.snapshot().status !== "input_required") return yield* Effect.fail(error ?? Rpc.internalError("Interrupted"))
    return {
      resultType: "input_required",
      inputRequests: job.inputRequests(),
      requestState: yield* park(state, job, subject)
    }
  })

const callTool = (state: State, request: Request, caller: Caller): Reply => {
  const support = state.taskSupportOf(String(request.params.name))
  const declared = key("tasks") in asObject(caller.capabilities.extensions)
  if (support === "required" && !declared) return Effect.fail(capabilityMissing({ extensions: tasksExtension }))
  if (support === "forbidden" || !declared) return round(state, request, caller)
  // The request ends here, and its progress and logs with it.
  const quiet = { ...caller, meta: { ...caller.meta, progressToken: undefined }, logLevel: () => undefined }
  return Effect.map(Jobs.startTask(state, protocol, request, quiet), (task) => ({
    resultType: "task",
    ...taskOf(state, task)
  }))
}

const handleTask = (state: State, { method, params }: Request): Reply => {
  const task = state.tasks.get(params.taskId)
  if (task === undefined) return Effect.fail(Rpc.invalidParams("Unknown task"))
  if (method === "tasks/get") return Effect.succeed(taskOf(state, task))
  return Effect.as(method === "tasks/update" ? supply(task, params) : task.cancel, {})
}

/** The notification that a change brings to a listener with this filter, if any. */
const noticeOf = (
  state: State,
  change: Exclude<Change, { _tag: "Log" }>,
  filter: JsonObject
): readonly [string, JsonObject] | false => {
  const lists = (field: string, value: string) => [filter[field]].flat().includes(value)
  switch (change._tag) {
    case "List":
      return filter[`${change.list}ListChanged`] === true && [`notifications/${change.list}/list_changed`, {}]
    case "Resource":
      return lists("resourceSubscriptions", change.uri) && ["notifications/resources/updated", { uri: change.uri }]
    case "Task":
      return lists("taskIds", change.task.id) && ["notifications/tasks", taskOf(state, change.task)]
  }
}

export const make = (state: State, connection: Connection): Era => {
  /** The requests under way that have asked for the log. */
  const logging = new Set<Caller>()
  const listeners = new Map<Rpc.Id, JsonObject>()
  const tell = (id: Rpc.Id, method: string, params: JsonObject) =>
    connection.notify(method, { ...params, _meta: { [key("subscriptionId")]: id } })

  /** A resource that cannot be watched is left out of what is granted. */
  const listen = (id: Rpc.Id, asked: JsonObject): Reply<never> =>
    Effect.gen(function* () {
      const uris = asList(asked.resourceSubscriptions).map(String)
      if (uris.length > maxSubscriptions) return yield* Effect.fail(tooManySubscriptions)
      const [granted] = yield* Effect.partition(uris, (uri) => Effect.as(state.watch(uri), uri))
      const notifications = uris.length > 0 ? { ...asked, resourceSubscriptions: granted } : asked
      yield* Effect.acquireRelease(
        Effect.sync(() => listeners.set(id, notifications)),
        () => Effect.sync(() => listeners.delete(id))
      )
      return yield* Effect.andThen(
        tell(id, "notifications/subscriptions/acknowledged", { notifications }),
        Effect.never
      )
    }).pipe(Effect.scoped)

  const dispatch = (request: Request, caller: Caller): Reply => {
    switch (request.method) {
      case "server/discover":
        return Effect.map(state.describe(protocol), (description) => ({
          supportedVersions: state.protocols,
          ...description
        }))
      case "subscriptions/listen":
        return listen(request.id, asObject(request.params.notifications))
      case "tools/call":
        return callTool(state, request, caller)
      case "prompts/get":
      case "resources/read":
        return round(state, request, caller)
      case "tasks/get":
      case "tasks/update":
      case "tasks/cancel":
        return handleTask(state, request)
      default: {
        const cannotAsk = () => Effect.fail(Rpc.internalError(`${request.method} cannot ask for input`))
        return state.handle(
          request,
          makeContext(protocol, () => caller, cannotAsk),
          protocol
        )
      }
    }
  }

  const finish = (method: string, result: JsonObject): JsonObject => ({
    resultType: "complete",
    ...(isCacheable(method) && result.resultType === undefined && state.caching),
    ...result,
    ...(method === "server/discover" && { _meta: { [key("serverInfo")]: state.info } })
  })

  const handle = (request: Request): Reply => {
    const { method, params } = request
    const meta = asObject(params._meta)
    const requested = method === "initialize" ? params.protocolVersion : meta[key("protocolVersion")]
    if (method === "initialize" && state.protocols.length > 1) return Effect.fail(Rpc.methodNotFound())
    if (method === "initialize" || (requested !== undefined && requested !== protocol)) {
      const data = { supported: state.protocols, requested }
      return Effect.fail({ code: -32022, message: "Unsupported protocol version", data })
    }
    if (requested === undefined || meta[key("clientCapabilities")] === undefined) {
      return Effect.fail(Rpc.invalidParams("_meta needs the protocol version and the client's capabilities"))
    }
    const declared = asObject(meta[key("clientCapabilities")])
    const caller = { ...request, meta, capabilities: declared, logLevel: () => meta[key("logLevel")] }
    const reply = Effect.map(dispatch(request, caller), (result) => finish(method, result))
    if (caller.logLevel() === undefined || method === "subscriptions/listen") return reply
    logging.add(caller)
    return Effect.ensuring(
      reply,
      Effect.sync(() => logging.delete(caller))
    )
  }

  return {
    handle,
    subscriptions: () => listeners.size,
    end: constVoid,
    announce: (change) =>
      change._tag === "Log"
        ? Effect.forEach([...logging].slice(0, 1), (one) => log(one.connection, one.logLevel(), change.message), {
            discard: true
          })
        : Effect.forEach(
            [...listeners],
            ([id, filter]) => {
              const notice = noticeOf(state, change, filter)
              return notice ? tell(id, ...notice) : Effect.void
            },
            { discard: true }
          )
  }
}
