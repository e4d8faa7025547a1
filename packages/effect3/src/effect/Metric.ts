import * as Metric from "effect/Metric"
import * as MetricBoundaries from "effect/MetricBoundaries"
import * as MetricKey from "effect/MetricKey"
import * as MetricLabel from "effect/MetricLabel"

export { counter } from "effect/Metric"

export type Histogram<A> = Metric.Metric.Histogram<A>

export const histogram = (
  name: string,
  options: { readonly boundaries: ReadonlyArray<number>; readonly attributes: Readonly<Record<string, string>> }
): Histogram<number> =>
  Metric.fromMetricKey(
    MetricKey.taggedWithLabels(
      MetricKey.histogram(name, MetricBoundaries.fromIterable(options.boundaries)),
      Object.entries(options.attributes).map(([key, value]) => MetricLabel.make(key, value))
    )
  )
