import { describe, expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { MemoryTransport, Method, Router } from "effect-mcp-client/jsonrpc"
import { peerOn, settle } from "./wire.js"

const Who = Method.request("who", { result: Schema.String })
const named = (name) => ({ router: Router.handle(Router.empty, Who, () => Effect.succeed(name)) })

describe("MemoryTransport", () => {
  it.scoped("holds a call until the other side opens", () =>
    Effect.gen(function* () {
      const [left, right] = yield* MemoryTransport.makePair
      const pending = yield* Effect.zipLeft(Effect.fork((yield* peerOn(left)).request(Who)), settle)
      yield* peerOn(right, named("late"))
      expect(yield* pending).toBe("late")
    })
  )

  it.scoped("joins opens in order, passing over one that has closed", () =>
    Effect.gen(function* () {
      const [left, right] = yield* MemoryTransport.makePair
      yield* Effect.scoped(peerOn(right, named("gone")))
      yield* Effect.all([peerOn(right, named("first")), peerOn(right, named("second"))])
      const clients = yield* Effect.all([peerOn(left), peerOn(left)])
      expect(yield* Effect.forEach(clients, (client) => client.request(Who))).toEqual(["first", "second"])
    })
  )
})
