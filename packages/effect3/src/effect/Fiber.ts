import * as Fiber from "effect/Fiber"

export { awaitAll, interrupt, join, type RuntimeFiber as Fiber } from "effect/Fiber"

// esbuild writes invalid code for a plain re-export of this name.
const await_: typeof Fiber.await = Fiber.await
export { await_ as await }
