import { Effect } from "#test/effect"
import { expect, it } from "#test/vitest"
import { note, scripted } from "./otherSide.js"

it.effect("a check that nothing was sent sees a send that comes 5,000 turns late", () =>
  Effect.gen(function* () {
    const { peer, rest } = yield* scripted()
    yield* Effect.forkChild(Effect.andThen(Effect.repeat(Effect.yieldNow, { times: 5000 }), peer.notify("late")))
    expect(yield* rest).toEqual([note("late")])
  })
)
