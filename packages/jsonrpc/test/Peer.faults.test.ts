import { Effect, Fiber, Queue, Schema, Sink, Stream, TestClock } from "#test/effect"
import { exitOf } from "#test/fibers"
import { idle } from "#test/idle"
import { describe, expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { Framing, Method, Router, Rpc, StreamTransport } from "effect-mcp-client/jsonrpc"
import { fuzz } from "../../../test/fuzz.js"
import { call, note, peerOn, refusal, reply, scripted, take } from "./otherSide.js"

const router = Router.handle(Router.empty, Method.request("ping", { result: Schema.String }), () =>
  Effect.succeed("pong")
)
const deep = `${"[".repeat(100_000)}${"]".repeat(100_000)}`

describe.each([
  ["mcp", Rpc.mcp],
  ["tolerant", Rpc.tolerant]
])("messages, read as %s", (_, profile) => {
  const options = { router, profile }

  it.effect('matches "1" to id 1, and neither "01" nor 1.5', () =>
    Effect.gen(function* () {
      const { peer, rest, send, start } = yield* scripted(options)
      const pending = yield* start("a")
      yield* send(reply("01", "wrong"), reply(1.5, "wrong"), reply("1", "right"))
      expect(yield* Fiber.join(pending)).toBe("right")
      expect((yield* take(peer.diagnostics, 2)).map(({ _tag }) => _tag)).toEqual(["Malformed", "Malformed"])
      expect(yield* rest).toEqual([])
    })
  )

  it.effect("answers a request with the id of a pending call, type intact", () =>
    Effect.gen(function* () {
      const { rest, send, start } = yield* scripted(options)
      const pending = yield* start("ping")
      yield* send(call(1, "ping"), call("1", "ping"), call("a1", "ping"), call(1, "ping", "bad params"))
      expect(yield* rest).toMatchObject([
        reply(1, "pong"),
        reply("1", "pong"),
        reply("a1", "pong"),
        { id: 1, error: { code: -32600 } }
      ])
      expect(exitOf(pending)).toBeUndefined()
      yield* send(reply(1, "mine"))
      expect(yield* Fiber.join(pending)).toBe("mine")
    })
  )

  it.effect.each([
    { ...reply(1, 1), ...refusal(1, 1) },
    { jsonrpc: "2.0", id: 1 },
    { ...reply(1, 1), jsonrpc: "1.0" }
  ])("fails only the call that is answered with %j", (frame) =>
    Effect.gen(function* () {
      const { rest, send, start } = yield* scripted(options)
      const [first, second] = [yield* start("a"), yield* start("b")]
      yield* send(frame)
      expect(yield* Effect.flip(Fiber.join(first))).toMatchObject({
        _tag: "MalformedFrame",
        mayHaveArrived: true,
        excerpt: JSON.stringify(frame)
      })
      yield* send(reply(2, "fine"))
      expect([yield* Fiber.join(second), yield* rest]).toEqual(["fine", []])
    })
  )

  it.effect("reports replies that no call waits for", () =>
    Effect.gen(function* () {
      const { peer, rest, send, start } = yield* scripted(options)
      yield* Fiber.interrupt(yield* start("cancelled"))
      expect(yield* rest).toEqual([note("$/cancelRequest", { id: 1 })])
      const pending = yield* start("a")
      yield* send(refusal(null, -32700), refusal(undefined, -32600), reply(1, 0), reply(99, 0), reply(-1, 0))
      yield* send(reply(2, "first"), reply(2, "again"))
      expect(yield* Fiber.join(pending)).toBe("first")
      expect((yield* take(peer.diagnostics, 6)).map(({ _tag }) => _tag)).toEqual(Array(6).fill("UnmatchedReply"))
    })
  )

  it.effect("reads a reply wrapped in an array", () =>
    Effect.gen(function* () {
      const { rest, send, start } = yield* scripted(options)
      const pending = yield* start("a")
      yield* send([reply(1, "wrapped")])
      expect([yield* Fiber.join(pending), yield* rest]).toEqual(["wrapped", []])
    })
  )

  it.effect("has run a notification's handler before the result that follows it arrives", () =>
    Effect.gen(function* () {
      const seen = []
      const noting = Router.handle(Router.empty, Method.notification("last"), () =>
        Effect.sync(() => seen.push("last"))
      )
      const { send, start } = yield* scripted({ ...options, router: noting })
      const pending = yield* start("a")
      yield* send(note("last"), reply(1, "result"))
      seen.push(yield* Fiber.join(pending))
      expect(seen).toEqual(["last", "result"])
    })
  )
})

describe("hostile payloads", () => {
  it.effect("gives typed errors for nesting 100,000 deep", () =>
    Effect.gen(function* () {
      const Tree = Schema.Array(Schema.suspend(() => Tree))
      const Grow = Method.request("grow", { params: Tree, result: Tree, errors: { 1: Tree } })
      const { next, send, start } = yield* scripted({ router: Router.handle(Router.empty, Grow, Effect.succeed) })
      const [result, error] = [yield* start(Grow, []), yield* start(Grow, [])]
      yield* send(
        `{"jsonrpc":"2.0","id":1,"result":${deep}}`,
        `{"jsonrpc":"2.0","id":2,"error":{"code":1,"message":"","data":${deep}}}`,
        `{"jsonrpc":"2.0","id":3,"method":"grow","params":${deep}}`
      )
      expect((yield* Effect.flip(Fiber.join(result))).message).toContain("nests more than 256 levels")
      expect((yield* Effect.flip(Fiber.join(error)))._tag).toBe("RemoteError")
      expect((yield* next).error.code).toBe(-32602)
    })
  )

  it.effect("treats the names of Object's members as any other", () =>
    Effect.gen(function* () {
      const { rest, send, start } = yield* scripted({ router })
      const pending = yield* start("a")
      yield* send(call("__proto__", "__proto__"), call(2, "constructor"), note("toString"))
      yield* send('{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"","data":{"__proto__":{"polluted":1}}}}')
      expect((yield* rest).map(({ error }) => error.code)).toEqual([-32601, -32601])
      expect((yield* Effect.flip(Fiber.join(pending))).data.polluted).toBeUndefined()
    })
  )

  it("goes on working after any frames", async () => {
    const field = FastCheck.oneof(
      FastCheck.jsonValue({ maxDepth: 1 }),
      FastCheck.constantFrom("ping", "$/cancelRequest", 1, { id: 1 })
    )
    const message = FastCheck.record(
      { jsonrpc: FastCheck.constant("2.0"), id: field, method: field, params: field, result: field, error: field },
      { requiredKeys: ["jsonrpc"] }
    )
    const frame = FastCheck.oneof(message, FastCheck.array(message, { maxLength: 3 }), FastCheck.string())
    const survives = (frames, profile) =>
      Effect.gen(function* () {
        const { rest, send, start } = yield* scripted({ router, profile })
        yield* send(...frames)
        for (const sent of (yield* rest).flat()) expect(Rpc.isResult(sent) || Rpc.isError(sent)).toBe(true)
        const pending = yield* start("a")
        yield* send(reply(1, "alive"))
        expect(yield* Fiber.join(pending)).toBe("alive")
      }).pipe(Effect.scoped, Effect.runPromise)
    const profile = FastCheck.constantFrom(Rpc.mcp, Rpc.tolerant, Rpc.standard)
    await FastCheck.assert(FastCheck.asyncProperty(FastCheck.array(frame), profile, survives), fuzz(50))
  })
})

describe("noise in a stream of bytes", () => {
  const printing = (framing?) =>
    Effect.gen(function* () {
      const bytes = yield* Queue.unbounded<Uint8Array>()
      const peer = yield* peerOn(
        yield* StreamTransport.make({ input: Stream.fromQueue(bytes), output: Sink.drain, framing })
      )
      const pending = yield* Effect.tap(Effect.forkChild(peer.request("a")), idle)
      return {
        peer,
        pending,
        print: (text) => Effect.andThen(Queue.offer(bytes, new TextEncoder().encode(text)), idle)
      }
    })
  const answer = JSON.stringify(reply(1, "héllo"))

  it.effect("skips banners, blank lines, JSON logs and [1,2], and shows them", () =>
    Effect.gen(function* () {
      const { peer, pending, print } = yield* printing()
      const noise = ["Server v1", '{"id":1,"result":"log"}', `{"sent":${JSON.stringify(reply(1, "log"))}}`, "[1,2]"]
      yield* print(`\n  \n${noise.join("\n")}\n${answer}\n`)
      expect(yield* Fiber.join(pending)).toBe("héllo")
      expect(yield* take(peer.diagnostics, 4)).toMatchObject(noise.map((excerpt) => ({ _tag: "Noise", excerpt })))
    })
  )

  it.effect.each(["Loading... ", '{"level":"info"}', "50%\r100%\r"])("reads a frame after %j on its line", (prefix) =>
    Effect.gen(function* () {
      const { peer, pending, print } = yield* printing()
      yield* print(`${prefix}${answer}\n`)
      expect(yield* Fiber.join(pending)).toBe("héllo")
      expect(yield* take(peer.diagnostics, 1)).toMatchObject([{ _tag: "Noise", excerpt: prefix }])
    })
  )

  it.effect("reads past a byte-order mark and CRLF", () =>
    Effect.gen(function* () {
      const { pending, print } = yield* printing()
      yield* print(`\uFEFF${answer}\r\n`)
      expect(yield* Fiber.join(pending)).toBe("héllo")
    })
  )

  it.effect("does not take a log of its own messages for the other side's", () =>
    Effect.gen(function* () {
      const { next, peer, rest, send } = yield* scripted({ router })
      const Ping = Method.request("ping")
      const pending = yield* Effect.forkChild(
        Effect.all([peer.request(Ping), peer.batch([Method.call(Ping)])], { concurrency: 2 })
      )
      yield* send(`got ${JSON.stringify(yield* next)}`, `got ${JSON.stringify(yield* next)}`, call(1, "ping"))
      yield* send(`got ${JSON.stringify(yield* next)}`)
      expect(yield* rest).toEqual([])
      expect(exitOf(pending)).toBeUndefined()
    })
  )

  it.effect("suggests the `framing` option when it is answered in Content-Length frames", () =>
    Effect.gen(function* () {
      const { pending, print } = yield* printing()
      yield* print(`Content-Length: 42\r\n\r\n${answer}`)
      yield* TestClock.adjust("60 seconds")
      expect((yield* Effect.flip(Fiber.join(pending))).message).toContain("set the `framing` option")
    })
  )

  it.effect("ends on a Content-Length that is not a number", () =>
    Effect.gen(function* () {
      const { peer, pending, print } = yield* printing(Framing.contentLength)
      yield* print("Content-Length: many\r\n\r\n")
      expect(yield* Effect.flip(Fiber.join(pending))).toMatchObject({ _tag: "MalformedFrame", mayHaveArrived: true })
      expect((yield* peer.closed)._tag).toBe("MalformedFrame")
    })
  )
})
