/** A fiber that the library wakes runs after the library has finished its step, and not in the middle of it. */
import { Effect, Exit, Fiber, Latch, Queue, Scope, Sink, Stream, TestClock } from "#test/effect"
import { exitOf } from "#test/fibers"
import { idle } from "#test/idle"
import { major } from "#test/program"
import { describe, expect, it } from "#test/vitest"
import { Method, Router, StreamTransport } from "effect-mcp-client/jsonrpc"
import { call, note, peerOn, reply, scripted } from "./otherSide.js"

/** A transport that keeps each write, and lets the test deliver frames from plain code. */
const byHand = () => {
  const writes: Array<ReadonlyArray<string>> = []
  let deliver
  const write = (frames) => Effect.sync(() => void writes.push(frames))
  const open = ({ receive }) => {
    deliver = receive
    return Effect.succeed({ _tag: "Duplex", write, closed: Effect.never })
  }
  return { transport: { name: "by hand", open }, writes, receive: (message) => deliver(JSON.stringify(message)) }
}

it.effect("times out the first call of a peer that has been idle", () =>
  Effect.gen(function* () {
    const { start } = yield* scripted({ timeout: "1 second" })
    yield* idle
    const pending = yield* start("a")
    yield* Effect.all([idle, TestClock.adjust("1 second"), idle])
    expect(exitOf(pending)).toBeDefined()
    expect(yield* Effect.flip(Fiber.join(pending))).toMatchObject({ _tag: "RequestTimeout" })
  })
)

it.effect("cancels a call that timed out before its caller makes the next", () =>
  Effect.gen(function* () {
    const { peer, rest } = yield* scripted({ timeout: "1 second" })
    yield* Effect.forkChild(Effect.catch(peer.request("first"), () => peer.request("second")))
    yield* Effect.all([idle, TestClock.adjust("1 second")])
    expect(yield* rest).toEqual([call(1, "first"), note("$/cancelRequest", { id: 1 }), call(2, "second")])
  })
)

it.effect("runs no caller, subscriber or handler's finalizer inside the transport's read", () =>
  Effect.gen(function* () {
    const { receive, transport } = byHand()
    const events: Array<string> = []
    const record = (event: string) => Effect.sync(() => events.push(event))
    const router = Router.handle(Router.empty, Method.request("wait"), () =>
      Effect.onInterrupt(Effect.never, () => record("handler"))
    )
    const peer = yield* peerOn(transport, { router })
    yield* Effect.forkChild(Effect.andThen(peer.request("a"), record("caller")))
    yield* Effect.forkChild(Stream.runForEach(Stream.take(peer.notifications, 1), () => record("subscriber")))
    yield* Effect.all([idle, Effect.sync(() => receive(call(7, "wait"))), idle])
    for (const message of [reply(1, null), note("tick"), note("$/cancelRequest", { id: 7 })]) receive(message)
    expect(events).toEqual([])
    yield* idle
    expect(events.toSorted()).toEqual(["caller", "handler", "subscriber"])
  })
)

it.effect("joins the replies to one read into one write", () =>
  Effect.gen(function* () {
    const { receive, transport, writes } = byHand()
    yield* Effect.andThen(peerOn(transport), idle)
    for (const id of [1, 2, 3]) receive(call(id, "unknown"))
    yield* idle
    expect(writes.map((frames) => frames.length)).toEqual([3])
  })
)

/** A peer on a Stream and a Sink. `answer` sees each message as it is written, and gives what is then read in one piece. */
const overStreams = (answer: (message) => ReadonlyArray<unknown> | Effect.Effect<ReadonlyArray<unknown>, Error>) =>
  Effect.gen(function* () {
    const input = yield* Queue.unbounded<Uint8Array>()
    const written: Array<unknown> = []
    const output = Sink.forEach((bytes: Uint8Array) =>
      Effect.forEach(new TextDecoder().decode(bytes).split("\n").filter(Boolean), (line) => {
        written.push(JSON.parse(line))
        const due = answer(written.at(-1))
        return Effect.flatMap(Effect.isEffect(due) ? due : Effect.succeed(due), (messages) =>
          Queue.offer(input, new TextEncoder().encode(messages.map((each) => `${JSON.stringify(each)}\n`).join("")))
        )
      })
    )
    const peer = yield* peerOn(yield* StreamTransport.make({ input: Stream.fromQueue(input), output }))
    return yield* Effect.as(idle, { peer, written })
  })

