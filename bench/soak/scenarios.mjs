/** Each takes a scale from 0 to 1, asserts that every caller got the right outcome, and gives a line on what it saw. */
import { Cause, Effect, Exit, Fiber, Random, Stream } from "#test/effect"
import { ChildProcess } from "#test/platform"
import { McpClient, McpHub } from "effect-mcp-client"
import assert from "node:assert/strict"
import { fileURLToPath } from "node:url"
import { events } from "./events.mjs"
import { backend } from "./replicas/backend.mjs"
import { replicas } from "./replicas/scenario.mjs"
import { heap } from "./resources.mjs"

const command = ChildProcess.make(process.execPath, [fileURLToPath(new URL("server.mjs", import.meta.url))])
const connect = McpClient.makeStdio(command, { name: "soak" })

const range = (length) => Array.from({ length: Math.ceil(length) }, (_, n) => n)
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`

const expectText = (call, text) => Effect.map(call, (result) => assert.equal(result.content[0].text, text))
const echo = (mcp, text) => expectText(mcp.callTool("echo", { text }), text)
const expectError = (call, tag) =>
  Effect.tap(Effect.flip(call), (error) => Effect.sync(() => assert.equal(error._tag, tag)))

/** A call that races its own timeout or cancellation may end either way, but never with another call's answer. */
const mixedCall = (mcp, text, dice) => {
  const late = (options) => Effect.as(expectText(mcp.callTool("late", { text, millis: 5 }, options), text), "answered")
  if (dice < 0.9) return Effect.as(echo(mcp, text), "answered")
  if (dice < 0.92)
    return Effect.as(expectError(mcp.callTool("never", {}, { timeout: 5 }), "RequestTimeout"), "timed out")
  if (dice < 0.95) return Effect.catchTag(late({ timeout: 6 }), "RequestTimeout", () => Effect.succeed("timed out"))
  return Effect.forkChild(late()).pipe(
    Effect.tap(() => (dice < 0.97 ? Effect.yieldNow : Effect.sleep(5))),
    Effect.tap(Fiber.interrupt),
    Effect.flatMap(Fiber.await),
    Effect.flatMap((exit) =>
      Exit.isFailure(exit) && Cause.hasInterrupts(exit.cause) ? Effect.succeed("cancelled") : exit
    )
  )
}

export const scenarios = {
  "a million calls, with cancels and timeouts": (scale) =>
    Effect.gen(function* () {
      const mcp = yield* connect
      const outcomes = { answered: 0, "timed out": 0, cancelled: 0 }
      const total = 1_000_000 * scale
      let [next, early] = [0, 0]
      const loop = Effect.gen(function* () {
        while (next < total) {
          if (next === total / 10) early = heap()
          const outcome = yield* mixedCall(mcp, `call ${next++}`, yield* Random.next)
          outcomes[outcome]++
        }
      })
      yield* Random.withSeed(1)(
        Effect.all(
          range(128).map(() => loop),
          { concurrency: "unbounded" }
        )
      )
      assert.equal(outcomes.answered + outcomes["timed out"] + outcomes.cancelled, total)
      const growth = heap() - early
      assert.ok(growth < 5e6, `the open client grew by ${megabytes(growth)}`)
      return `${Object.entries(outcomes)
        .map(([name, count]) => `${count} ${name}`)
        .join(", ")}; the open client grew by ${megabytes(growth)}`
    }),

  "100,000 events, through cuts, restarts and kills": events,

  "10,000 calls at once": (scale) =>
    Effect.gen(function* () {
      const mcp = yield* connect
      const call = (n) =>
        expectText(mcp.callTool("late", { text: `call ${n}`, millis: 2000 * scale - (n % 10) }), `call ${n}`)
      return `${(yield* Effect.forEach(range(10_000 * scale), call, { concurrency: "unbounded" })).length} answered`
    }),

  "300 cycles of connect, crash and close": (scale) => {
    const cycle = Effect.gen(function* () {
      const mcp = yield* connect
      yield* echo(mcp, "before")
      assert.equal((yield* expectError(mcp.callTool("crash"), "ProcessExited")).exitCode, 3)
      yield* echo(mcp, "after")
    })
    return Effect.map(
      Effect.forEach(range(300 * scale), () => Effect.scoped(cycle), { concurrency: 2 }),
      (done) => `${2 * done.length} processes`
    )
  },

  "a flood at a subscriber who never reads": (scale) =>
    Effect.gen(function* () {
      const mcp = yield* connect
      for (const stream of [mcp.logs, mcp.notifications])
        yield* Effect.forkScoped(Stream.runForEach(stream, () => Effect.never))
      const before = heap()
      const count = 1_000_000 * scale
      const flood = yield* Effect.forkChild(
        expectText(mcp.callTool("flood", { count }, { timeout: "5 minutes" }), "flooded")
      )
      yield* Effect.forEach(range(100), (n) => echo(mcp, `during ${n}`))
      yield* Fiber.join(flood)
      const growth = heap() - before
      assert.ok(growth < 5e6, `the open client grew by ${megabytes(growth)}`)
      return `${count} notifications; the open client grew by ${megabytes(growth)}`
    }),

  "a server that stops reading": (scale) =>
    Effect.gen(function* () {
      const mcp = yield* connect
      yield* mcp.callTool("deaf")
      const text = "x".repeat(1024 * 1024)
      const before = heap()
      const call = () => expectError(mcp.callTool("echo", { text }, { timeout: 50 }), "RequestTimeout")
      const wasSent = (n) => Effect.map(call(n), (error) => error.mayHaveArrived)
      const sent = yield* Effect.forEach(range(2000 * scale), wasSent, { concurrency: 100 })
      const growth = heap() - before
      assert.ok(growth < 10e6, `the open client grew by ${megabytes(growth)}`)
      return `${sent.length} calls of 1 MiB timed out, ${sent.filter(Boolean).length} of them sent; the open client grew by ${megabytes(growth)}`
    }),

  "100 servers in a hub": (scale) =>
    Effect.gen(function* () {
      const names = range(100 * scale).map((n) => `server${n}`)
      const hub = yield* McpHub.make(Object.fromEntries(names.map((name) => [name, connect])))
      yield* hub.settled
      const tools = yield* hub.listTools()
      assert.equal(tools.length, names.length)
      const calls = ({ name }) =>
        Effect.forEach(range(100), (n) => expectText(hub.callTool(name, { text: `${name} ${n}` }), `${name} ${n}`))
      yield* Effect.forEach(tools, calls, { concurrency: "unbounded" })
      return `${100 * tools.length} answered`
    }),

  "two replicas on PostgreSQL, one killed": replicas,
  "the back end loses its replicas": backend
}
