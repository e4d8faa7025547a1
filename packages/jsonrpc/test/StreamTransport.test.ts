import { Context, Effect, Fiber, Layer, Queue, Sink, Stream, TestClock } from "#test/effect"
import { expect, it } from "#test/vitest"
import { Framing, Peer, StreamTransport, Transport } from "effect-mcp-client/jsonrpc"

const bytes = (text: string) => new TextEncoder().encode(text)

const open = (options: StreamTransport.Options) =>
  Effect.gen(function* () {
    const frames: Array<Framing.Frame> = []
    const transport = yield* StreamTransport.make(options)
    const connection = yield* transport.open({
      name: "wire",
      maxFrameBytes: 100,
      receive: (frame) => frames.push(frame)
    })
    return connection._tag === "Duplex" ? { ...connection, frames } : expect.unreachable()
  })

it.effect.each([Framing.lines, Framing.contentLength])("joins two peers with either framing (%#)", (framing) =>
  Effect.gen(function* () {
    const [up, down] = yield* Effect.all([Queue.unbounded<Uint8Array>(), Queue.unbounded<Uint8Array>()])
    const peer = (from: typeof up, to: typeof up) =>
      Effect.provideServiceEffect(
        Peer.make(),
        Transport.Transport,
        StreamTransport.make({
          input: Stream.fromQueue(from),
          output: Sink.forEach((chunk: Uint8Array) => Queue.offer(to, chunk)),
          framing
        })
      )
    yield* peer(up, down)
    const client = yield* peer(down, up)
    expect(yield* Effect.flip(client.request("héllo"))).toMatchObject({ _tag: "RemoteError", code: -32601 })
  })
)

it.effect("closes after the last frame, and still writes until its scope ends", () =>
  Effect.gen(function* () {
    let written = ""
    const output = Sink.forEach((chunk: Uint8Array) => Effect.sync(() => (written += new TextDecoder().decode(chunk))))
    const connection = yield* Effect.scoped(
      Effect.tap(open({ input: Stream.make(bytes("a\nb")), output }), (connection) =>
        Effect.gen(function* () {
          expect(yield* connection.closed).toMatchObject({ _tag: "ConnectionClosed", server: "wire" })
          expect(connection.frames).toEqual(["a", "b"])
          yield* connection.write(["c", "d"])
        })
      )
    )
    expect(written).toBe("c\nd\n")
    expect(yield* Effect.flip(connection.write(["e"]))).toMatchObject({ _tag: "ConnectionClosed" })
  })
)

it.effect("gives the failure of either side as the cause", () =>
  Effect.gen(function* () {
    const cause = new Error("unplugged")
    const reading = yield* open({ input: Stream.fail(cause), output: Sink.drain })
    expect(yield* reading.closed).toMatchObject({ reason: "the input failed: unplugged", cause })
    const writing = yield* open({ input: Stream.never, output: Sink.forEach(() => Effect.fail(cause)) })
    expect(yield* Effect.flip(Effect.forever(writing.write(["a"])))).toMatchObject({
      reason: "the output failed: unplugged"
    })
  })
)

it.effect("turns a framing that throws into a closed connection", () =>
  Effect.gen(function* () {
    const fail = () => {
      throw new Error("bad framing")
    }
    const framing = { encode: fail, decoder: () => ({ push: fail, end: fail }) }
    const reading = yield* open({ input: Stream.make(bytes("a")), output: Sink.drain, framing })
    expect((yield* reading.closed).message).toContain("bad framing")
    const writing = yield* open({ input: Stream.never, output: Sink.drain, framing })
    expect((yield* Effect.flip(Effect.forever(writing.write(["a"])))).message).toContain("bad framing")
  })
)

it.effect("makes writes wait for a stuck Sink, and closes all the same", () =>
  Effect.gen(function* () {
    let writes = 0
    const fiber = yield* open({ input: Stream.never, output: Sink.forEach(() => Effect.never) }).pipe(
      Effect.flatMap((connection) =>
        Effect.forever(
          Effect.tap(
            connection.write(["a"]),
            Effect.sync(() => writes++)
          )
        ).pipe(Effect.timeoutOption("1 minute"))
      ),
      Effect.scoped,
      Effect.forkChild
    )
    yield* TestClock.adjust("61 seconds")
    yield* Fiber.join(fiber)
    expect(writes).toBe(1)
  })
)

it.effect("takes the services of its streams from the Layer", () =>
  Effect.gen(function* () {
    const Reason = Context.Service<Error>("Reason")
    const transport = StreamTransport.layer({
      input: Stream.fromEffect(Effect.flatMap(Reason, Effect.fail)),
      output: Sink.drain
    })
    const layer = Peer.layer().pipe(Layer.provide(transport), Layer.provide(Layer.succeed(Reason, new Error("given"))))
    const closed = yield* Effect.provide(
      Effect.flatMap(Peer.Peer, (peer) => peer.closed),
      layer
    )
    expect(closed.message).toBe("stream: the connection closed: the input failed: given.")
  })
)
