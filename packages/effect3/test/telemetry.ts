/** Records logs, console output, spans and metrics. Each recording lasts until the scope closes. */
import type { Cause } from "effect/Cause"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as HashSet from "effect/HashSet"
import * as Logger from "effect/Logger"
import * as Metric from "effect/Metric"
import * as Tracer from "effect/Tracer"

interface Line {
  readonly level: string
  readonly message: unknown
  readonly cause: Cause<unknown>
  readonly annotations: Record<string, unknown>
}

export const recordLogs = Effect.gen(function* () {
  const lines: Array<Line> = []
  const logger = Logger.make(({ annotations, cause, logLevel, message }) => {
    lines.push({ level: logLevel.label, message, cause, annotations: Object.fromEntries(annotations) })
  })
  yield* Effect.locallyScopedWith(FiberRef.currentLoggers, HashSet.add(logger))
  return lines
})

/** What goes to the console's `error`. */
export const recordStderr = Effect.gen(function* () {
  const lines: Array<string> = []
  const console = yield* Console.consoleWith(Effect.succeed)
  const error = (line: string) => void lines.push(line)
  yield* Effect.withConsoleScoped({
    ...console,
    error: (line) => Effect.sync(() => error(line)),
    unsafe: { ...console.unsafe, error }
  })
  return lines
})

export const recordSpans = Effect.gen(function* () {
  const spans: Array<Tracer.Span> = []
  const native = yield* Effect.tracer
  const span: Tracer.Tracer["span"] = (...args) => spans[spans.push(native.span(...args)) - 1]
  yield* Effect.withTracerScoped(Tracer.make({ span, context: (run) => run() }))
  return spans
})

/** The attributes, count and sum of each series of a metric. */
export const seriesOf = (name: string) =>
  Effect.map(Metric.snapshot, (pairs) =>
    pairs
      .filter(({ metricKey }) => metricKey.name === name)
      .map(({ metricKey, metricState: { count, sum } }) => ({
        ...Object.fromEntries(metricKey.tags.map(({ key, value }) => [key, value])),
        count,
        sum
      }))
  )
