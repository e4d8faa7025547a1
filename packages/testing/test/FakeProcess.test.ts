import { Effect, Fiber, Layer, Schema, TestClock } from "#test/effect"
import { exitOf } from "#test/fibers"
import { ChildProcess, ChildProcessSpawner } from "#test/platform"
import { expect, it } from "#test/vitest"
import { MemoryTransport, Method, Peer, Router, StdioTransport, Transport } from "effect-mcp-client/jsonrpc"
import * as FakeProcess from "effect-mcp-client/testing/FakeProcess"

const Double = Method.request("double", { params: Schema.Tuple([Schema.Number]), result: Schema.Number })

/** A transport with a new server behind each connection. */
const serve: Transport.Transport = {
  name: "doubler",
  open: (options) =>
    Effect.gen(function* () {
      const [near, far] = yield* MemoryTransport.makePair
      const router = Router.handle(Router.empty, Double, ([n]) => Effect.succeed(2 * n))
      yield* Effect.provideService(Peer.make({ router }), Transport.Transport, far)
      return yield* near.open(options)
    })
}

const connect = (fake: FakeProcess.FakeProcess) =>
  Effect.provide(
    Peer.make(),
    Layer.provide(StdioTransport.layer(ChildProcess.make("server", ["-v"]), { env: { A: "1" } }), fake.layer)
  )

it.effect("runs a transport as its program, once for each process, and shows what it saw", () =>
  Effect.gen(function* () {
    const fake = yield* FakeProcess.make({ serve })
    const run = Effect.scoped(
      Effect.flatMap(connect(fake), (peer) => Effect.zip(peer.request(Double, [2]), fake.alive))
    )
    expect([yield* run, yield* run, yield* fake.alive]).toEqual([[4, 1], [4, 1], 0])
    expect(yield* fake.started).toMatchObject(
      [0, 1].map((index) => ({ index, command: { command: "server", args: ["-v"] }, env: { A: "1" } }))
    )
  })
)

it.effect("runs a transport of separate exchanges", () =>
  Effect.gen(function* () {
    const open: Transport.Transport["open"] = ({ receive }) =>
      Effect.succeed({
        _tag: "Exchanges",
        closed: Effect.never,
        send: ({ message }) => Effect.sync(() => receive(JSON.stringify({ jsonrpc: "2.0", id: 1, result: message })))
      })
    const peer = yield* connect(yield* FakeProcess.make({ serve: { name: "mirror", open } }))
    expect(yield* peer.request("hello")).toMatchObject({ method: "hello" })
  })
)

it.effect("starts slowly on the TestClock", () =>
  Effect.gen(function* () {
    const peer = yield* connect(yield* FakeProcess.make({ serve, onStart: () => Effect.sleep("6 seconds") }))
    const call = yield* Effect.forkChild(peer.request(Double, [1]))
    yield* TestClock.adjust("5 seconds")
    expect(exitOf(call)).toBeUndefined()
    yield* TestClock.adjust("1 second")
    expect(yield* Fiber.join(call)).toBe(2)
  })
)

it.effect("hangs until it is signalled", () =>
  Effect.gen(function* () {
    const fake = yield* FakeProcess.make({ serve, onFrame: (process) => process.hang })
    const call = yield* Effect.forkChild(
      Effect.scoped(Effect.flatMap(connect(fake), (peer) => peer.request(Double, [1])))
    )
    yield* TestClock.adjust("63 seconds")
    expect((yield* Effect.flip(Fiber.join(call)))._tag).toBe("RequestTimeout")
    expect(yield* (yield* fake.latest).signals).toEqual(["SIGTERM"])
  })
)

it.effect("crashes visibly when its script has a bug", () =>
  Effect.gen(function* () {
    const peer = yield* connect(yield* FakeProcess.make({ onStart: () => Effect.die(new Error("oops")) }))
    expect(yield* peer.closed).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("oops") })
  })
)

it.effect("leaves a child alive under a bare Command, as the platform does", () =>
  Effect.gen(function* () {
    const fake = yield* FakeProcess.make({ leavesChild: true, onStart: (process) => process.exit(0) })
    expect(
      yield* Effect.provide(
        Effect.flatMap(ChildProcessSpawner.ChildProcessSpawner, (spawner) =>
          spawner.exitCode(ChildProcess.make("npx"))
        ),
        fake.layer
      )
    ).toBe(0)
    expect(yield* fake.alive).toBe(1)
  })
)
