import * as Metric from "effect/Metric"
import * as MetricBoundaries from "effect/MetricBoundaries"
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
): Histogram<number> => {
  const metric = Metric.histogram(name, boundariesOf(options.boundaries))
  // A series is found by the identity of this list. `Metric.taggedWithLabels` would make a new one at each update.
  const labels = Object.entries(options.attributes).map(([key, value]) => MetricLabel.make(key, value))
  return Metric.make(
    metric.keyType,
    (value) => metric.unsafeUpdate(value, labels),
    () => metric.unsafeValue(labels),
    (value) => metric.unsafeModify(value, labels)
  )
}
