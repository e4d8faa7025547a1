import { Effect, Fiber, Stream } from "#test/effect"
import { interruptLater } from "#test/fibers"
import { expect } from "#test/vitest"
import { collect, diagnosed, skippingSleeps, everywhere, heldWork, inMemory, names, says } from "./settings.js"
import { stateless, until, withSessions } from "./settings.js"

const script = { tools: { a: says("") }, prompts: { a: says("") }, resources: { "r:1": "one", "r:2": "two" } }
const texts = (mcp, uri: string) => Stream.map(mcp.watchResource(uri), ({ contents }) => contents[0].text)
const subscribe = (isStateless: boolean) => (isStateless ? "subscriptions/listen" : "resources/subscribe")

everywhere("gives each list, and then each change", function* ({ start }) {
  const { mcp, server } = yield* start({ ...script, ttl: "1 hour" })
  for (const [stream, change, before] of [
    [mcp.watchTools, server.setTool("b:", says("")), ["a"]],
    [mcp.watchPrompts, server.setPrompt("b:", says("")), ["a"]],
    [mcp.watchResources, server.setResource("b:", ""), ["r:1", "r:2"]]
  ]) {
    const lists = yield* collect(Stream.map(stream, names))
    yield* lists.first(1)
    yield* change
    expect(yield* lists.first(2)).toEqual([before, [...before, "b:"]])
  }
  expect(names(yield* mcp.listTools())).toEqual(["a", "b:"])
})

everywhere("shares a subscription, which ends with its last watcher", function* ({ isStateless, start }) {
  const { count, mcp, server } = yield* start(script)
  const first = yield* collect(texts(mcp, "r:1"))
  yield* first.first(1)
  const second = yield* collect(texts(mcp, "r:1"))
  yield* second.first(1)
  yield* server.setResource("r:2", "unwatched")
  yield* server.setResource("r:1", "new")
  expect(yield* Effect.all([first.first(2), second.first(2)])).toEqual([
    ["one", "new"],
    ["one", "new"]
  ])
  yield* Fiber.interrupt(first.fiber)
  yield* server.setResource("r:1", "newer")
  expect((yield* second.first(3))[2]).toBe("newer")
  expect([yield* count(subscribe(isStateless)), yield* count("resources/read")]).toEqual([1, 3])
  yield* Fiber.interrupt(second.fiber)
  yield* until(server.subscriptions, (open) => open === 0)
})

everywhere("subscribes again for a watcher that comes as the last one leaves", function* ({ start }) {
  const { mcp, server } = yield* start(script)
  const leaving = yield* collect(texts(mcp, "r:1"))
  yield* leaving.first(1)
  yield* interruptLater(leaving.fiber)
  yield* Effect.yieldNow
  const coming = yield* collect(texts(mcp, "r:1"))
  yield* Effect.andThen(Fiber.await(leaving.fiber), coming.first(1))
  yield* server.setResource("r:1", "new")
  expect(yield* coming.first(2)).toEqual(["one", "new"])
})

everywhere("misses no change that falls in its first fetch", function* ({ start }) {
  const held = yield* heldWork
  const handlers = { "resources/read": (_, { next }) => Effect.tap(next, held.run) }
  const { mcp, server } = yield* start({ ...script, handlers })
  const watched = yield* collect(texts(mcp, "r:1"))
  yield* held.started
  yield* server.setResource("r:1", "new")
  yield* held.release
  yield* watched.seen((values) => values.at(-1) === "new")
  expect(watched.values.length).toBeLessThanOrEqual(2)
})

inMemory("gives a slow reader the latest value", function* ({ start }) {
  const { mcp, server } = yield* start(script)
  const reader = yield* heldWork
  const slow = yield* collect(Stream.tap(texts(mcp, "r:1"), () => reader.run))
  const quick = yield* collect(texts(mcp, "r:1"))
  yield* reader.started
  for (const text of ["2", "3", "4"]) {
    yield* server.setResource("r:1", text)
    yield* quick.seen((values) => values.at(-1) === text)
  }
  yield* reader.release
  expect(yield* slow.first(2)).toEqual(["one", "4"])
})

inMemory("fetches once or twice for a burst of 100 undeclared notices", function* ({ start }) {
  let tools = ["a"]
  const list = () => Effect.succeed({ tools: tools.map((name) => ({ name, inputSchema: { type: "object" } })) })
  const { count, mcp, server } = yield* start({ capabilities: { tools: {} }, handlers: { "tools/list": list } })
  const lists = yield* collect(Stream.map(mcp.watchTools, names))
  yield* lists.first(1)
  tools = ["a", "b"]
  yield* Effect.replicateEffect(server.notify("notifications/tools/list_changed"), 100)
  expect((yield* lists.first(2))[1]).toEqual(["a", "b"])
  yield* Effect.replicateEffect(mcp.ping(), 5)
  expect((yield* count("tools/list")) - 1).toBeLessThanOrEqual(2)
})

