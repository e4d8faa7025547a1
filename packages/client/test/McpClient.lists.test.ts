import { Effect, Fiber, TestClock } from "#test/effect"
import { idle } from "#test/idle"
import { expect } from "#test/vitest"
import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import { collect, diagnosed, skippingSleeps, everywhere, heldWork, inMemory, names, says } from "./settings.js"
import { stateless, textOf, where } from "./settings.js"

const three = (prefix: string) => Object.fromEntries([1, 2, 3].map((n) => [`${prefix}${n}`, says(String(n))]))
const tool = (name: string, more?: object) => ({ name, inputSchema: { type: "object" }, ...more })
const listing = (page: (cursor: string | undefined) => object, call: object = { content: [] }) => ({
  tools: {},
  handlers: { "tools/list": ({ cursor }) => Effect.succeed(page(cursor)), "tools/call": () => Effect.succeed(call) }
})

everywhere("lists every page of each list", function* ({ start }) {
  const script = { tools: three("t"), prompts: three("p"), resources: three("r:"), resourceTemplates: three("x:{a}") }
  const { count, mcp } = yield* start({ ...script, pageSize: 2 })
  expect(names(yield* mcp.listTools())).toEqual(["t1", "t2", "t3"])
  expect(names(yield* mcp.listPrompts())).toEqual(["p1", "p2", "p3"])
  expect(names(yield* mcp.listResources())).toEqual(["r:1", "r:2", "r:3"])
  expect(names(yield* mcp.listResourceTemplates())).toEqual(["x:{a}1", "x:{a}2", "x:{a}3"])
  expect(yield* count("tools/list")).toBe(2)
})

everywhere("gives an empty list where the server offers none", function* ({ start }) {
  const missing = () => Effect.fail({ code: -32601, message: "Method not found" })
  const { count, mcp } = yield* start({ resources: {}, handlers: { "resources/templates/list": missing } })
  expect(yield* Effect.all([mcp.listTools(), mcp.listPrompts(), mcp.listResourceTemplates()])).toEqual([[], [], []])
  expect(yield* count("tools/list")).toBe(0)
})

everywhere("follows an empty cursor, and ends at a repeated one with no duplicates", function* ({ start }) {
  const { mcp } = yield* start(
    listing((cursor) => ({
      tools: [tool("a"), tool(`after "${cursor}"`)],
      nextCursor: cursor === undefined ? "" : "x"
    }))
  )
  expect(names(yield* mcp.listTools())).toEqual(["a", 'after "undefined"', 'after ""', 'after "x"'])
  expect((yield* diagnosed(mcp, "Violation")).message).toContain("repeated a cursor")
})

everywhere("stops at maxPages and maxItems", function* ({ start }) {
  const endless = listing((cursor = "") => ({ tools: [tool(`t${cursor}`)], nextCursor: `${cursor}+` }))
  const { connect, count, mcp } = yield* start(endless, { limits: { maxPages: 3 } })
  expect((yield* Effect.flip(mcp.listTools())).message).toBe(
    "fake: tools/list went past 3 pages. If that is right, raise `limits.maxPages`."
  )
  expect(yield* count("tools/list")).toBe(3)
  const other = yield* connect({ limits: { maxItems: 2 } })
  expect(yield* Effect.flip(other.listTools())).toMatchObject({ _tag: "LimitExceeded", option: "maxItems", limit: 2 })
})

everywhere("starts a list again, once, when its cursor is refused", function* ({ start }) {
  let refusals = 1
  const list = ({ cursor }, { next }) => (cursor && refusals-- > 0 ? Effect.fail({ code: -32602, message: "" }) : next)
  const { mcp } = yield* start({ tools: three("t"), pageSize: 2, handlers: { "tools/list": list } })
  expect(names(yield* mcp.listTools())).toEqual(["t1", "t2", "t3"])
  refusals = Infinity
  expect(yield* Effect.flip(mcp.listTools())).toMatchObject({ _tag: "RemoteError", code: -32602 })
})