const echo = ({ id }) => [reply(id, id)]

describe("over a Stream and a Sink", () => {
  it.effect("a caller that never pauses leaves the event loop its turns, and the stack its room", () =>
    Effect.gen(function* () {
      const { peer } = yield* overStreams(echo)
      let hasFired = false
      setTimeout(() => (hasFired = true))
      for (let id = 1; id <= 5000; id++) expect(yield* peer.request("a")).toBe(id)
      // On Effect 3, any ring of fibers that does no I/O runs in microtasks, and leaves a timer no turn.
      if (major === 4) expect(hasFired).toBe(true)
    })
  )

  it.effect("a caller may close the connection that has just answered it, and the read's other replies arrive", () =>
    Effect.gen(function* () {
      const scope = yield* Scope.make()
      const { peer } = yield* Scope.provide(
        overStreams(({ id }) => (id === 2 ? [reply(1, "a"), reply(2, "b")] : [])),
        scope
      )
      const closing = Effect.tap(peer.request("a"), () => Scope.close(scope, Exit.void))
      expect(yield* Effect.all([closing, peer.request("b")], { concurrency: 2 })).toEqual(["a", "b"])
      expect((yield* Effect.flip(peer.request("c")))._tag).toBe("ConnectionClosed")
    })
  )

  const onEffect4 = major === 4 ? it.effect : () => {}
  onEffect4("a callback that throws at a caller's end costs no other caller its reply", () =>
    Effect.gen(function* () {
      const { peer } = yield* overStreams(({ id }) => (id === 1 ? [] : [reply(1, "a"), reply(id, "b")]))
      const uncaught = new Promise((resolve) => process.once("uncaughtException", resolve))
      const mistake = new Error("the application's own")
      const first = yield* Effect.forkDetach(peer.request("a"))
      first.addObserver(() => {
        throw mistake
      })
      const second = yield* Effect.andThen(idle, Effect.forkChild(peer.request("b")))
      yield* idle
      expect(exitOf(second)).toEqual(Exit.succeed("b"))
      expect(yield* peer.request("c")).toBe("b")
      expect(yield* Effect.promise(() => uncaught)).toBe(mistake)
    })
  )

  it.effect("a lone call does not pass the cancellation before it", () =>
    Effect.gen(function* () {
      const { peer, written } = yield* overStreams(({ id }) => (id === 2 ? [reply(2, null)] : []))
      const first = yield* Effect.forkChild(peer.request("first"))
      yield* Effect.all([idle, Fiber.interrupt(first), peer.request("second")])
      expect(written).toEqual([call(1, "first"), note("$/cancelRequest", { id: 1 }), call(2, "second")])
    })
  )

  it.effect("a Sink that is busy holds back whoever writes", () =>
    Effect.gen(function* () {
      const free = yield* Latch.make()
      const { peer, written } = yield* overStreams(() => Effect.as(free.await, []))
      let sent = 0
      const send = (name: string) => Effect.map(peer.notify(name), () => sent++)
      const sending = yield* Effect.forkChild(Effect.forEach(["a", "b", "c"], send))
      yield* idle
      expect(sent).toBe(1)
      yield* Effect.all([free.open, Fiber.join(sending), idle])
      expect(written).toEqual([note("a"), note("b"), note("c")])
    })
  )

  it.effect("a Sink that fails at a lone call fails that call, which may have arrived", () =>
    Effect.gen(function* () {
      const { peer } = yield* overStreams(() => Effect.fail(new Error("unplugged")))
      const failure = { _tag: "ConnectionClosed", reason: "the output failed: unplugged", mayHaveArrived: true }
      expect(yield* Effect.flip(peer.request("a"))).toMatchObject(failure)
    })
  )

  it.effect("a request or a batch that is built once is sent each time that it runs", () =>
    Effect.gen(function* () {
      const { peer } = yield* overStreams((sent) => (Array.isArray(sent) ? [sent.flatMap(echo)] : echo(sent)))
      const [request, batch] = [peer.request("a"), peer.batch([Method.call(Method.request("b"), undefined)])]
      expect(yield* Effect.all([request, batch, batch, request])).toMatchObject([1, [{}], [{}], 4])
    })
  )
})
