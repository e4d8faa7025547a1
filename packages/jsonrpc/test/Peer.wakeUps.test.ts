/** A fiber that the library wakes runs after the library has finished its step, and not in the middle of it. */
import { Effect, Fiber, Stream, TestClock } from "#test/effect"
import { exitOf } from "#test/fibers"
import { idle } from "#test/idle"
import { expect, it } from "#test/vitest"
import { Method, Router } from "effect-mcp-client/jsonrpc"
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
