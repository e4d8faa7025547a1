/** A local socket or named pipe as a `Transport`. */
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import { createConnection, type Socket } from "node:net"
import * as Pipe from "../pipe.js"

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

export const transport = (name: string, socket: Socket): Transport =>
  Pipe.transport(name, socket, socket, "the session has ended")
