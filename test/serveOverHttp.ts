/// <reference types="node" />
/**
 * A Streamable HTTP front, on loopback, for an MCP server that is reachable as a `Duplex` transport.
 *
 * In the handshake era each session has a connection of its own, and is forgotten when that ends. 2026-07-28 requests
 * share one connection, under ids of the front's own so that any number of clients can use it.
 */
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import { Effect, Exit, FiberSet, Queue, Scope, Semaphore } from "#test/effect"
import { randomUUID } from "node:crypto"
import type { IncomingMessage, ServerResponse } from "node:http"
import { listen, openEvents, writeEvent } from "./httpServer.js"

type Id = string | number | undefined
type Meta = Record<string, Id>

/** The parts of a message that routing reads or rewrites. */
interface Message {
  id?: Id
  method?: string
  params?: { _meta?: Meta; progressToken?: Id; requestId?: Id }
  result?: { _meta?: Meta }
  error?: { code: number }
}

/** A request that waits for its reply, under the id that the server knows it by. */
interface Exchange {
  readonly response: ServerResponse
  readonly message: Message
}

interface Backend {
  readonly exchanges: Map<string, Exchange>
  readonly write: (message: unknown) => void
  /** Makes this the stream for what belongs to no request. */
  readonly attach: (response: ServerResponse) => void
  readonly close: Effect.Effect<void>
}

const versionKey = "io.modelcontextprotocol/protocolVersion"
const subscriptionKey = "io.modelcontextprotocol/subscriptionId"

const parse = (text: string): Message => {
  try {
    return JSON.parse(text) ?? {}
  } catch {
    return {}
  }
}

/** The statuses that 2026-07-28 gives to some errors. */
const statusOf = (code: number | undefined) =>
  code === -32601 ? 404 : code && code >= -32022 && code <= -32020 ? 400 : 200

/** Sends a frame from the server to the response that it belongs on. */
const route = (exchanges: Map<string, Exchange>, isModern: boolean, frame: string, other: (text: string) => void) => {
  const message = parse(frame)
  const isReply = message.method === undefined
  const { _meta, progressToken, requestId } = message.params ?? {}
  const id = isReply ? message.id : isModern ? (_meta?.[subscriptionKey] ?? requestId) : undefined
  const newestFirst = [...exchanges.values()].toReversed()
  const exchange =
    id === undefined
      ? newestFirst.find(
          (one) => progressToken !== undefined && one.message.params?._meta?.progressToken === progressToken
        )
      : exchanges.get(String(id))
  if (exchange === undefined) {
    // With no session there is no other stream, so a log message goes with the latest request.
    const latest = newestFirst.find((one) => one.message.method !== "subscriptions/listen") ?? newestFirst[0]
    if (!isModern) other(frame)
    else if (latest !== undefined && id === undefined) writeEvent(latest.response, frame)
    return
  }
  const own = exchange.message.id
  if (isModern && id !== undefined) {
    if (isReply) message.id = own
    if (message.params?.requestId !== undefined) message.params.requestId = own
    for (const meta of [_meta, message.result?._meta])
      if (meta?.[subscriptionKey] !== undefined) meta[subscriptionKey] = own
  }
  const text = isModern ? JSON.stringify(message) : frame
  const { response } = exchange
  if (!isReply) return writeEvent(response, text)
  exchanges.delete(String(id))
  if (response.headersSent) writeEvent(response, text)
  else
    response
      .writeHead(isModern ? statusOf(message.error?.code) : 200, { "content-type": "application/json" })
      .write(text)
  response.end()
}

const connect = (transport: Transport, isModern: boolean, onEnd: () => void) =>
  Effect.gen(function* () {
    const scope = yield* Scope.fork(yield* Effect.scope)
    const exchanges = new Map<string, Exchange>()
    const outbox = yield* Queue.unbounded<string>()
    const held: Array<string> = []
    let stream: ServerResponse | undefined

    // What belongs to no request goes with the latest one if there is one, which keeps it ahead of that reply.
    const other = (text: string) => {
      const target = [...exchanges.values()].at(-1)?.response ?? stream
      if (target === undefined || target.destroyed) held.push(text)
      else writeEvent(target, text)
    }
    const receive = (frame: unknown) => typeof frame === "string" && route(exchanges, isModern, frame, other)
    const connection = yield* Scope.provide(transport.open({ name: "front", maxFrameBytes: 2 ** 28, receive }), scope)
    if (connection._tag !== "Duplex") return yield* Effect.die(new Error("serveOverHttp needs a Duplex transport"))

    const end = Effect.sync(() => {
      onEnd()
      for (const { response } of exchanges.values()) response.destroy()
      exchanges.clear()
      stream?.end()
    })
    const writes = Effect.forever(Effect.flatMap(Queue.take(outbox), (text) => connection.write([text])))
    yield* Effect.raceFirst(connection.closed, writes).pipe(Effect.ensuring(end), Effect.ignore, Effect.forkIn(scope))
    return {
      exchanges,
      write: (message) => Queue.offerUnsafe(outbox, JSON.stringify(message)),
      attach: (response) => {
        stream = response
        openEvents(response)
        for (const text of held.splice(0)) writeEvent(response, text)
      },
      close: Scope.close(scope, Exit.void)
    } satisfies Backend
  })

/** Gives the URL. A server that cannot be opened is a 502, and one that ends takes its open responses with it. */
export const serveOverHttp = (transport: Transport): Effect.Effect<string, never, Scope.Scope> =>
  Effect.gen(function* () {
    const fork = yield* FiberSet.makeRuntime<Scope.Scope>()
    const opening = yield* Semaphore.make(1)
    const sessions = new Map<string, Backend>()
    let shared: Backend | undefined
    let lastId = 0

    const stateless = (message: Message, response: ServerResponse) =>
      Effect.gen(function* () {
        const backend = (shared ??= yield* connect(transport, true, () => (shared = undefined)))
        const id = ++lastId
        backend.exchanges.set(String(id), { message, response })
        backend.write({ ...message, id })
        response.on("close", () => {
          if (!backend.exchanges.delete(String(id))) return
          backend.write({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } })
        })
      }).pipe(opening.withPermits(1))

    const forward = (backend: Backend, message: Message, response: ServerResponse) => {
      if (message.method === undefined || message.id === undefined) response.writeHead(202).end()
      else {
        backend.exchanges.set(String(message.id), { message, response })
        response.on("close", () => backend.exchanges.delete(String(message.id)))
      }
      backend.write(message)
    }

    const handle = (request: IncomingMessage, message: Message, response: ServerResponse) =>
      Effect.gen(function* () {
        if (message.params?._meta?.[versionKey] !== undefined && message.id !== undefined) {
          return yield* stateless(message, response)
        }
        if (message.method === "initialize") {
          const id = randomUUID()
          const backend = yield* connect(transport, false, () => sessions.delete(id))
          sessions.set(id, backend)
          return forward(backend, message, response.setHeader("mcp-session-id", id))
        }
        const id = request.headers["mcp-session-id"]
        const backend = sessions.get(String(id))
        if (backend === undefined) response.writeHead(id === undefined ? 400 : 404).end()
        else if (request.method === "GET") backend.attach(response)
        else if (request.method === "DELETE") yield* Effect.map(backend.close, () => response.writeHead(204).end())
        else forward(backend, message, response)
      }).pipe(Effect.catch((error) => Effect.sync(() => response.writeHead(502).end(error.message))))

    const origin = yield* listen((request, response, body) =>
      fork(Effect.interruptible(handle(request, parse(body), response)))
    )
    return `${origin}/mcp`
  })
