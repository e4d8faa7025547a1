// Only Effect 4 lets a program bring a metric registry of its own.
import { Effect } from "#test/effect"
import { seriesOf } from "#test/telemetry"
import { expect, it } from "#test/vitest"
import { McpClient } from "effect-mcp-client"
import { FakeServer } from "effect-mcp-client/testing"
import { MetricRegistry } from "effect/Metric"

it.effect("measures into the program's own registry, and no other", () =>
  Effect.gen(function* () {
    const name = "mcp.client.operation.duration"
    const counts = Effect.map(seriesOf(name), (all) =>
      all
        .filter((one) => Object.values(one).includes("with-its-own-registry"))
        .flatMap(({ count, unit }) => [count, unit])
    )
    const measured = Effect.flatMap(McpClient.make({ name: "with-its-own-registry" }), (mcp) =>
      Effect.andThen(mcp.ping(), counts)
    ).pipe(Effect.provide(FakeServer.layer()), Effect.scoped)
    expect(yield* Effect.provideService(measured, MetricRegistry, new Map())).toEqual([1, "s"])
    expect(yield* Effect.provideService(measured, MetricRegistry, new Map())).toEqual([1, "s"])
    expect(yield* counts).toEqual([])
  })
)