everywhere("reads null as absent", function* ({ start }) {
  const page = { tools: [tool("a", { description: null, _meta: null })], nextCursor: null, _meta: null }
  const { mcp } = yield* start(listing(() => page, { content: [], isError: null, _meta: null }))
  expect(yield* mcp.listTools()).toStrictEqual([tool("a")])
  expect(yield* mcp.callTool("a")).toStrictEqual({ content: [] })
})

everywhere("keeps null structuredContent only where the revision allows it", function* ({ isStateless, start }) {
  const { mcp } = yield* start(listing(() => ({ tools: null }), { content: [], structuredContent: null }))
  expect(yield* mcp.listTools()).toEqual([])
  expect((yield* mcp.callTool("a")).structuredContent).toBe(isStateless ? null : undefined)
})

everywhere("delivers an unknown block beside a known one, and unknown fields", function* ({ start }) {
  const [text, raw] = [
    { type: "text", text: "hi", mood: "calm" },
    { type: "hologram", depth: 3 }
  ]
  const { mcp } = yield* start(listing(() => ({ tools: [] }), { content: [text, raw], extra: 1 }))
  expect(yield* mcp.callTool("a")).toEqual({ content: [text, { type: "unknown", raw }], extra: 1 })
})

everywhere("skips a tool that cannot be read, and names it", function* ({ start }) {
  const { mcp } = yield* start(listing(() => ({ tools: [tool("a"), tool("bad", { inputSchema: "x" }), 7, tool("b")] })))
  expect(names(yield* mcp.listTools())).toEqual(["a", "b"])
  expect((yield* diagnosed(mcp, "Skipped")).message).toMatch(/"bad".*inputSchema/)
})

const typed = (outputSchema: object) => ({ tools: { give: { outputSchema, handler: (args) => Effect.succeed(args) } } })
const count = { type: "object", properties: { n: { type: "number" } }, required: ["n"] }

everywhere("checks output by the dialect that its schema declares", function* ({ start }) {
  const pair = { type: "array", items: [{ type: "string" }, { type: "number" }] }
  const $schema = "http://json-schema.org/draft-07/schema#"
  const { mcp } = yield* start(typed({ $schema, type: "object", properties: { pair } }))
  yield* mcp.listTools()
  expect((yield* mcp.callTool("give", { pair: ["a", 1] })).structuredContent).toEqual({ pair: ["a", 1] })
  const error = yield* Effect.flip(mcp.callTool("give", { pair: ["a", "b"] }))
  expect(error).toMatchObject({ _tag: "InvalidPayload", path: ["structuredContent", "pair", 1] })
  expect(error.message).toContain('by the outputSchema of "give"')
})

everywhere("checks output by a recursive $ref", function* ({ start }) {
  const { mcp } = yield* start(typed({ ...count, properties: { ...count.properties, next: { $ref: "#" } } }))
  yield* mcp.listTools()
  yield* mcp.callTool("give", { n: 1, next: { n: 2, next: { n: 3 } } })
  const error = yield* Effect.flip(mcp.callTool("give", { n: 1, next: { n: 2, next: { n: "3" } } }))
  expect(error.path).toEqual(["structuredContent", "next", "next", "n"])
})

everywhere("keeps a tool callable whose outputSchema cannot be used", function* ({ start }) {
  const { mcp } = yield* start(typed({ type: "object", properties: { n: { $ref: "https://example.test/n" } } }))
  yield* mcp.listTools()
  expect((yield* mcp.callTool("give", { n: 1 })).structuredContent).toEqual({ n: 1 })
  expect((yield* diagnosed(mcp, "UnusableSchema")).message).toContain('"give"')
})

everywhere("gives the tool's error, and no complaint about its shape", function* ({ start }) {
  const { mcp } = yield* start(typed(count))
  yield* mcp.listTools()
  const failure = { content: [], isError: true, structuredContent: { why: "full" } }
  expect(yield* mcp.callTool("give", failure)).toMatchObject(failure)
  yield* mcp.callTool("give", { content: [] })
  expect((yield* diagnosed(mcp, "Violation")).message).toContain("gave no structuredContent")
})

