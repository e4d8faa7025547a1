import * as Metric from "effect/Metric"
import * as MetricBoundaries from "effect/MetricBoundaries"
import * as MetricKey from "effect/MetricKey"
import * as MetricLabel from "effect/MetricLabel"

export { counter } from "effect/Metric"

export type Histogram<A> = Metric.Metric.Histogram<A>

/** Effect 3 compares boundaries by identity. With new ones, its registry would keep each histogram as another series. */
const known = new WeakMap<ReadonlyArray<number>, MetricBoundaries.MetricBoundaries>()

const boundariesOf = (values: ReadonlyArray<number>) => {
  const boundaries = known.get(values) ?? MetricBoundaries.fromIterable(values)
  known.set(values, boundaries)
  return boundaries
}

export const histogram = (
  name: string,
  options: { readonly boundaries: ReadonlyArray<number>; readonly attributes: Readonly<Record<string, string>> }
): Histogram<number> =>
  Metric.fromMetricKey(
    MetricKey.taggedWithLabels(
      MetricKey.histogram(name, boundariesOf(options.boundaries)),
      Object.entries(options.attributes).map(([key, value]) => MetricLabel.make(key, value))
    )
  )
