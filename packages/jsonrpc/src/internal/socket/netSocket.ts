/**
 * A connection over a TCP or Unix socket that a Node server has accepted.
 *
 * It uses the socket itself, since a platform `Socket` closes both directions as soon as the client ends its own.
 */
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import type * as Scope from "#effect/Scope"
import * as Deferred from "#major/deferred"
import * as Latch from "#major/latch"
import type { Frame, Framing } from "../../Framing.js"
import type { ConnectionClosed } from "../../RpcError.js"
import type { Duplex, OpenOptions } from "../../Transport.js"
import { closedLocally } from "../pump.js"
import { connectionClosed } from "./platformSocket.js"

/** What is used of Node's `net.Socket`. */
export interface NetSocket {
  allowHalfOpen: boolean
  readonly destroyed: boolean
  readonly writableLength: number
  on(event: "data", listener: (bytes: Uint8Array) => void): void
  on(event: "end" | "close" | "error", listener: (cause: unknown) => void): void
  resume(): void
  write(bytes: Uint8Array, done: (cause?: unknown) => void): void
  destroy(): void
  destroySoon(): void
}

/** `NodeSocket.NetSocket`, by its key, because this code must also load where Node's modules do not. */
export const NetSocket: Context.Service<NetSocket, NetSocket> = Context.Service(
  "@effect/platform-node/NodeSocket/NetSocket"
)

/** Takes charge of an open socket, and closes it with the scope. */
export const adopt = (
  socket: NetSocket,
  framing: Framing,
  { maxFrameBytes, name, receive }: OpenOptions
): Effect.Effect<Duplex, never, Scope.Scope> =>
  Effect.gen(function* () {
    const closed = yield* Deferred.make<ConnectionClosed>()
    const outputClosed = Latch.makeUnsafe()
    const decoder = framing.decoder({ maxFrameBytes })
    let isReading = true

    const endInput = (reason: ConnectionClosed): void => {
      isReading = false
      Deferred.doneUnsafe(closed, Effect.succeed(reason))
    }
    const endBoth = (cause?: unknown): void => {
      endInput(connectionClosed(name, cause))
      Latch.openUnsafe(outputClosed)
    }
    // This runs in the socket's own listener, where a framing that throws would end the whole program.
    const read = (decode: () => ReadonlyArray<Frame>): void => {
      try {
        if (isReading) for (const frame of decode()) receive(frame)
      } catch (defect) {
        endBoth(defect)
      }
    }

    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        endInput(closedLocally(name))
        // Node keeps a socket until what is unsent has been read, which a client that reads no more never does.
        if (socket.writableLength > 0) socket.destroy()
        else socket.destroySoon()
      })
    )
    socket.allowHalfOpen = true
    socket.on("data", (bytes) => read(() => decoder.push(bytes)))
    socket.on("end", () => {
      read(() => decoder.end())
      endInput(connectionClosed(name, undefined))
    })
    socket.on("close", () => endBoth())
    socket.on("error", endBoth)
    socket.resume()
    if (socket.destroyed) endBoth()

    const write: Duplex["write"] = (frames) =>
      Effect.callback((resume) => {
        socket.write(framing.encode(frames), (cause) =>
          resume(cause ? Effect.fail(connectionClosed(name, cause)) : Effect.void)
        )
      })

    return { _tag: "Duplex", write, closed: Deferred.await(closed), outputClosed: outputClosed.await } as const
  }).pipe(Effect.uninterruptible)
