import { Effect, Fiber, Stream } from "#test/effect"
import { expect } from "#test/vitest"
import { collect, diagnosed, echo, inMemory, textOf, until } from "./settings.js"

const done = { content: [{ type: "text", text: "done" }] }

/** Starts a call that the server leaves unanswered, so that a test can answer it by hand. */
const pending = (start, run = (mcp) => mcp.callTool("held")) =>
  Effect.gen(function* () {
    const { mcp, server } = yield* start({ tools: { held: () => Effect.never, echo } })
    const call = yield* Effect.forkChild(run(mcp))
    const { id, params } = yield* server.awaitCall("tools/call")
    const send = (message: object) => server.send({ jsonrpc: "2.0", ...message })
    const finish = Effect.andThen(send({ id, result: done }), Effect.map(Fiber.join(call), textOf))
    return { mcp, server, call, id, params, send, finish }
  })

inMemory("matches an id that comes back as a string, and no other spelling of it", function* ({ start }) {
  const { call, id, send } = yield* pending(start)
  for (const wrong of [`0${id}`, id + 0.5, ` ${id}`]) yield* send({ id: wrong, result: { content: [] } })
  yield* send({ id: String(id), result: done })
  expect(yield* Fiber.join(call)).toEqual(done)
})

inMemory("answers the server's request under its own id, and leaves the call alone", function* ({ start }) {
  const { finish, id, send, server } = yield* pending(start)
  for (const theirs of [id, String(id), "a1"]) {
    yield* send({ id: theirs, method: "ping" })
    const reply = JSON.stringify({ jsonrpc: "2.0", id: theirs, result: {} })
    yield* until(server.frames, (frames) => frames.includes(reply))
  }
  yield* send({ method: "notifications/cancelled", params: { requestId: id } })
  expect(yield* finish).toBe("done")
})

for (const [what, fields] of [
  ["both result and error", { result: done, error: { code: 1, message: "no" } }],
  ["neither result nor error", {}],
  ["another version of JSON-RPC", { jsonrpc: "1.0", result: done }]
] as const) {
  inMemory(`fails only the call that is answered with ${what}`, function* ({ start }) {
    const { finish, mcp, send, server } = yield* pending(start)
    const other = yield* Effect.forkChild(Effect.flip(mcp.callTool("held")))
    yield* send({ id: (yield* server.awaitCall("tools/call", 2)).id, ...fields })
    const error = yield* Fiber.join(other)
    expect(error).toMatchObject({ _tag: "MalformedFrame", mayHaveArrived: true })
    expect(error.message).toContain("fake: sent a malformed frame:")
    expect(yield* finish).toBe("done")
  })
}

inMemory("reports a reply that belongs to no call, and harms none", function* ({ start }) {
  const { finish, mcp, send, server } = yield* pending(start)
  const cancelled = yield* Effect.forkChild(mcp.callTool("held"))
  const { id } = yield* server.awaitCall("tools/call", 2)
  yield* Fiber.interrupt(cancelled)
  const error = { code: -32700, message: "Parse error" }
  for (const stray of [{ id: null, error }, { error }, { id, result: done }, { id: 999, result: done }]) {
    yield* send(stray)
  }
  const reported = yield* (yield* collect(mcp.diagnostics)).first(4)
  expect(reported.map(({ _tag }) => _tag)).toEqual(Array(4).fill("UnmatchedReply"))
  expect(yield* finish).toBe("done")
})

inMemory("skips noise, and shows it", function* ({ start }) {
  const { finish, mcp, server } = yield* pending(start)
  yield* server.send('{"level":"info","msg":"ready"}')
  expect((yield* diagnosed(mcp, "Noise")).excerpt).toContain("ready")
  expect(yield* finish).toBe("done")
})

inMemory("reads a reply that is wrapped in an array", function* ({ start }) {
  const { call, id, server } = yield* pending(start)
  yield* server.send([{ jsonrpc: "2.0", id, result: done }])
  expect(yield* Fiber.join(call)).toEqual(done)
})

inMemory("sees the last progress and the result of one write, in order", function* ({ start }) {
  const { call, id, params, server } = yield* pending(start, (mcp) => Stream.runCollect(mcp.streamTool("held")))
  const progress = (progressToken: unknown, progress: unknown) => ({
    jsonrpc: "2.0",
    method: "notifications/progress",
    params: { progressToken, progress, total: null }
  })
  const token = params._meta.progressToken
  const strays = [progress("other", 1), progress(null, 2), progress(token, "much")]
  yield* server.send([...strays, progress(String(token), 9), { jsonrpc: "2.0", id, result: done }])
  expect([...(yield* Fiber.join(call))]).toEqual([
    { _tag: "Progress", progress: 9 },
    { _tag: "Done", result: done }
  ])
})

inMemory("refuses a result that is no object", function* ({ start }) {
  const { call, id, send } = yield* pending(start)
  yield* send({ id, result: null })
  expect((yield* Effect.flip(Fiber.join(call)))._tag).toMatch(/InvalidPayload|MalformedFrame/)
})
