/** Reading and writing a platform `Socket`, and its errors. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Scope } from "effect/Scope"
import * as Socket from "effect/socket/Socket"

type Data = string | Uint8Array

/** A reader reports every end as an error. These are the codes that Effect 3 takes for an orderly one. */
const isOrderly = (error: Socket.SocketError): boolean => [1000, 1006].includes(closeOf(error)?.code ?? 0)

/** Reads until the socket closes. It fails unless the close was orderly. */
export const run = (
  socket: Socket.Socket,
  read: (data: Data) => Effect.Effect<never> | void,
  onOpen: Effect.Effect<void>
): Effect.Effect<void, Socket.SocketError> =>
  Effect.tap(socket.reader, onOpen).pipe(
    Effect.flatMap(({ pull }) =>
      Effect.forever(
        Effect.flatMap(pull, (items) => Effect.forEach(items, (data) => read(data) ?? Effect.void, { discard: true }))
      )
    ),
    Effect.scoped,
    Effect.catchIf(isOrderly, () => Effect.void)
  )

export const writer = (
  socket: Socket.Socket
): Effect.Effect<(data: Data | Socket.CloseEvent) => Effect.Effect<void, Socket.SocketError>, never, Scope> =>
  Effect.map(socket.writer, ({ write }) => write)

/** What the other side said, if this error is its close. */
export const closeOf = (
  error: unknown
): { readonly code: number; readonly closeReason?: string | undefined } | undefined =>
  Socket.isSocketError(error) && error.reason._tag === "SocketCloseError" ? error.reason : undefined

/** The error inside a `SocketError`, or else the error itself. */
export const causeOf = (error: unknown): unknown =>
  Socket.isSocketError(error) && error.reason.cause instanceof Error ? error.reason.cause : error

/** A server hands its WebSockets over paused. */
export const resume = (webSocket: unknown): void => {
  if (Predicate.hasProperty(webSocket, "resume") && Predicate.isFunction(webSocket.resume)) webSocket.resume()
}

/** Effect 4 types only the members that it uses. Browsers, Node, Bun, Deno and `ws` all have the rest. */
export const standardOf = (webSocket: Socket.WebSocketLike): WebSocket => webSocket as WebSocket
