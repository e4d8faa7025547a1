/** A client on a `FakeServer`, in each era, in memory and over loopback HTTP. Time is always a `TestClock`'s. */
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import { describe, expect, it } from "@effect/vitest"
import { HttpTransport, McpClient, type McpSchema } from "effect-mcp-client"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"
import { Chunk, Effect, Exit, Fiber, FiberRef, HashSet, Layer, Logger, Option, Scope, Stream, TestClock } from "effect"
import type { YieldWrap } from "effect/Utils"
import { serveOverHttp } from "../../../../test/serveOverHttp.js"

export type Options = McpClient.HttpOptions & { readonly secrets?: ReadonlyArray<string> }

export interface Setting {
  readonly protocol: McpSchema.ProtocolVersion
  readonly isStateless: boolean
  readonly isHttp: boolean
}

const transportTo = (server: FakeServer.FakeServer, isHttp: boolean, { headers }: Options) =>
  isHttp
    ? Effect.gen(function* () {
        const url = yield* serveOverHttp(server.transport)
        const client = yield* Layer.build(NodeHttpClient.layerUndici)
        return yield* Effect.provide(HttpTransport.make(url, { headers }), client)
      })
    : Effect.succeed(server.transport)

const worldOf = (protocol: McpSchema.ProtocolVersion, isHttp: boolean) => {
  const start = (script: FakeServer.Options = {}, options: Options = {}) =>
    Effect.gen(function* () {
      const server = yield* FakeServer.make({ protocol, ...script })
      const inner = yield* transportTo(server, isHttp, options)
      const transport = { ...inner, secrets: () => options.secrets ?? [] }
      const connect = (options: Options = {}) =>
        Effect.provideService(McpClient.make({ name: "fake", ...options }), Transport, transport)
      const scope = yield* Scope.fork(yield* Effect.scope, { _tag: "Sequential" })
      const mcp = yield* Scope.extend(connect(options), scope)
      const count = (method: string) => Effect.map(server.calls(method), (calls) => calls.length)
      return { server, mcp, connect, count, close: Scope.close(scope, Exit.void) }
    })
  return { protocol, isHttp, isStateless: protocol === "2026-07-28", start }
}

export type World = ReturnType<typeof worldOf>

const eras = ["2025-11-25", "2026-07-28"] as const
const worlds = eras.flatMap((protocol) => [worldOf(protocol, false), worldOf(protocol, true)])

type Body = (world: World) => Generator<YieldWrap<Effect.Effect<unknown, unknown, Scope.Scope>>, unknown, never>

/** Declares a test once for each world that it applies to. */
export const where = (applies: (setting: Setting) => boolean) => (name: string, body: Body) =>
  describe(name, () => {
    for (const world of worlds.filter(applies)) {
      const title = `${world.protocol} ${world.isHttp ? "over HTTP" : "in memory"}`
      const test = Effect.gen(() => body(world))
      it.scoped(title, () => Effect.provide(test, Logger.remove(Logger.defaultLogger)))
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
export const breathe = Effect.promise(() => new Promise<void>((resolve) => setTimeout(resolve, 1)))

export const until = <A, E>(read: Effect.Effect<A, E>, holds: (value: A) => boolean): Effect.Effect<A, E> =>
  Effect.flatMap(read, (value) => (holds(value) ? Effect.succeed(value) : Effect.zipRight(breathe, until(read, holds))))

/** Runs an Effect while skipping every sleep of up to 20 seconds: backoff and polling pass, and timeouts do not. */
export const drive = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
  Effect.gen(function* () {
    const fiber = yield* Effect.fork(effect)
    while (Option.isNone(yield* Effect.zipRight(breathe, fiber.poll))) {
      const next = Math.min(...Chunk.toArray(yield* TestClock.sleeps()))
      if (next - (yield* TestClock.currentTimeMillis) <= 20_000) yield* TestClock.setTime(Math.ceil(next))
    }
    return yield* Fiber.join(fiber)
  })

/** Reads a stream in the background. `first(n)` waits for that many values. */
export const collect = <A, E>(stream: Stream.Stream<A, E>) =>
  Effect.gen(function* () {
    const values: Array<A> = []
    const fiber = yield* Effect.forkScoped(Stream.runForEach(stream, (value) => Effect.sync(() => values.push(value))))
    yield* breathe
    const seen = (holds: (values: Array<A>) => boolean) =>
      until(
        Effect.flatMap(fiber.poll, (exit) => {
          if (Option.isSome(exit) && !holds(values)) expect.fail(`the stream ended: ${String(exit.value)}`)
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
  Effect.flatten(Stream.runHead(Stream.filter(mcp.diagnostics, ({ _tag }) => _tag === tag)))

/** Records what goes to Effect's logger. */
export const recordLogs = Effect.gen(function* () {
  const lines: Array<Logger.Logger.Options<unknown>> = []
  yield* Effect.locallyScopedWith(FiberRef.currentLoggers, HashSet.add(Logger.make((line) => void lines.push(line))))
  return lines
})

/** A tool that runs until it is released or interrupted. */
export const gate = Effect.gen(function* () {
  const [started, released, interrupted] = yield* Effect.replicateEffect(Effect.makeLatch(), 3)
  const run = Effect.onInterrupt(Effect.zipRight(started.open, released.await), () => interrupted.open)
  return { run, started: started.await, release: released.open, interrupted: interrupted.await }
})

export const echo: FakeServer.ToolHandler = ({ message }) => Effect.succeed(message)
export const says = (text: string) => () => Effect.succeed(text)
export const names = (items: ReadonlyArray<{ readonly name: string }>) => items.map(({ name }) => name)
export const textOf = ({ content }: McpSchema.CallToolResult) =>
  content.map((block) => (block.type === "text" ? block.text : block.type)).join()
