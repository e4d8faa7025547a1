/** One connection to a server, in MCP's terms: its calls, the server's requests, and where each notification goes. */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import { constFalse } from "#effect/Function"
import * as Result from "#effect/Result"
import type * as Scope from "#effect/Scope"
import { childOf, isObject, type JsonObject, mapStrings } from "#base/json"
import { roundedNumber } from "#base/jsonText"
import { excerpt } from "#base/text"
import { afterSending } from "#jsonrpc/errors"
import type { Call, Calls } from "#jsonrpc/peer/calls"
import * as Endpoint from "#jsonrpc/peer/endpoint"
import { decoder, type Decoder } from "#protocol/decode"
import { loginEnded } from "#protocol/transport"
import type { Cancellation } from "effect-mcp-client/jsonrpc/Peer"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { RpcError, TransportError } from "effect-mcp-client/jsonrpc/RpcError"
import type { Connection } from "effect-mcp-client/jsonrpc/Transport"
import type { InputRefused, LimitExceeded } from "effect-mcp-client/McpError"
import { LogMessage, Progress } from "effect-mcp-client/McpSchema"
import type { Account } from "../context/allowance.js"
import type { ClientContext, Topic } from "../context/context.js"
import type { Inputs } from "../context/inputs.js"
import * as Echoes from "./echoes.js"
import * as ServerRequests from "./serverRequests.js"

export type CallError = RpcError | InputRefused | LimitExceeded

export interface McpConnection extends Pick<
  Endpoint.Endpoint,
  "closed" | "explain" | "heard" | "isOpen" | "nextId" | "retire"
> {
  /** One shared channel, or an exchange for each message, as over HTTP. */
  readonly kind: Connection["_tag"]
  /** The extensions that its transport implements. */
  readonly extensions: ReadonlyArray<string>
  /** The Effect serves one run, as the id in it does. Samples that the server asks for meanwhile go on `account`. */
  readonly call: (call: Call, account?: Account) => Effect.Effect<unknown, CallError>
  /** A request of the client's own, with the default timeout and no retry. */
  readonly request: (method: string, params: JsonObject) => Effect.Effect<unknown, RpcError>
  readonly notify: (method: string, params?: JsonObject) => Effect.Effect<unknown, RpcError>
  /** Notes the calls that are pending now, and gives a test of whether any still is. A subscription is not one. */
  readonly pendingCalls: () => () => boolean
  /** Whether some call waits for the server, and not for a person. */
  readonly awaitsServer: () => boolean
  /** Whether its transport answers a refusal with a login. */
  readonly logsIn: boolean
  /** Waits until no call is pending. */
  readonly drained: Effect.Effect<void>
  /** Changes whenever the credentials do. If its login has ended, the connection ends as this is read. */
  readonly identity: Effect.Effect<string>
  /** The id of the login that it belongs to. It is empty where there is none. */
  readonly login: () => string
  /** Whether the server can tell that its messages belong together. */
  readonly hasSession: () => boolean
  /** Who listens to each progress token. A token is the id of the request that carried it. */
  readonly progress: Map<number, (progress: Progress) => void>
  readonly handlers: ServerRequests.ServerRequests["handlers"]
  /** Who hears the notifications that name each request as their subscription. From the first, it has no time limit. */
  readonly subscriptions: Map<number, (method: string, params: JsonObject) => void>
  /** Takes the rules of the era, once that is known. */
  readonly follow: (rules: Rules) => void
}

/** How the connection acts on its own. */
export interface Rules {
  /** Whether the server is told of a call that has been given up. */
  readonly announcesCancel: (method: string) => boolean
  readonly answer: Inputs["answer"]
}

const cancellation: Cancellation = {
  method: "notifications/cancelled",
  params: (requestId) => ({ requestId }),
  idOf: (params) => (isObject(params) ? params.requestId : undefined)
}

const decodeProgress = decoder(Progress, { lenient: true })
const decodeLog = decoder(LogMessage, { lenient: true })

/** An id of ours inside a notification, where a server may have turned it into a string. */
const ownId = (id: unknown): number =>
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

