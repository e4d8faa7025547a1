import { Deferred, Effect, Fiber, Latch, Schema, TestClock } from "#test/effect"
import { exitOf } from "#test/fibers"
import { idle } from "#test/idle"
import { describe, expect, it } from "#test/vitest"
import { Method, Router, RpcError } from "effect-mcp-client/jsonrpc"
import { call, note, peerOn, reply, scripted, take } from "./otherSide.js"

const Fill = Method.request("fill", { params: Schema.Tuple([Schema.Number]), result: Schema.String })
const Tick = Method.notification("tick", { params: Schema.Tuple([Schema.Number]) })
const filling = Router.handle(Router.empty, Fill, ([length]) => Effect.succeed("x".repeat(length)))
const range = (length) => Array.from({ length }, (_, n) => n)

/** A peer whose writes wait until `reading` is opened. */
const stalled = (options?) =>
  Effect.gen(function* () {
    const reading = yield* Latch.make()
    const writes = []
    let receive
    const write = (frames) => {
      writes.push(frames.map((frame) => JSON.parse(frame)))
      return reading.await
    }
    const open = (given) =>
      Effect.sync(() => {
        receive = given.receive
        return { _tag: "Duplex", write, closed: Effect.never }
      })
    const peer = yield* peerOn({ name: "stalled", open }, options)
    yield* Effect.addFinalizer(() => reading.open)
    const send = (messages) =>
      Effect.andThen(
        Effect.sync(() => messages.forEach((it) => receive(JSON.stringify(it)))),
        idle
      )
    return { peer, reading, send, writes }
  })

describe("writing", () => {
  it.effect("joins the frames of one tick into writes of 32", () =>
    Effect.gen(function* () {
      const { peer, reading, writes } = yield* stalled()
      yield* reading.open
      yield* Effect.forEach(range(50), (n) => peer.notify(Tick, [n]), { concurrency: "unbounded" })
      const frames = range(50).map((n) => note("tick", [n]))
      expect(writes).toEqual([frames.slice(0, 32), frames.slice(32)])
    })
  )

  it.effect("makes callers wait, and never sends a call that gave up meanwhile", () =>
    Effect.gen(function* () {
      const { peer, reading, writes } = yield* stalled()
      const notified = yield* Effect.tap(Effect.forkChild(peer.notify("first", [], { timeout: "1 hour" })), idle)
      const timedOut = yield* Effect.forkChild(Effect.flip(peer.request("late")))
      yield* Fiber.interrupt(yield* Effect.tap(Effect.forkChild(peer.request("interrupted")), idle))
      yield* TestClock.adjust("60 seconds")
      expect(yield* Fiber.join(timedOut)).toMatchObject({ _tag: "RequestTimeout", mayHaveArrived: false })
      expect(exitOf(notified)).toBeUndefined()
      yield* Effect.all([reading.open, Fiber.join(notified), idle])
      expect(writes).toEqual([[note("first", [])]])
    })
  )

  it.effect("holds replies back from a slow reader, and loses none", () =>
    Effect.gen(function* () {
      const { peer, reading, send, writes } = yield* stalled({ router: filling, limits: { maxUnsentBytes: 1000 } })
      yield* send(range(100).map((id) => call(id, "fill", [600])))
      expect(writes.flat()).toHaveLength(2)
      yield* reading.open
      yield* Effect.repeat(idle, { until: () => writes.flat().length >= 100 })
      expect(writes.flat()).toEqual(range(100).map((id) => reply(id, "x".repeat(600))))
      expect(yield* peer.isConnected).toBe(true)
    })
  )

  it.effect.each([{ frame: call(1, "fill", [600]) }, { frame: call(1, 5) }, { frame: [call(1, "fill", [600])] }])(
    "hangs up on a side that sends $frame for ever and does not read",
    ({ frame }) =>
      Effect.gen(function* () {
        const { peer, send } = yield* stalled({ router: filling, limits: { maxUnsentBytes: 1000 } })
        yield* send(Array(1000).fill(frame))
        expect((yield* peer.closed).message).toContain("reads no replies")
      })
  )

  it.effect("ends when a write fails", () =>
    Effect.gen(function* () {
      const write = () => new RpcError.ConnectionClosed({ server: "pipe", reason: "it broke" })
      const peer = yield* peerOn({
        name: "pipe",
        open: () => Effect.succeed({ _tag: "Duplex", write, closed: Effect.never })
      })
      expect(yield* Effect.flip(peer.request("a"))).toMatchObject({ reason: "it broke", mayHaveArrived: true })
      expect(yield* peer.isConnected).toBe(false)
    })
  )

  it.effect.each(["write", "closed"])("ends when a transport's `%s` dies, so that no call hangs", (member) =>
    Effect.gen(function* () {
      const bug = Effect.andThen(idle, Effect.die(new Error("bug")))
      const connection = {
        _tag: "Duplex",
        write: () => (member === "write" ? bug : Effect.void),
        closed: member === "closed" ? bug : Effect.never
      }
      const peer = yield* peerOn({ name: "pipe", open: () => Effect.succeed(connection) })
      expect(yield* Effect.flip(peer.request("a"))).toMatchObject({
        _tag: "ConnectionClosed",
        cause: { message: "bug" }
      })
    })
  )
})

