/** A local socket or named pipe as a `Transport`. `NodeSocket` would have every command load a WebSocket library. */
import * as Framing from "effect-mcp-client/jsonrpc/Framing"
import { ConnectionClosed } from "effect-mcp-client/jsonrpc/RpcError"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import { createConnection, type Socket } from "node:net"

/** A failure is followed by `close`, which is where it is dealt with. */
export const quiet = (socket: Socket): Socket => socket.on("error", () => {})

export const connect = (address: string): Effect.Effect<Socket, NodeJS.ErrnoException, Scope> =>
  Effect.acquireRelease(
    Effect.callback<Socket, NodeJS.ErrnoException>((resume) => {
      const socket = createConnection(address, () => resume(Effect.succeed(socket)))
      socket.on("error", (error) => resume(Effect.fail(error)))
    }),
    (socket) => Effect.sync(() => socket.destroy())
  )

/** It can be opened once. */
export const transport = (name: string, socket: Socket): Transport => ({
  name,
  open: ({ maxFrameBytes, receive }) =>
    Effect.sync(() => {
      const decoder = Framing.lines.decoder({ maxFrameBytes })
      socket.on("data", (bytes) => decoder.push(bytes).forEach((frame) => receive(frame)))
      const ended = () => new ConnectionClosed({ server: name, reason: "the session has ended" })
      return {
        _tag: "Duplex",
        write: (frames) =>
          Effect.callback<void, ConnectionClosed>((resume) => {
            socket.write(Framing.lines.encode(frames), (error) => resume(error ? Effect.fail(ended()) : Effect.void))
          }),
        closed: Effect.callback<ConnectionClosed>((resume) => {
          if (socket.closed) resume(Effect.sync(ended))
          else socket.once("close", () => resume(Effect.sync(ended)))
        })
      }
    })
})
