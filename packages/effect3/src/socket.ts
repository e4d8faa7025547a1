/** Reading and writing a platform `Socket`, and its errors. */
import * as Socket from "@effect/platform/Socket"
import type { Effect } from "effect/Effect"
import type { Scope } from "effect/Scope"

type Data = string | Uint8Array

/** Reads until the socket closes. It fails unless the close was orderly. */
export const run = (
  socket: Socket.Socket,
  read: (data: Data) => Effect<never> | void,
  onOpen: Effect<void>
): Effect<void, Socket.SocketError> => socket.runRaw(read, { onOpen })

export const writer = (
  socket: Socket.Socket
): Effect<(data: Data | Socket.CloseEvent) => Effect<void, Socket.SocketError>, never, Scope> => socket.writer

/** What the other side said, if this error is its close. */
export const closeOf = (
  error: unknown
): { readonly code: number; readonly closeReason?: string | undefined } | undefined =>
  Socket.SocketCloseError.is(error) ? error : undefined

/** The error inside a `SocketError`, or else the error itself. */
export const causeOf = (error: unknown): unknown =>
  Socket.isSocketError(error) && error.cause instanceof Error ? error.cause : error

/** A server hands its WebSockets over already flowing. */
export const resume: (webSocket: unknown) => void = () => {}

export const standardOf = (webSocket: WebSocket): WebSocket => webSocket
