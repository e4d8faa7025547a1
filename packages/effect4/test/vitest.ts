/** Vitest, with tests that are Effects. Each has a Scope. `it.effect` runs on a `TestClock`, and `it.live` in real time. */
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as TestClock from "effect/testing/TestClock"
import * as Vitest from "vitest"
import { watchScheduler } from "./idle.js"

export { afterAll, afterEach, assert, beforeAll, describe, expect, vi } from "vitest"

const tester = (prepare) => {
  const run = (body, input, { signal }) =>
    Effect.runPromise(watchScheduler(prepare(Effect.scoped(Effect.suspend(() => body(input))))), { signal })
  return Object.assign((name, body, timeout?) => Vitest.it(name, (test) => run(body, test, test), timeout), {
    each: (cases) => (name, body, timeout?) =>
      Vitest.it.for(cases)(name, timeout ? { timeout } : {}, (input, test) => run(body, input, test))
  })
}

export const it = Object.assign((name, body, timeout?) => Vitest.it(name, body, timeout), {
  each: (cases) => Vitest.it.each(cases),
  effect: tester((test) => Effect.provide(test, TestClock.layer())),
  live: tester((test) => test)
})

/** Tests that each get the services of a Layer. */
export const itWith = <A, E>(layer: Layer.Layer<A, E>) => ({ live: tester((test) => Effect.provide(test, layer)) })
