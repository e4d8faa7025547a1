/**
 * A server's MCP endpoint. Up to 2025-11-25 a connection is a session, and in 2026-07-28 it is one POST.
 *
 * A reply that is the first thing to be sent comes as JSON. Anything sent before it makes the response a stream.
 */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import type * as Fiber from "#effect/Fiber"
import * as Deferred from "#major/deferred"
import { interruptUnsafe } from "#major/fiber"
import { childOf } from "#base/json"
import { statelessVersion } from "#protocol/revisions"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import { type Accept, type Exchange, textOf, type Write } from "./connection.js"
import { isStateless } from "./eras.js"
import * as EventStream from "./eventStream.js"
import type { State } from "./state.js"

export interface HttpRequest {
  readonly method: string
  readonly headers: Readonly<Record<string, string | undefined>>
  readonly body: string
}

export interface HttpResponse {
  readonly status: number
  readonly headers: Readonly<Record<string, string>>
  readonly body?: string | ReadableStream<Uint8Array> | undefined
}

export type McpEndpoint<E> = (request: HttpRequest, user: string | undefined) => Effect.Effect<HttpResponse, E>

interface Session {
  readonly post: (text: string, isAnswered: boolean, user: string | undefined) => Effect.Effect<HttpResponse>
  /** Opens the stream for what belongs to no request, in place of any before it. */
  readonly listen: () => HttpResponse
  /** Whether it has no request or stream open. */
  readonly isIdle: () => boolean
  readonly end: () => void
}

export const messagesIn = (text: string): ReadonlyArray<Rpc.Incoming> => {
  const parsed = Rpc.parse(text)
  return parsed._tag === "Batch" ? parsed.members : [parsed]
}

/** The errors that have a status of their own in 2026-07-28. */
const statuses = new Map<unknown, number>([
  [Rpc.ErrorCode.MethodNotFound, 404],
  [-32020, 400],
  [-32021, 400],
  [-32022, 400]
])

export const json = (status: number, message: unknown, headers: HttpResponse["headers"] = {}): HttpResponse => ({
  status,
  headers: { ...headers, "content-type": "application/json" },
  body: textOf(message)
})

export const refusal = (status: number, message: string, headers?: HttpResponse["headers"]): HttpResponse =>
  json(status, Rpc.error(null, Rpc.invalidRequest(message)), headers)

const streamed = ({ body }: EventStream.EventStream, headers: HttpResponse["headers"]): HttpResponse => ({
  status: 200,
  headers: { ...headers, "content-type": "text/event-stream", "cache-control": "no-cache" },
  body
})

