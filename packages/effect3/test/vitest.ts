/** Vitest, with tests that are Effects. Each has a Scope. `it.effect` runs on a `TestClock`, and `it.live` in real time. */
import { it as base } from "@effect/vitest"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Vitest from "vitest"
import { watchScheduler } from "./idle.js"

export { afterAll, afterEach, assert, beforeAll, describe, expect, vi } from "vitest"

const tester = (declare, prepare) => {
  const wrap = (body) => (input) => watchScheduler(prepare(Effect.suspend(() => body(input))))
  return Object.assign((name, body, timeout?) => declare(name, wrap(body), timeout), {
    each: (cases) => (name, body, timeout?) => declare.each(cases)(name, wrap(body), timeout)
  })
}

export const it = Object.assign((name, body, timeout?) => Vitest.it(name, body, timeout), {
  each: (cases) => Vitest.it.each(cases),
  effect: tester(base.scoped, (test) => test),
  live: tester(base.scopedLive, (test) => test)
})

/** Tests that each get the services of a Layer. */
export const itWith = <A, E>(layer: Layer.Layer<A, E>) => ({
  live: tester(base.scopedLive, (test) => Effect.provide(Effect.scoped(test), layer))
})