everywhere("does not blame a tool for a schema that has changed unannounced", function* ({ start }) {
  let outputSchema: object = count
  const result = { content: [], structuredContent: { words: "one" } }
  const { mcp } = yield* start(listing(() => ({ tools: [tool("a", { outputSchema })], ttlMs: 60_000 }), result))
  yield* mcp.listTools()
  outputSchema = { type: "object", required: ["words"] }
  expect(yield* mcp.callTool("a")).toEqual(result)
})

everywhere("survives a result nested 100,000 deep", function* ({ isHttp, isStateless, start }) {
  // The stateless HTTP front writes each reply anew, which it could not do at this depth.
  const depth = isHttp && isStateless ? 1000 : 100_000
  const deep = `${'{"next":'.repeat(depth)}1${"}".repeat(depth)}`
  const call = (_, { id, send }) =>
    Effect.andThen(
      send(`{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":${deep}}}`),
      Effect.never
    )
  const { mcp } = yield* start({ ...typed({ properties: { next: { $ref: "#" } } }), handlers: { "tools/call": call } })
  yield* mcp.listTools()
  expect(Object.keys((yield* mcp.callTool("give")).structuredContent)).toEqual(["next"])
  expect((yield* diagnosed(mcp, "UnusableSchema")).message).toContain("goes unchecked")
})

const mirroring = where(({ isHttp, isStateless }) => isHttp && isStateless)

mirroring("lists the tools once for calls that need their definitions", function* ({ start }) {
  const bad = { inputSchema: { type: "object", properties: { a: { type: "object", "x-mcp-header": "A" } } } }
  const { count, mcp } = yield* start({ tools: { ...three("t"), bad: { ...bad, handler: says("") } } })
  const calls = yield* Effect.all([mcp.callTool("t1"), mcp.callTool("t2")], { concurrency: 2 })
  expect(calls.map(textOf)).toEqual(["1", "2"])
  expect(yield* count("tools/list")).toBe(1)
  expect(names(yield* mcp.listTools())).toEqual(["t1", "t2", "t3"])
})

mirroring("lists again and calls once more when its headers are refused", function* ({ start }) {
  let refusals = 1
  const call = (_, { next }) => (refusals-- > 0 ? Effect.fail({ code: -32020, message: "Header mismatch" }) : next)
  const { count, mcp } = yield* start({ tools: three("t"), handlers: { "tools/call": call } })
  expect(textOf(yield* mcp.callTool("t1"))).toBe("1")
  expect([yield* count("tools/list"), yield* count("tools/call")]).toEqual([2, 2])
})

mirroring("says that a call did not run when the listing before it times out", function* ({ start }) {
  const { count, mcp, server } = yield* start({ tools: {}, handlers: { "tools/list": () => Effect.never } })
  const calls = yield* Effect.forkChild(
    Effect.forEach(["a", "b"], (n) => Effect.flip(mcp.callTool(n)), { concurrency: 2 })
  )
  yield* server.awaitCall("tools/list")
  yield* TestClock.adjust("60 seconds")
  const timedOut = { _tag: "RequestTimeout", method: "tools/list", mayHaveArrived: false }
  expect(yield* Fiber.join(calls)).toMatchObject([timedOut, timedOut])
  expect(yield* count("tools/call")).toBe(0)
})

everywhere("takes a result with no ttlMs for stale", function* ({ start }) {
  const { count, mcp } = yield* start(listing(() => ({ tools: [] })))
  yield* Effect.replicateEffect(mcp.listTools(), 2)
  expect(yield* count("tools/list")).toBe(2)
})

stateless("reuses lists and reads for ttlMs", function* ({ start }) {
  const { count, mcp } = yield* start({ tools: three("t"), resources: three("r:"), ttl: "10 seconds" })
  const fetches = Effect.all([mcp.listTools(), mcp.readResource("r:1"), mcp.readResource("r:2")]).pipe(
    Effect.andThen(Effect.all([count("tools/list"), count("resources/read")]))
  )
  expect(yield* fetches).toEqual([1, 2])
  yield* TestClock.adjust(9999)
  expect(yield* fetches).toEqual([1, 2])
  yield* TestClock.adjust(1)
  expect(yield* fetches).toEqual([2, 4])
})

