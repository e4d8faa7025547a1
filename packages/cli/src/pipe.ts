/** A pair of Node's streams as a `Transport`. `NodeSocket` would have every command load a WebSocket library. */
import * as Effect from "#effect/Effect"
import * as Framing from "effect-mcp-client/jsonrpc/Framing"
import { ConnectionClosed } from "effect-mcp-client/jsonrpc/RpcError"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { Readable, Writable } from "node:stream"

/** It can be opened once. `reason` words its end. */
export const transport = (name: string, input: Readable, output: Writable, reason: string): Transport => ({
  name,
  open: ({ maxFrameBytes, receive }) =>
    Effect.sync(() => {
      const decoder = Framing.lines.decoder({ maxFrameBytes })
      input.on("data", (bytes) => decoder.push(bytes).forEach((frame) => receive(frame)))
      const ended = () => new ConnectionClosed({ server: name, reason })
      return {
        _tag: "Duplex",
        write: (frames) =>
          Effect.callback<void, ConnectionClosed>((resume) => {
            output.write(Framing.lines.encode(frames), (error) => resume(error ? Effect.fail(ended()) : Effect.void))
          }),
        closed: Effect.callback<ConnectionClosed>((resume) => {
          if (input.closed || input.readableEnded) resume(Effect.sync(ended))
          else for (const event of ["end", "close"]) input.once(event, () => resume(Effect.sync(ended)))
        })
      }
    })
})
