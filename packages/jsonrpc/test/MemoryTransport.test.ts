import { Effect, Fiber, Schema } from "#test/effect"
import { idle } from "#test/idle"
import { describe, expect, it } from "#test/vitest"
import { MemoryTransport, Method, Router } from "effect-mcp-client/jsonrpc"
import { peerOn } from "./otherSide.js"

const Who = Method.request("who", { result: Schema.String })
const named = (name) => ({ router: Router.handle(Router.empty, Who, () => Effect.succeed(name)) })

describe("MemoryTransport", () => {
  it.effect("holds a call until the other side opens", () =>
    Effect.gen(function* () {
      const [left, right] = yield* MemoryTransport.makePair
      const pending = yield* Effect.tap(Effect.forkChild((yield* peerOn(left)).request(Who)), idle)
      yield* peerOn(right, named("late"))
      expect(yield* Fiber.join(pending)).toBe("late")
    })
  )

  it.effect("joins opens in order, passing over one that has closed", () =>
    Effect.gen(function* () {
      const [left, right] = yield* MemoryTransport.makePair
      yield* Effect.scoped(peerOn(right, named("gone")))
      yield* Effect.all([peerOn(right, named("first")), peerOn(right, named("second"))])
      const clients = yield* Effect.all([peerOn(left), peerOn(left)])
      expect(yield* Effect.forEach(clients, (client) => client.request(Who))).toEqual(["first", "second"])
    })
  )
})