stateless("passes the cache by with `cache: false` or `meta`", function* ({ start }) {
  let reads = 0
  const { mcp } = yield* start({ resources: { "r:1": () => Effect.sync(() => `${++reads}`) }, ttl: "1 hour" })
  const read = (options?: object) => Effect.map(mcp.readResource("r:1", options), ({ contents }) => contents[0].text)
  const texts = yield* Effect.all([read(), read(), read({ cache: false }), read(), read({ meta: { a: 1 } }), read()])
  expect(texts).toEqual(["1", "1", "2", "2", "3", "2"])
})

const cached = where(({ isHttp, isStateless }) => isStateless && !isHttp)

cached("forgets what a notice touches, and everything at a restart", function* ({ start }) {
  const { count, mcp, server } = yield* start({ tools: three("t"), resources: three("r:"), ttl: "1 hour" })
  const fetches = Effect.all([mcp.listTools(), mcp.readResource("r:1"), mcp.readResource("r:2")]).pipe(
    Effect.andThen(Effect.all([count("tools/list"), count("resources/read")]))
  )
  yield* fetches
  yield* server.notify("notifications/tools/list_changed")
  expect(yield* Effect.andThen(mcp.ping(), fetches)).toEqual([2, 2])
  yield* server.notify("notifications/resources/updated", { uri: "r:1" })
  expect(yield* Effect.andThen(mcp.ping(), fetches)).toEqual([2, 3])
  yield* server.crash
  expect(yield* Effect.andThen(skippingSleeps(mcp.ping()), fetches)).toEqual([3, 5])
})

cached("does not keep a list that changed while it was being fetched", function* ({ start }) {
  const held = yield* heldWork
  const list = (_, { next }) => Effect.tap(next, held.run)
  const { mcp, server } = yield* start({ tools: three("t"), ttl: "1 hour", handlers: { "tools/list": list } })
  const first = yield* Effect.forkChild(mcp.listTools())
  yield* held.started
  yield* server.setTool("t4", says("4"))
  yield* server.notify("notifications/tools/list_changed")
  yield* held.release
  expect(yield* Fiber.join(first)).toHaveLength(3)
  expect(yield* mcp.listTools()).toHaveLength(4)
})

cached("drops the least recently used of more than 256 results", function* ({ start }) {
  const { count, mcp } = yield* start({ resourceTemplates: { "r:{n}": says("") }, ttl: "1 hour" })
  for (let n = 1; n <= 256; n++) yield* Effect.all([mcp.readResource("r:0"), mcp.readResource(`r:${n}`)])
  yield* mcp.readResource("r:0")
  expect(yield* count("resources/read")).toBe(257)
  yield* mcp.readResource("r:1")
  expect(yield* count("resources/read")).toBe(258)
})

for (const [cacheScope, fetches] of [
  ["public", 1],
  ["private", 2],
  [undefined, 2]
] as const) {
  mirroring(`fetches a result of scope ${cacheScope} ${fetches} times for two users`, function* ({ start }) {
    let user = "ada"
    const headers = Effect.sync(() => ({ authorization: `Bearer ${user}` }))
    const { count, mcp } = yield* start(
      listing(() => ({ tools: [], ttlMs: 60_000, cacheScope })),
      { headers }
    )
    yield* Effect.replicateEffect(mcp.listTools(), 2)
    user = "bob"
    yield* mcp.listTools()
    expect(yield* count("tools/list")).toBe(fetches)
  })
}

inMemory("holds on to nothing from 10,000 listings but the last", function* ({ start }) {
  setFlagsFromString("--expose-gc")
  const { mcp } = yield* start({ ...typed(count), ttl: "1 hour" })
  yield* collect(mcp.watchTools)
  const refs: Array<WeakRef<object>> = []
  for (let round = 0; round < 10_000; round++) {
    const [listed] = yield* mcp.listTools({ cache: false })
    if (round % 100 > 0) continue
    refs.push(new WeakRef(listed), new WeakRef(listed.outputSchema))
    refs.push(new WeakRef(yield* mcp.callTool("give", { n: 1 }, { onProgress: () => Effect.void })))
  }
  yield* idle
  runInNewContext("gc")()
  expect(refs.filter((ref) => ref.deref()).length).toBeLessThanOrEqual(3)
})