/** With no `id`, it lasts for one POST. */
const makeSession = (state: State, accept: Accept, id: string | undefined, onEnd: () => void): Session => {
  const headers: Record<string, string> = id === undefined ? {} : { "mcp-session-id": id }
  /** Each POST that is being answered, and the way to end its response. */
  const posts = new Map<Fiber.Fiber<void>, () => void>()
  /** Takes what belongs to no request, and says whether anybody is listening. */
  let unrelated: Pick<EventStream.EventStream, "write" | "close"> | undefined

  const end = (): void => {
    onEnd()
    endpoint.end()
    unrelated?.close()
    for (const [fiber, close] of posts) {
      close()
      interruptUnsafe(fiber)
    }
  }
  const write: Write = (text) => Effect.suspend(() => (unrelated?.write(text) ? Effect.void : Effect.fail("no stream")))
  const endpoint = accept(write, Effect.sync(end))
  /** In 2026-07-28, to close the response is to cancel the request. */
  const onCancel = (): void => (id === undefined ? end() : undefined)

  const post: Session["post"] = (text, isAnswered, user) =>
    Effect.gen(function* () {
      const response = Deferred.makeUnsafe<HttpResponse>()
      const respond = (given: HttpResponse) => Deferred.doneUnsafe(response, Exit.succeed(given))
      let stream: EventStream.EventStream | undefined
      const streaming = () => {
        if (!Deferred.isDoneUnsafe(response)) respond(streamed((stream = EventStream.make(onCancel)), headers))
        return stream
      }
      const own: typeof unrelated = {
        write: (frame) => streaming()?.write(frame) ?? false,
        close: () => streaming()?.close()
      }
      const exchange: Exchange = {
        user,
        // A task outlives its request, and then speaks on the session's own stream.
        write: (frame) => Effect.suspend(() => (own.write(frame) ? Effect.void : write(frame))),
        reply: (reply) =>
          Effect.sync(() => {
            if (stream) return void stream.write(textOf(reply))
            const ofError = id === undefined ? statuses.get(childOf(childOf(reply, "error"), "code")) : undefined
            respond(json(childOf(reply, "id") === null ? 400 : (ofError ?? 200), reply, headers))
          })
      }
      if (id === undefined) unrelated = own
      if (!isAnswered) respond({ status: 202, headers: {} })
      const fiber = yield* Effect.forkIn(endpoint.read(text, exchange), state.scope)
      posts.set(fiber, own.close)
      fiber.addObserver(() => {
        posts.delete(fiber)
        own.close()
        if (id === undefined) end()
      })
      // The yield lets the handler of a notification start first.
      return yield* Effect.andThen(isAnswered ? Effect.void : Effect.yieldNow, Deferred.await(response)).pipe(
        Effect.interruptible,
        Effect.onInterrupt(() =>
          Effect.sync(() => {
            own.close()
            onCancel()
          })
        )
      )
    }).pipe(Effect.uninterruptible)

  const listen = (): HttpResponse => {
    const stream = EventStream.make(() => unrelated === stream && (unrelated = undefined))
    unrelated?.close()
    unrelated = stream
    return streamed(stream, {})
  }
  return { post, listen, end, isIdle: () => posts.size === 0 && unrelated === undefined }
}

/** One session more than `maxSessions` takes the place of the idle one that was used longest ago, or is refused. */
export const make = <E>(state: State, admit: Effect.Effect<Accept, E>, maxSessions = Infinity): McpEndpoint<E> => {
  const hasSessions = state.protocols.some((one) => one !== statelessVersion)
  const sessions = new Map<string | undefined, Session>()

  const open = (isKept: boolean): Effect.Effect<Session, E> =>
    Effect.map(admit, (accept) => {
      const id = isKept ? state.nextId("session") : undefined
      const session = makeSession(state, accept, id, () => sessions.delete(id))
      if (isKept) sessions.set(id, session)
      return session
    })

  return ({ body, headers, method }, user) =>
    Effect.suspend(() => {
      const messages = messagesIn(body)
      const isAnswered = messages.some(({ _tag }) => _tag !== "Notification" && _tag !== "Result" && _tag !== "Error")
      const post = (session: Session) => session.post(body, isAnswered, user)
      const id = hasSessions ? headers["mcp-session-id"] : undefined
      const standsAlone =
        !hasSessions ||
        (state.protocols.includes(statelessVersion) && headers["mcp-protocol-version"] === statelessVersion) ||
        messages.some((one) => one._tag === "Request" && isStateless(state, one.method, one.params))
      if (standsAlone)
        return method === "POST"
          ? Effect.flatMap(open(false), post)
          : Effect.succeed({ status: 405, headers: { allow: "POST" } })
      if (id === undefined) {
        if (!messages.some((it) => it._tag === "Request" && it.method === "initialize"))
          return Effect.succeed(refusal(400, "The Mcp-Session-Id header is required"))
        if (sessions.size >= maxSessions) [...sessions.values()].find((one) => one.isIdle())?.end()
        return sessions.size >= maxSessions
          ? Effect.succeed(refusal(503, `All ${maxSessions} sessions are in use`))
          : Effect.flatMap(open(true), post)
      }
      const session = sessions.get(id)
      if (session === undefined) return Effect.succeed(refusal(404, "Session not found"))
      sessions.delete(id)
      sessions.set(id, session)
      if (method === "POST") return post(session)
      if (method === "GET") return Effect.sync(session.listen)
      if (method === "DELETE") return Effect.as(Effect.sync(session.end), { status: 204, headers: {} })
      return Effect.succeed({ status: 405, headers: { allow: "GET, POST, DELETE" } })
    })
}
