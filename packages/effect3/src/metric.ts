/** Updating a metric from plain code. */
import * as Effect from "effect/Effect"
import type { Metric } from "effect/Metric"

export type Update = (metric: Metric.Counter<number> | Metric.Histogram<number>, value: number) => void

/** There is one registry for the whole program. */
export const updater: Effect.Effect<Update> = Effect.succeed((metric, value) => metric.unsafeUpdate(value, []))
