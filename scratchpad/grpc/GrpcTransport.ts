/** A `Transport` on which each connection is one bidirectional gRPC call, and the `Framing` of its messages. */
import { NodeSink, NodeStream } from "@effect/platform-node"
import { type ChannelCredentials, Client, type ClientDuplexStream } from "@grpc/grpc-js"
import { Effect, identity, Layer } from "effect"
import { type Framing, RpcError, StreamTransport, Transport } from "effect-mcp-client/jsonrpc"
import { once } from "node:events"
import { connectPath, decode, encode } from "./service.js"

/** gRPC delivers each message whole and bounds its size, so the decoder holds nothing and needs no limit. */
const framing: Framing.Framing = {
  encode,
  decoder: () => ({
    push: (bytes) => {
      try {
        return decode(bytes)
      } catch {
        const excerpt = Buffer.from(bytes.subarray(0, 32)).toString("hex")
        return [{ _tag: "Broken", reason: "it is no Frames message", excerpt }]
      }
    },
    end: () => []
  })
}

const startCall = (client: Client): ClientDuplexStream<Uint8Array, Uint8Array> =>
  client
    .makeBidiStreamRequest(connectPath, (bytes: Uint8Array) => Buffer.from(bytes), identity<Uint8Array>)
    // Cancelling a call emits an error after its reader has gone, which would otherwise crash the program.
    .on("error", () => {})

export const make = (address: string, credentials: ChannelCredentials): Transport.Transport => ({
  name: address,
  open: (options) =>
    Effect.gen(function* () {
      // gRPC refuses a larger message before it is held, and ends the call.
      const limit = { "grpc.max_receive_message_length": options.maxFrameBytes }
      const failed = (cause: unknown) =>
        new RpcError.ConnectionFailed({ server: options.name, reason: String(cause), cause })

      const client = yield* Effect.acquireRelease(
        Effect.try({ try: () => new Client(address, credentials, limit), catch: failed }),
        (client) => Effect.sync(() => client.close())
      )
      const call = yield* Effect.acquireRelease(
        Effect.sync(() => startCall(client)),
        (call) => Effect.sync(() => call.cancel())
      )
      yield* Effect.tryPromise({ try: (signal) => once(call, "metadata", { signal }), catch: failed })

      // From here `StreamTransport` does the work: writes wait for room, and the call's end is a `ConnectionClosed`.
      const stream = yield* StreamTransport.make({
        input: NodeStream.fromReadable(() => call, identity),
        output: NodeSink.fromWritable(() => call, identity),
        framing
      })
      return yield* stream.open(options)
    })
})

export const layer = (address: string, credentials: ChannelCredentials): Layer.Layer<Transport.Transport> =>
  Layer.succeed(Transport.Transport, make(address, credentials))
