import * as Effect from "effect/Effect"

/** A span costs as much as the rest of a call. So unless `tracing` decides, only a caller inside a span gets one. */
export const whenTracing = <A, E, R>(
  tracing: boolean | undefined,
  plain: Effect.Effect<A, E, R>,
  traced: () => Effect.Effect<A, E, R>
): Effect.Effect<A, E, R> =>
  tracing === false
    ? plain
    : Effect.withFiberRuntime((fiber) => (tracing === true || fiber.currentSpan !== undefined ? traced() : plain))
