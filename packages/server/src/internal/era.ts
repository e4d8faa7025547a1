/** What the two eras share: the interface that each implements, and the context that they give to handlers. */
import * as Effect from "#effect/Effect"
import type * as Exit from "#effect/Exit"
import { asObject, type JsonObject } from "#base/json"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import {
  LoggingLevel,
  type LogMessage,
  type ProtocolVersion,
  type Root,
  type TaskStatus
} from "effect-mcp-client/McpSchema"
import type { Connection, Context } from "./context.js"

export type Reply<A = JsonObject> = Effect.Effect<A, Rpc.ErrorObject>

/** Where a message came from. */
export interface Origin {
  /** Over HTTP, it writes to the response of the POST that brought the message. */
  readonly connection: Connection
  readonly user: string | undefined
}

export interface Request extends Origin {
  readonly id: Rpc.Id
  readonly method: string
  readonly params: JsonObject
}

export type ListName = "tools" | "prompts" | "resources"

export type Change =
  | { readonly _tag: "List"; readonly list: ListName }
  | { readonly _tag: "Resource"; readonly uri: string }
  | { readonly _tag: "Task"; readonly task: Job }
  | { readonly _tag: "Log"; readonly message: LogMessage }

/** The protocol on one connection. */
export interface Era {
  readonly handle: (request: Request) => Reply
  /** Tells the client, if it is due to be told. */
  readonly announce: (change: Change) => Effect.Effect<void>
  readonly subscriptions: () => number
  readonly end: () => void
}

export interface InputRequest {
  readonly method: string
  readonly params: JsonObject
}

/** Whom a handler is working for. It changes between the rounds of one call. */
export interface Caller extends Origin {
  readonly meta: JsonObject
  readonly capabilities: JsonObject
  /** The least severe level to send, if any. */
  readonly logLevel: () => unknown
}

/** A handler that outlives its request. `job.ts` runs it. */
export interface Job {
  readonly id: string
  caller: Caller
  /** The fields that both forms of task have. */
  readonly snapshot: () => JsonObject & { readonly status: TaskStatus }
  /** The result or the error, once there is one. */
  readonly outcome: () => { readonly result?: JsonObject; readonly error?: Rpc.ErrorObject }
  readonly inputRequests: () => Readonly<Record<string, InputRequest>>
  /** Ignores a key that is not waiting. */
  readonly answer: (key: string, answer: Exit.Exit<unknown, Rpc.ErrorObject>) => Effect.Effect<void>
  /** Waits until it has ended or needs input. */
  readonly paused: Effect.Effect<void>
  readonly cancel: Effect.Effect<void>
}

export const capabilityMissing = (requiredCapabilities: JsonObject): Rpc.ErrorObject => ({
  code: -32021,
  message: `The client lacks a capability: ${JSON.stringify(requiredCapabilities)}`,
  data: { requiredCapabilities }
})

/** The capability that a request for input needs and the client has not declared. */
const lacking = (declared: JsonObject, { method, params }: InputRequest): JsonObject | undefined => {
  if (method === "roots/list") return declared.roots ? undefined : { roots: {} }
  if (method === "sampling/createMessage") {
    if (params.tools === undefined) return declared.sampling ? undefined : { sampling: {} }
    return asObject(declared.sampling).tools ? undefined : { sampling: { tools: {} } }
  }
  const { form, url } = asObject(declared.elicitation)
  if (params.mode === "url") return url ? undefined : { elicitation: { url: {} } }
  return declared.elicitation && (form || !url) ? undefined : { elicitation: { form: {} } }
}

const severity = (level: unknown): number => LoggingLevel.literals.findIndex((known) => known === level)

export const isLogLevel = (level: unknown): boolean => severity(level) >= 0

/** Sends a message of the log, if `least` is a level that lets it through. */
export const log = (to: Pick<Connection, "notify">, least: unknown, message: LogMessage): Effect.Effect<void> =>
  isLogLevel(least) && severity(message.level) >= severity(least)
    ? to.notify("notifications/message", { level: message.level, logger: message.logger, data: message.data })
    : Effect.void

/** How many resources one client may subscribe to at a time. */
export const maxSubscriptions = 1000

export const tooManySubscriptions: Rpc.ErrorObject = Rpc.invalidRequest(`At most ${maxSubscriptions} subscriptions`)

export const makeContext = (
  protocol: ProtocolVersion,
  caller: () => Caller,
  deliver: (request: InputRequest, key: string | undefined) => Reply<unknown>
): Context => {
  const onConnection = <A, E>(f: (connection: Connection) => Effect.Effect<A, E>): Effect.Effect<A, E> =>
    Effect.suspend(() => f(caller().connection))
  const notify: Context["notify"] = (method, params) => onConnection((to) => to.notify(method, params))
  const ask = <A>(method: string, params: JsonObject, key?: string): Reply<A> =>
    Effect.suspend(() => {
      const missing = lacking(caller().capabilities, { method, params })
      // The answer is handed over unchecked, so that a test sees exactly what the client sent.
      if (missing === undefined) return deliver({ method, params }, key) as Reply<A>
      const error = capabilityMissing(missing)
      return Effect.fail(protocol === "2026-07-28" ? error : Rpc.invalidRequest(error.message))
    })
  let visits = 0

  return {
    get meta() {
      return caller().meta
    },
    get capabilities() {
      return caller().capabilities
    },
    get user() {
      return caller().user
    },
    notify,
    request: (method, params) => onConnection((to) => to.request(method, params)),
    send: (frame) => onConnection((to) => to.send(frame)),
    crash: onConnection((to) => to.crash),
    progress: (progress) =>
      Effect.suspend(() => {
        const { progressToken } = caller().meta
        if (progressToken === undefined) return Effect.void
        const message = protocol === "2024-11-05" ? undefined : progress.message
        return notify("notifications/progress", { progressToken, ...progress, message })
      }),
    log: (level, data, logger) => onConnection((to) => log(to, caller().logLevel(), { level, logger, data })),
    elicit: (params, key) => {
      if (protocol < (params.mode === "url" ? "2025-11-25" : "2025-06-18")) {
        return Effect.fail(Rpc.invalidRequest(`MCP ${protocol} has no ${params.mode ?? "form"} elicitation`))
      }
      if (params.mode === "url") {
        const elicitationId = protocol === "2025-11-25" ? (params.elicitationId ?? `visit-${++visits}`) : undefined
        return ask("elicitation/create", { ...params, elicitationId }, key)
      }
      const mode = protocol === "2025-06-18" ? undefined : "form"
      return ask(
        "elicitation/create",
        {
          ...params,
          mode,
          requestedSchema: { type: "object", ...params.requestedSchema }
        },
        key
      )
    },
    sample: (params, key) => ask("sampling/createMessage", { ...params }, key),
    listRoots: Effect.map(ask<{ readonly roots: ReadonlyArray<Root> }>("roots/list", {}), ({ roots }) => roots)
  }
}
