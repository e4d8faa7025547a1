/** A client on a `FakeServer`, in each era, in memory and over loopback HTTP. Time is always a `TestClock`'s. */
import { pendingSleeps } from "#test/clock"
import { Clock, Effect, Exit, Fiber, Latch, Layer, Logger, Scope, Stream, TestClock } from "#test/effect"
import { exitOf } from "#test/fibers"
import { nodeClient } from "#test/httpClients"
import { idle } from "#test/idle"
import { describe, expect, it } from "#test/vitest"
import { HttpTransport, McpClient, type McpSchema } from "effect-mcp-client"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"
import { once } from "node:events"
import { get } from "node:http"
import { serveOverHttp } from "../../../test/serveOverHttp.js"

export type Options = McpClient.HttpOptions & { readonly secrets?: ReadonlyArray<string> }

/** `delivered` waits until whatever the client was going to send has reached the server. */
const connectionTo = (server: FakeServer.FakeServer, isHttp: boolean, { headers }: Options) =>
  Effect.gen(function* () {
    if (!isHttp) return { transport: server.transport, delivered: idle }
    const url = yield* serveOverHttp(server.transport)
    const client = yield* Layer.build(nodeClient)
    // This request leaves after the client's, on a new socket, and the front answers it without asking the server.
    const roundTrip = Effect.promise(() =>
      once(
        get(url, { agent: false }, (response) => response.resume()),
        "close"
      )
    )
    const transport = yield* Effect.provide(HttpTransport.make(url, { headers }), client)
    return { transport, delivered: Effect.all([idle, roundTrip, idle]) }
  })

const settingOf = (protocol: McpSchema.ProtocolVersion, isHttp: boolean) => {
  const start = (script: FakeServer.Options = {}, options: Options = {}) =>
    Effect.gen(function* () {
      const server = yield* FakeServer.make({ protocol, ...script })
      const { delivered, transport: inner } = yield* connectionTo(server, isHttp, options)
      const transport = { ...inner, secrets: () => options.secrets ?? [] }
      const connect = (options: Options = {}) =>
        Effect.provideService(McpClient.make({ name: "fake", ...options }), Transport, transport)
      const scope = yield* Scope.fork(yield* Effect.scope)
      const mcp = yield* Scope.provide(connect(options), scope)
      const count = (method: string) =>
        Effect.map(Effect.andThen(delivered, server.calls(method)), (calls) => calls.length)
      return { server, mcp, connect, count, delivered, close: Scope.close(scope, Exit.void) }
    })
  return { protocol, isHttp, isStateless: protocol === "2026-07-28", start }
}

export type Setting = ReturnType<typeof settingOf>

const eras = ["2025-11-25", "2026-07-28"] as const
const settings = eras.flatMap((protocol) => [settingOf(protocol, false), settingOf(protocol, true)])

type Body = (setting: Setting) => Generator

/** Declares a test once for each setting that it applies to. */
export const where = (applies: (setting: Setting) => boolean) => (name: string, body: Body) =>
  describe(name, () => {
    for (const setting of settings.filter(applies)) {
      const title = `${setting.protocol} ${setting.isHttp ? "over HTTP" : "in memory"}`
      const test = Effect.gen(() => body(setting))
      it.effect(title, () => Effect.provide(test, Logger.layer([])))
    }
  })

export const everywhere = where(() => true)
export const inMemory = where(({ isHttp }) => !isHttp)
export const overHttp = where(({ isHttp }) => isHttp)
export const handshake = where(({ isStateless }) => !isStateless)
export const stateless = where(({ isStateless }) => isStateless)
/** Stateless HTTP has no connection to lose, so it is never restarted. */
export const withSessions = where(({ isHttp, isStateless }) => !(isHttp && isStateless))

/** Lets fibers and sockets run, without moving the clock. */
const shortPause = Effect.promise(() => new Promise<void>((resolve) => setTimeout(resolve, 1)))

export const until = <A, E>(read: Effect.Effect<A, E>, holds: (value: A) => boolean): Effect.Effect<A, E> =>
  Effect.flatMap(read, (value) =>
    holds(value) ? Effect.succeed(value) : Effect.andThen(shortPause, until(read, holds))
  )

/** Runs an Effect while skipping every sleep of up to 20 seconds: backoff and polling pass, and timeouts do not. */
export const skippingSleeps = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
  Effect.gen(function* () {
    const fiber = yield* Effect.forkChild(effect)
    for (yield* shortPause; exitOf(fiber) === undefined; yield* shortPause) {
      const next = Math.min(...(yield* pendingSleeps))
      if (next - (yield* Clock.currentTimeMillis) <= 20_000) yield* TestClock.setTime(Math.ceil(next))
    }
    return yield* Fiber.join(fiber)
  })

/** Reads a stream in the background. `first(n)` waits for that many values. */
export const collect = <A, E>(stream: Stream.Stream<A, E>) =>
  Effect.gen(function* () {
    const values: Array<A> = []
    const fiber = yield* Effect.forkScoped(Stream.runForEach(stream, (value) => Effect.sync(() => values.push(value))))
    yield* idle
    const seen = (holds: (values: Array<A>) => boolean) =>
      until(
        Effect.suspend(() => {
          const exit = exitOf(fiber)
          if (exit && !holds(values)) expect.fail(`the stream ended: ${String(exit)}`)
          return Effect.succeed(values)
        }),
        holds
      )
    const first = (count: number) =>
      Effect.map(
        seen(() => values.length >= count),
        () => values.slice(0, count)
      )
    return { values, fiber, first, seen }
  })

export const diagnosed = (mcp: McpClient.McpClient, tag: McpClient.Diagnostic["_tag"]) =>
  Effect.flatMap(Stream.runHead(Stream.filter(mcp.diagnostics, ({ _tag }) => _tag === tag)), Effect.fromOption)

/** A tool that runs until it is released or interrupted. */
export const heldWork = Effect.gen(function* () {
  const [started, released, interrupted] = yield* Effect.replicateEffect(Latch.make(), 3)
  const run = Effect.onInterrupt(Effect.andThen(started.open, released.await), () => interrupted.open)
  return { run, started: started.await, release: released.open, interrupted: interrupted.await }
})

export const echo: FakeServer.ToolHandler = ({ message }) => Effect.succeed(message)
export const says = (text: string) => () => Effect.succeed(text)
export const names = (items: ReadonlyArray<{ readonly name: string }>) => items.map(({ name }) => name)
export const textOf = ({ content }: McpSchema.CallToolResult) =>
  content.map((block) => (block.type === "text" ? block.text : block.type)).join()
