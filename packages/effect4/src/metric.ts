/** Updating a metric from plain code. */
import * as Effect from "effect/Effect"
import type * as Metric from "effect/Metric"

export type Update = (metric: Metric.Counter<number> | Metric.Histogram<number>, value: number) => void

/** Updates go to the registry of the fiber that runs this. */
export const updater: Effect.Effect<Update> = Effect.map(
  Effect.context<never>(),
  (context) => (metric, value) => metric.updateUnsafe(value, context)
)
