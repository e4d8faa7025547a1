/** One connection to a server, before its era is known: the endpoint, and where each notification goes. */
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import type * as Scope from "#effect/Scope"
import { isObject, type JsonObject, mapStrings } from "#base/json"
import * as Endpoint from "#jsonrpc/peer/endpoint"
import { reader, type Reader } from "#protocol/decode"
import type { Cancellation } from "effect-mcp-client/jsonrpc/Peer"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { RpcError, TransportError } from "effect-mcp-client/jsonrpc/RpcError"
import { LogMessage, Progress } from "effect-mcp-client/McpSchema"
import type { Host, Topic } from "../context/context.js"
import type { Answer, Inputs } from "../context/inputs.js"

export interface Link {
  readonly endpoint: Endpoint.Endpoint
  /** Whether each message travels alone, as over HTTP. */
  readonly isHttp: boolean
  /** Who listens to each progress token. A token is the id of the request that carried it. */
  readonly progress: Map<number, (progress: Progress) => void>
  /** Hear every notification. */
  readonly listeners: Set<(method: string, params: JsonObject) => void>
  /** Whether a cancelled call is announced. Off until the era is known. `initialize` never is. */
  announcesCancel: boolean
  /** Whether the revision allows only one block in a sampled message. */
  takesOneBlock: boolean
  /** A request of the client's own, with the default timeout and no retry. */
  readonly request: (method: string, params: JsonObject) => Effect.Effect<unknown, RpcError>
  readonly notify: (method: string) => Effect.Effect<unknown, RpcError>
}

const cancellation: Cancellation = {
  method: "notifications/cancelled",
  params: (requestId) => ({ requestId }),
  idOf: (params) => (isObject(params) ? params.requestId : undefined)
}

const readProgress = reader(Progress, { lenient: true })
const readLog = reader(LogMessage, { lenient: true })

/** An id of ours inside a notification, where a server may have turned it into a string. */
export const ownId = (id: unknown): number =>
  typeof id === "string" && id !== "" ? Number(id) : typeof id === "number" ? id : NaN

const topicOf = (method: string, { uri }: JsonObject): Topic | undefined => {
  switch (method) {
    case "notifications/tools/list_changed":
      return "tools"
    case "notifications/prompts/list_changed":
      return "prompts"
    case "notifications/resources/list_changed":
      return "resources"
    case "notifications/resources/updated":
      return typeof uri === "string" ? { uri } : undefined
    default:
      return undefined
  }
}

const route = (host: Host, link: Link, method: string, params: JsonObject): void => {
  const read = <A>(reader: Reader<A>, use: (value: A) => void): void =>
    Result.match(host.readNow(reader, method, { ...params }), {
      onFailure: (error) => host.report("Skipped", error.message),
      onSuccess: use
    })

  if (method === "notifications/progress") {
    const token = ownId(params.progressToken)
    const { calls } = link.endpoint
    const pending = calls.find(token)
    if (pending) calls.deadlines.extend(pending.deadline)
    const listener = link.progress.get(token)
    if (listener) read(readProgress, ({ message, progress, total }) => listener({ progress, total, message }))
  } else if (method === "notifications/message") {
    read(readLog, ({ data, level, logger }) =>
      host.logs.publish({ level, ...(logger && { logger: host.mask(logger) }), data: mapStrings(data, host.mask) })
    )
  } else {
    const topic = topicOf(method, params)
    if (topic) for (const listener of host.changeListeners) listener(topic)
    for (const listener of link.listeners) listener(method, params)
  }
}

const relatedTask = "io.modelcontextprotocol/related-task"

/** The answer to a request that belongs to a task must name that task too. */
const relate = ({ _meta }: JsonObject, answer: Answer): Answer =>
  isObject(_meta) && isObject(_meta[relatedTask])
    ? Effect.map(answer, (result) => ({ ...result, _meta: { ...result._meta, [relatedTask]: _meta[relatedTask] } }))
    : answer

const serve = (link: Link, inputs: Inputs, method: string, params: JsonObject): Answer | undefined => {
  if (method === "ping") return Effect.succeed({})
  const answer = inputs.answer(method, params, link.takesOneBlock)
  if (answer === undefined) return undefined
  const { calls } = link.endpoint
  // The request does not say which call it belongs to. It can only be one that is pending now.
  const held = method === "roots/list" ? [] : calls.all().map((pending) => pending.deadline)
  return calls.deadlines.hold(held, relate(params, answer))
}

export const open = (host: Host, inputs: Inputs): Effect.Effect<Link, TransportError, Scope.Scope> => {
  let opened: Link | undefined
  const options: Endpoint.Options = {
    name: host.name,
    protocol: "mcp",
    profile: Rpc.mcp,
    limits: host.limits,
    cancellation,
    announcesCancel: (method) => opened?.announcesCancel === true && method !== "initialize",
    onDiagnostic: host.diagnostics.publish
  }
  return Endpoint.make(host.transport, options, (endpoint) => {
    const { calls } = endpoint
    const timeouts = { timeout: host.timeout, maxTotalTimeout: Infinity }
    const link: Link = {
      endpoint,
      isHttp: endpoint.connection._tag === "Exchanges",
      progress: new Map(),
      listeners: new Set(),
      announcesCancel: false,
      takesOneBlock: false,
      request: (method, params) =>
        Effect.suspend(() => calls.call({ id: endpoint.nextId(), method, params, timeouts })),
      notify: (method) => calls.call({ id: undefined, method, params: undefined, timeouts })
    }
    opened = link
    const handlers: Endpoint.Handlers = {
      onRequest: (method, params) => serve(link, inputs, method, isObject(params) ? params : {}),
      onNotification: (method, raw) => {
        const params = isObject(raw) ? raw : undefined
        host.notifications.publish({ method, params })
        route(host, link, method, params ?? {})
      }
    }
    return [link, handlers]
  })
}