const route = (
  context: ClientContext,
  connection: McpConnection,
  calls: Calls,
  method: string,
  params: JsonObject
): void => {
  const read = <A>(decoder: Decoder<A>, use: (value: A) => void): void =>
    Result.match(context.decodeNow(decoder, method, { ...params }), {
      onFailure: (error) => context.report("Skipped", error.message),
      onSuccess: use
    })

  if (method === "notifications/progress") {
    const token = ownId(params.progressToken)
    const pending = calls.find(token)
    if (pending) calls.deadlines.extend(pending.deadline)
    const listener = connection.progress.get(token)
    if (listener) read(decodeProgress, ({ message, progress, total }) => listener({ progress, total, message }))
  } else if (method === "notifications/message") {
    read(decodeLog, ({ data, level, logger }) =>
      context.logs.publish({
        level,
        ...(logger && { logger: context.mask(logger) }),
        data: mapStrings(data, context.mask)
      })
    )
  } else {
    const topic = topicOf(method, params)
    if (topic) for (const listener of context.changeListeners) listener(topic)
    const isCancel = method === cancellation.method
    const id = ownId(isCancel ? params.requestId : childOf(params._meta, "io.modelcontextprotocol/subscriptionId"))
    const [listener, pending] = [connection.subscriptions.get(id), calls.find(id)]
    if (listener === undefined || pending === undefined) return
    if (isCancel) return calls.settle(pending, Exit.void)
    calls.deadlines.lift(pending.deadline)
    listener(method, params)
  }
}

/** A list is left out: the schemas in it often give the bounds of a 64-bit integer. */
const reportRounding = (context: ClientContext, method: string, text: string): void => {
  const number = method.endsWith("/list") ? undefined : roundedNumber(text)
  if (number !== undefined)
    context.report(
      "Rounded",
      `JavaScript rounded the number ${excerpt(number, 40)} in the reply to ${method}, to ${Number(number)}`
    )
}

export const open = (
  context: ClientContext,
  inputs: Inputs
): Effect.Effect<McpConnection, TransportError, Scope.Scope> => {
  let rules: Rules = { announcesCancel: constFalse, answer: inputs.answer }
  let requests: ServerRequests.ServerRequests | undefined
  const { transport } = context
  const extensions: Array<string> = []
  const maskEchoes = Echoes.make(() => (transport.credentials ?? transport.secrets)?.() ?? [])
  const options: Endpoint.Options = {
    name: context.name,
    protocol: "mcp",
    profile: Rpc.mcp,
    limits: context.limits,
    cancellation,
    announcesCancel: (method) => rules.announcesCancel(method),
    onAbandoned: (id, method) => requests?.abandoned(id, method),
    onUnmatched: (id) => requests?.answered(id),
    onResult: (method, text, result) => {
      reportRounding(context, method, text)
      maskEchoes(result, method)
    },
    onGap: (reason) => {
      context.report("Dropped", `${reason}, so what may have changed is fetched again`)
      for (const listener of context.changeListeners) listener("gap")
    },
    onExtension: (id) => extensions.push(id),
    onDiagnostic: context.diagnostics.publish
  }
  return Endpoint.make(transport, options, ({ calls, connection: channel, ...endpoint }) => {
    const { call, handlers, serve } = (requests = ServerRequests.make(context, calls, inputs.allowance))
    const timeouts = { timeout: context.timeout, maxTotalTimeout: Infinity }
    const connection: McpConnection = {
      ...endpoint,
      kind: channel._tag,
      extensions,
      call,
      request: (method, params) =>
        Effect.suspend(() => calls.call({ id: endpoint.nextId(), method, params, timeouts })),
      notify: (method, params) => Effect.suspend(() => calls.call({ id: undefined, method, params, timeouts })),
      pendingCalls: () => {
        const ids = calls
          .all()
          .map(({ key }) => key)
          .filter((id) => !connection.subscriptions.has(id))
        return () => ids.some(calls.find)
      },
      awaitsServer: () => calls.all().some(({ deadline }) => deadline.holds === 0),
      logsIn: transport.login !== undefined || (channel._tag === "Exchanges" && channel.login !== undefined),
      drained: calls.drained,
      identity: (channel._tag === "Exchanges" && channel.identity) || Effect.succeed(""),
      login: (channel._tag === "Exchanges" && channel.login) || (() => ""),
      hasSession: () => channel._tag === "Duplex" || channel.hasSession?.() === true,
      progress: new Map(),
      handlers,
      subscriptions: new Map(),
      follow: (agreed) => void (rules = agreed)
    }
    /** An answer cannot be sent once its login has ended, and the call that asked would wait for it. */
    const endWithLogin = (during: number | undefined) =>
      Effect.map(Effect.andThen(connection.identity, transport.login ?? Effect.succeed("")), (login) => {
        const pending = calls.find(during)
        if (pending && login !== connection.login())
          calls.abandon(pending, Exit.fail(afterSending(loginEnded(context.name))))
      })
    const incoming: Endpoint.Handlers = {
      onRequest: (method, params, during) => {
        maskEchoes(params)
        const answer = serve(rules.answer, method, isObject(params) ? params : {}, during)
        return answer && connection.login() !== ""
          ? Effect.tap(answer, () => Effect.ignore(endWithLogin(during)))
          : answer
      },
      onNotification: (method, raw) => {
        maskEchoes(raw)
        const params = isObject(raw) ? raw : undefined
        context.notifications.publish({ method, params })
        route(context, connection, calls, method, params ?? {})
      }
    }
    return [connection, incoming]
  })
}