inMemory("does not spin on a server that announces a change whenever it is listed", function* ({ start }) {
  let left = 1000
  const list = (_, { next, notify }) =>
    Effect.andThen(left-- > 0 ? notify("notifications/tools/list_changed") : Effect.void, next)
  const { count, mcp, server } = yield* start({ ...script, handlers: { "tools/list": list } })
  const lists = yield* collect(Stream.map(mcp.watchTools, names))
  expect(yield* count("tools/list")).toBeLessThan(20)
  yield* server.setTool("b", says(""))
  yield* skippingSleeps(lists.seen((values) => values.at(-1).length === 2))
})

everywhere("fails a watch of what cannot be read, and lets go of its subscription", function* ({ start }) {
  const { mcp, server } = yield* start(script)
  const watched = yield* collect(texts(mcp, "r:1"))
  yield* watched.first(1)
  yield* server.setResource("r:1", undefined)
  expect((yield* Effect.flip(Fiber.join(watched.fiber)))._tag).toBe("RemoteError")
  yield* until(server.subscriptions, (open) => open === 0)
  yield* server.setResource("r:1", "back")
  expect(yield* (yield* collect(texts(mcp, "r:1"))).first(1)).toEqual(["back"])
})

everywhere("carries on through a crash, with what changed meanwhile", function* ({ start }) {
  const { mcp, server } = yield* start(script)
  const watched = yield* collect(texts(mcp, "r:1"))
  const tools = yield* collect(Stream.map(mcp.watchTools, names))
  yield* Effect.all([watched.first(1), tools.first(1)])
  yield* server.refuse(Infinity)
  yield* server.crash
  yield* server.setResource("r:1", "while down")
  yield* server.refuse(2)
  yield* skippingSleeps(watched.first(2))
  yield* server.setResource("r:1", "after")
  yield* server.setTool("b", says(""))
  expect(yield* skippingSleeps(watched.first(3))).toEqual(["one", "while down", "after"])
  expect(yield* skippingSleeps(tools.first(2))).toEqual([["a"], ["a", "b"]])
})

everywhere("starts on a server that has crashed unnoticed", function* ({ start }) {
  const { mcp, server } = yield* start(script)
  yield* server.crash
  const watched = yield* collect(texts(mcp, "r:1"))
  expect(yield* skippingSleeps(watched.first(1))).toEqual(["one"])
})

everywhere("fails once the server cannot be brought back", function* ({ start }) {
  const { mcp, server } = yield* start(script)
  const watched = yield* collect(mcp.watchTools)
  yield* watched.first(1)
  yield* server.refuse(Infinity)
  yield* server.crash
  expect((yield* skippingSleeps(Effect.flip(Fiber.join(watched.fiber)))).message).toContain(
    "the fake server refused the connection"
  )
})

withSessions("fails at a crash where reconnect is false", function* ({ isHttp, start }) {
  const { mcp, server } = yield* start(script, { reconnect: false })
  const watched = yield* collect(mcp.watchTools)
  yield* watched.first(1)
  const before = yield* server.connections
  yield* server.crash
  // A forgotten HTTP session is no restart: the specification has the client open another.
  if (isHttp) yield* skippingSleeps(until(server.connections, (count) => count > before))
  else expect((yield* Effect.flip(Fiber.join(watched.fiber)))._tag).toBe("ConnectionClosed")
})

for (const ending of ["a result", "a cancellation"]) {
  stateless(`listens again when the server ends a subscription with ${ending}`, function* ({ start }) {
    const { mcp, server } = yield* start(script)
    const lists = yield* collect(Stream.map(mcp.watchTools, names))
    yield* lists.first(1)
    const { id } = yield* server.awaitCall("subscriptions/listen")
    yield* ending === "a result"
      ? server.send({ jsonrpc: "2.0", id, result: {} })
      : server.notify("notifications/cancelled", { requestId: id })
    yield* skippingSleeps(server.awaitCall("subscriptions/listen", 2))
    yield* server.setTool("b", says(""))
    expect(yield* lists.first(2)).toEqual([["a"], ["a", "b"]])
  })
}

const grantsNothing = (_, { id, notify }) =>
  Effect.andThen(
    notify("notifications/subscriptions/acknowledged", {
      notifications: {},
      _meta: { "io.modelcontextprotocol/subscriptionId": id }
    }),
    Effect.never
  )

for (const [how, listen] of [
  ["grants nothing", grantsNothing],
  ["lacks the method", () => Effect.fail({ code: -32601, message: "Method not found" })]
] as const) {
  stateless(`gives a list but no resource where the server ${how}`, function* ({ start }) {
    const { mcp } = yield* start({ ...script, handlers: { "subscriptions/listen": listen } })
    expect(yield* (yield* collect(Stream.map(mcp.watchTools, names))).first(1)).toEqual([["a"]])
    expect((yield* diagnosed(mcp, "Violation")).message).toContain("did not grant toolsListChanged")
    expect((yield* Effect.flip(Stream.runHead(mcp.watchResource("r:1"))))._tag).toBe("CapabilityMissing")
  })
}
