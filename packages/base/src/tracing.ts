import * as Effect from "#effect/Effect"
import { isInSpan } from "#major/fiber"

/** A span costs as much as the rest of a call. So unless `tracing` decides, only a caller inside a span gets one. */
export const whetherTraced = <A, E, R>(
  tracing: boolean | undefined,
  run: (isTraced: boolean) => Effect.Effect<A, E, R>
): Effect.Effect<A, E, R> => Effect.withFiber((fiber) => run(tracing ?? isInSpan(fiber)))
