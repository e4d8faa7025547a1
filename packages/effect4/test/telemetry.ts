/** Records logs, console output, spans and metrics. Each recording lasts until the scope closes. */
import type { Cause } from "effect/Cause"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as Metric from "effect/Metric"
import * as References from "effect/References"
import * as Tracer from "effect/Tracer"

interface Line {
  readonly level: string
  readonly message: unknown
  readonly cause: Cause<unknown>
  readonly annotations: Record<string, unknown>
}

export const recordLogs = Effect.gen(function* () {
  const lines: Array<Line> = []
  const logger = Logger.make(({ cause, fiber, logLevel, message }) => {
    const annotations = fiber.getRef(References.CurrentLogAnnotations)
    lines.push({ level: logLevel.toUpperCase(), message, cause, annotations })
  })
  yield* Effect.updateServiceScoped(Logger.CurrentLoggers, (loggers) => new Set([...loggers, logger]))
  return lines
})

/** What goes to the console's `error`. */
export const recordStderr = Effect.gen(function* () {
  const lines: Array<string> = []
  yield* Effect.updateServiceScoped(Console.Console, (console) =>
    Object.create(console, { error: { value: (line) => lines.push(line) } })
  )
  return lines
})

export const recordSpans = Effect.gen(function* () {
  const spans: Array<Tracer.Span> = []
  yield* Effect.updateServiceScoped(Tracer.Tracer, (native) =>
    Tracer.make({ span: (options) => spans[spans.push(native.span(options)) - 1] })
  )
  return spans
})

/** The attributes, count and sum of each series of a metric. */
export const seriesOf = (name: string) =>
  Effect.map(Metric.snapshot, (metrics) =>
    metrics
      .filter(({ id }) => id === name)
      .map(({ attributes, state: { count, sum } }) => ({ ...attributes, count, sum }))
  )
