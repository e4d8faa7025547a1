/**
 * The server's end of one connection.
 *
 * It is not built on `Peer`, which queues its writes and sends only what is well formed. Here each frame is delivered
 * as it is sent, so the script of a fake server decides exactly what the client has seen by the time of a crash.
 */
import * as Cause from "#effect/Cause"
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import type * as Fiber from "#effect/Fiber"
import * as Deferred from "#major/deferred"
import { interruptUnsafe } from "#major/fiber"
import { asSent, stringifyExact } from "#base/exactJson"
import { asObject, isObject, type JsonObject } from "#base/json"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { Origin } from "./era.js"
import type { Connection } from "./context.js"

export interface Service {
  readonly onFrame?: (text: string) => void
  /** `id` is absent for a notification, whose outcome is dropped. */
  readonly onCall: (
    id: Rpc.Id | undefined,
    method: string,
    params: JsonObject,
    origin: Origin
  ) => Effect.Effect<unknown, Rpc.ErrorObject>
  readonly onEnd: () => void
  readonly acceptsBatches: boolean
  /** How a frame is read, where that is not `Rpc.parse`. */
  readonly parse?: (text: string) => Rpc.Parsed
}

export const isErrorObject = (error: unknown): error is Rpc.ErrorObject =>
  isObject(error) && typeof error.code === "number" && typeof error.message === "string"

export const describe = (error: unknown): string =>
  typeof error === "string"
    ? error
    : error instanceof Error
      ? error.message || error.name
      : JSON.stringify(error ?? null)

export const errorOf = (error: unknown): Rpc.ErrorObject =>
  isErrorObject(error)
    ? { code: error.code, message: error.message, data: error.data }
    : Rpc.internalError(describe(error))

export type Write = (text: string) => Effect.Effect<void, unknown>

/** The way back for one frame, where that is not the connection's own: the response to a POST. */
export interface Exchange {
  readonly user: string | undefined
  /** Takes what the handler sends while it runs. */
  readonly write: Write
  readonly reply: (reply: unknown) => Effect.Effect<void>
}

export interface Endpoint {
  /** Records a frame at once, and gives the work of answering it, for the caller to fork. */
  readonly read: (text: string, exchange?: Exchange) => Effect.Effect<void>
  /** Says that the connection has ended. The caller interrupts what it has forked. */
  readonly end: () => void
}

/** Makes an endpoint that writes with `write`, and that `crash` ends. */
export type Accept = (write: Write, crash: Effect.Effect<void>) => Endpoint

const maxRunning = 10_000

/** `serve` is called before the first frame is read. */
export const accept =
  (index: number, serve: (connection: Connection) => Service): Accept =>
  (own, crash) => {
    const running = new Map<unknown, Fiber.Fiber<unknown, unknown>>()
    const asked = new Map<number, Deferred.Deferred<unknown, Rpc.ErrorObject>>()
    let lastId = 0

    const over = (write: Write): Connection => {
      const send = (frame: unknown) =>
        Effect.ignore(Effect.suspend(() => write(typeof frame === "string" ? frame : textOf(frame))))
      const notify: Connection["notify"] = (method, params) => send(Rpc.notification(method, params))
      const request: Connection["request"] = (method, params) =>
        Effect.flatMap(Deferred.make<unknown, Rpc.ErrorObject>(), (answer) => {
          const requestId = ++lastId
          asked.set(requestId, answer)
          return write(textOf(Rpc.request(requestId, method, params))).pipe(
            Effect.mapError(() => closed),
            Effect.andThen(Deferred.await(answer)),
            Effect.onInterrupt(() => notify("notifications/cancelled", { requestId })),
            Effect.ensuring(Effect.sync(() => asked.delete(requestId)))
          )
        })
      return { index, send, notify, request, crash }
    }
    const main = over(own)
    const service = serve(main)

    /** Acts on one message, and gives the reply if one is due. */
    const take = (message: Rpc.Incoming, origin: Origin): Effect.Effect<Rpc.Message | undefined> => {
      switch (message._tag) {
        case "Request":
          return Effect.withFiber((fiber) => {
            if (running.size >= maxRunning) return Effect.succeed(Rpc.error(message.id, tooMany))
            running.set(message.id, fiber)
            return replyTo(message.id, () =>
              service.onCall(message.id, message.method, asObject(message.params), origin)
            ).pipe(Effect.ensuring(Effect.sync(() => running.delete(message.id))))
          })
        case "Notification": {
          const params = asObject(message.params)
          if (message.method === "notifications/cancelled") {
            interruptUnsafe(running.get(params.requestId))
          }
          return Effect.as(Effect.ignore(service.onCall(undefined, message.method, params, origin)), undefined)
        }
        case "Result":
        case "Error": {
          const answer = asked.get(message.id)
          const exit = message._tag === "Result" ? Exit.succeed(message.result) : Exit.fail(message.error)
          if (answer) Deferred.doneUnsafe(answer, exit)
          return Effect.succeed(undefined)
        }
        default:
          return Effect.succeed(message._tag === "Malformed" ? message.answer : undefined)
      }
    }

    const answer = (parsed: Rpc.Parsed, origin: Origin): Effect.Effect<unknown> => {
      if (parsed._tag !== "Batch") return take(parsed, origin)
      if (!service.acceptsBatches) return Effect.succeed(Rpc.error(null, Rpc.invalidRequest("No batches")))
      return Effect.map(
        Effect.forEach(parsed.members, (member) => take(member, origin), { concurrency: "unbounded" }),
        (all) => (all.some(Boolean) ? all.filter(Boolean) : undefined)
      )
    }

    return {
      read: (text, exchange) => {
        service.onFrame?.(text)
        const origin = { connection: exchange ? over(exchange.write) : main, user: exchange?.user }
        return Effect.suspend(() => answer((service.parse ?? Rpc.parse)(text), origin)).pipe(
          Effect.flatMap((reply) => (reply ? (exchange?.reply ?? main.send)(reply) : Effect.void)),
          Effect.interruptible
        )
      },
      end: () => {
        service.onEnd()
        for (const answer of asked.values()) Deferred.doneUnsafe(answer, Exit.fail(closed))
      }
    }
  }

const closed = Rpc.internalError("The connection has ended")

const tooMany = Rpc.internalError(`At most ${maxRunning} requests at a time`)

const replyTo = (id: Rpc.Id, handler: () => Effect.Effect<unknown, Rpc.ErrorObject>): Effect.Effect<Rpc.Message> =>
  Effect.matchCause(Effect.suspend(handler), {
    onSuccess: (result) => Rpc.result(id, result),
    onFailure: (cause) => Rpc.error(id, errorOf(Cause.squash(cause)))
  })

/** An integer beyond 2^53 is written as it came. A reply that cannot be written is an error, and no silence. */
export const textOf = (message: unknown): string => {
  try {
    const text = stringifyExact(message)
    return /"-?\d{16}/.test(text) ? stringifyExact(message, asSent) : text
  } catch (error) {
    if (Array.isArray(message)) return `[${message.map(textOf).join(",")}]`
    const { id } = asObject(message)
    return Rpc.encode(Rpc.error(typeof id === "string" || typeof id === "number" ? id : null, errorOf(error)))
  }
}