describe("reading", () => {
  it.effect("refuses the 257th request at once, and takes more when one has ended", () =>
    Effect.gen(function* () {
      const done = yield* Deferred.make<void>()
      const { rest, send } = yield* scripted({
        router: Router.handle(Router.empty, Method.request("a"), () => Deferred.await(done))
      })
      yield* send(...range(257).map((id) => call(id, "a")))
      expect(yield* rest).toMatchObject([{ id: 256, error: { code: -32000 } }])
      yield* Deferred.succeed(done, undefined)
      expect(yield* rest).toHaveLength(256)
      yield* send(call(257, "a"))
      expect(yield* rest).toEqual([reply(257, null)])
    })
  )

  it.effect("fails pending calls on a frame over the limit, counted in bytes, and goes on", () =>
    Effect.gen(function* () {
      const { rest, send, start } = yield* scripted({ limits: { maxFrameBytes: 100 } })
      const first = yield* start("a")
      yield* send(reply(1, "世".repeat(30)))
      expect(yield* Effect.flip(Fiber.join(first))).toMatchObject({
        _tag: "FrameTooLarge",
        limit: 100,
        mayHaveArrived: true
      })
      yield* rest
      const second = yield* start("a")
      yield* send(reply(2, "x".repeat(30)))
      expect(yield* Fiber.join(second)).toHaveLength(30)
    })
  )

  it.effect("bounds the reply to a batch", () =>
    Effect.gen(function* () {
      const { next, send } = yield* scripted({ router: filling, limits: { maxFrameBytes: 1000 } })
      yield* send(range(4).map((id) => call(id, "fill", [600])))
      expect((yield* next).map(({ error }) => error?.code)).toEqual([undefined, undefined, -32000, -32000])
    })
  )

  it.effect("drops a slow subscriber's oldest events, counts them, and delays no reply", () =>
    Effect.gen(function* () {
      const { peer, send, start } = yield* scripted()
      const ticks = yield* peer.subscribe(Tick)
      const pending = yield* start("a")
      yield* send(...range(1030).map((n) => note("tick", [n])), reply(1, "on time"))
      expect(yield* Fiber.join(pending)).toBe("on time")
      expect(yield* take(ticks, 1)).toEqual([[6]])
      expect(yield* take(peer.diagnostics, 1)).toMatchObject([
        { _tag: "Dropped", message: expect.stringContaining("6") }
      ])
    })
  )

  it.effect("keeps the frames that arrive while the transport is opening", () =>
    Effect.gen(function* () {
      const open = ({ receive }) =>
        Effect.as(
          Effect.sync(() => receive("early")),
          { _tag: "Duplex", write: () => Effect.void, closed: Effect.never }
        )
      const peer = yield* peerOn({ name: "eager", open })
      expect(yield* take(peer.diagnostics, 1)).toMatchObject([{ excerpt: "early" }])
    })
  )
})
