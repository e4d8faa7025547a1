import { Deferred, Effect, Fiber, TestClock } from "#test/effect"
import { exitOf } from "#test/fibers"
import { idle } from "#test/idle"
import { describe, expect, it } from "#test/vitest"
import { RpcError } from "effect-mcp-client/jsonrpc"
import { call, note, peerOn, reply, take } from "./otherSide.js"

const busy = new RpcError.HttpFailed({ server: "http", status: 503 })

/** A peer on a transport that runs `exchange` for each frame. */
const over = (exchange) =>
  Effect.gen(function* () {
    const closed = yield* Deferred.make()
    const log = []
    const open = ({ receive }) => {
      const send = (outgoing) => {
        log.push(JSON.parse(outgoing.text))
        return exchange(outgoing, (message) => Effect.sync(() => receive(JSON.stringify(message))))
      }
      return Effect.acquireRelease(Effect.succeed({ _tag: "Exchanges", send, closed: Deferred.await(closed) }), () =>
        Effect.sync(() => log.push("released"))
      )
    }
    return { peer: yield* peerOn({ name: "http", open }), closed, log }
  })

describe("Peer over exchanges", () => {
  it.effect("fails only the call whose exchange failed, died or threw", () =>
    Effect.gen(function* () {
      const { peer } = yield* over(({ message }, answer) => {
        if (message.method === "throw") throw new Error("bug")
        return { fail: busy, die: Effect.die("bug") }[message.method] ?? answer(reply(message.id, "fine"))
      })
      expect(yield* Effect.flip(peer.request("fail"))).toBe(busy)
      expect(yield* Effect.flip(peer.notify("fail"))).toBe(busy)
      for (const method of ["die", "throw"]) {
        expect(yield* Effect.flip(peer.request(method))).toMatchObject({
          _tag: "ConnectionClosed",
          mayHaveArrived: true
        })
      }
      expect(yield* peer.request("a")).toBe("fine")
    })
  )

  it.effect("interrupts the exchange of a call that is given up", () =>
    Effect.gen(function* () {
      const pendingAtEnd = yield* Deferred.make()
      const { log, peer } = yield* over(({ isPending, message }) =>
        "id" in message
          ? Effect.onInterrupt(Effect.never, () => Deferred.succeed(pendingAtEnd, isPending()))
          : Effect.void
      )
      yield* Fiber.interrupt(yield* Effect.tap(Effect.forkChild(peer.request("a")), idle))
      expect(yield* Deferred.await(pendingAtEnd)).toBe(false)
      expect(log).toEqual([call(1, "a"), note("$/cancelRequest", { id: 1 })])
    })
  )

  it.effect("does not count untimed work against the call", () =>
    Effect.gen(function* () {
      const { peer } = yield* over(({ untimed }) =>
        Effect.andThen(Effect.sleep("20 seconds"), untimed(Effect.sleep("1 hour")))
      )
      const pending = yield* Effect.forkChild(Effect.flip(peer.request("a")))
      yield* TestClock.adjust("1 hour")
      yield* TestClock.adjust("59 seconds")
      expect(exitOf(pending)).toBeUndefined()
      yield* TestClock.adjust("1 second")
      expect((yield* Fiber.join(pending))._tag).toBe("RequestTimeout")
    })
  )

  it.effect("answers a request in an exchange of its own, and reports a reply that is lost", () =>
    Effect.gen(function* () {
      const { log, peer } = yield* over(({ message }, answer) => (message.method ? answer(call("q", "ask")) : busy))
      yield* peer.notify("a")
      expect(yield* take(peer.diagnostics, 1)).toMatchObject([
        { _tag: "Dropped", message: expect.stringContaining("503") }
      ])
      expect(log[1]).toMatchObject({ id: "q", error: { code: -32601 } })
    })
  )

  it.effect("lets exchanges under way finish after the connection has closed, then releases it", () =>
    Effect.gen(function* () {
      const { closed, log, peer } = yield* over(({ message }, answer) =>
        Effect.delay(answer(reply(message.id, "done")), "5 seconds")
      )
      const pending = yield* Effect.tap(Effect.forkChild(peer.request("a")), idle)
      yield* Effect.all([Deferred.succeed(closed, busy), peer.closed, idle])
      expect(yield* Effect.flip(peer.request("b"))).toBe(busy)
      expect(log).toEqual([call(1, "a")])
      yield* TestClock.adjust("5 seconds")
      expect(yield* Effect.tap(Fiber.join(pending), idle)).toBe("done")
      expect(log).toEqual([call(1, "a"), "released"])
    })
  )
})
