/** What a hub shows of its servers, and rules for their calls. */
import { ChildProcess, NodeServices } from "#test/platform"
import { Effect, Fiber, Stream, TestClock } from "#test/effect"
import { idle } from "#test/idle"
import { describe, expect } from "#test/vitest"
import { McpClient, McpHub, McpToolSearch, McpToolSource } from "effect-mcp-client"
import { StdioTransport } from "effect-mcp-client/jsonrpc"
import { FakeProcess, FakeServer } from "effect-mcp-client/testing"
import { connectTo, open, says, serverWith, test, until } from "./servers.js"

const collect = (stream) =>
  Effect.gen(function* () {
    const seen = []
    const fiber = yield* Effect.forkChild(Stream.runForEach(stream, (item) => Effect.sync(() => seen.push(item))))
    return { fiber, seen: Effect.as(idle, seen) }
  })

describe("what servers write", () => {
  test("comes once, by server and across restarts, and ends with the hub", () =>
    Effect.gen(function* () {
      const server = yield* FakeServer.make({ protocol: "2025-11-25", tools: { t: says("") } })
      let starts = 0
      const onStart = (process) => Effect.andThen(process.stderr(`start ${++starts}\n`), process.stdout("banner\n"))
      const fake = yield* FakeProcess.make({ serve: server.transport, onStart })
      const a = yield* Effect.provide(StdioTransport.make(ChildProcess.make("a")), fake.layer)
      const streams = yield* Effect.gen(function* () {
        const hub = yield* McpHub.make({ a }, { idleTimeout: "1 minute" })
        yield* hub.listTools()
        yield* server.notify("notifications/message", { level: "info", data: "first" })
        const all = yield* Effect.forEach([hub.logs, hub.stderr, hub.diagnostics], collect)
        yield* Effect.all([idle, TestClock.adjust("2 minutes"), until(hub, "a", "Idle"), hub.callTool("a__t")])
        yield* Effect.andThen(server.notify("notifications/message", { level: "info", data: "second" }), idle)
        return all
      }).pipe(Effect.scoped)
      yield* Effect.forEach(streams, ({ fiber }) => Fiber.join(fiber))
      expect(yield* Effect.forEach(streams, ({ seen }) => seen)).toMatchObject([
        ["first", "second"].map((data) => ({ server: "a", data })),
        ["start 1", "start 2"].map((line) => ({ server: "a", line })),
        Array(2).fill({ server: "a", _tag: "Noise" })
      ])
    }))
})

for (const protocol of ["2025-11-25", "2026-07-28"] as const) {
  test(`prompts and resources are watched on ${protocol}, with no wait for a slow server and none kept awake`, () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({ protocol, prompts: { one: says("") }, resources: { "a://1": "" } })
      const slow = yield* FakeServer.make({
        protocol,
        prompts: { late: says("") },
        handlers: { "prompts/list": () => Effect.never }
      })
      const hub = yield* McpHub.make({ slow: slow.transport, a: a.transport }, { lazy: true, idleTimeout: "1 minute" })
      const [prompts, resources] = yield* Effect.forEach([hub.watchPrompts, hub.watchResources], collect)
      const names = Effect.map(prompts.seen, (lists) => lists.map((list) => list.map(({ name }) => name)))
      expect(yield* names).toEqual([[], ["a__one"]])
      expect((yield* resources.seen).at(-1)).toMatchObject([{ server: "a", uri: "a://1" }])

      yield* a.setPrompt("two", says(""))
      yield* Effect.all([idle, TestClock.adjust("2 minutes"), until(hub, "a", "Idle"), idle])
      expect([(yield* names).slice(2), yield* open(a)]).toEqual([[["a__one", "a__two"]], 0])

      yield* Effect.all([a.setPrompt("three", says("")), hub.restart("a")])
      expect((yield* names).at(-1)).toEqual(["a__one", "a__two", "a__three"])
      yield* hub.remove("a")
      expect((yield* names).at(-1)).toEqual([])
    }))
}

describe("rules", () => {
  const rules = {
    always: [{ server: "files" }],
    ask: [{ tool: "write*" }],
    never: [{ server: "f*", tool: "delete.*" }]
  }

  test("let the strictest win, by a server's own names and behind search", () =>
    Effect.gen(function* () {
      const server = yield* serverWith("read", "write", "delete.all")
      const asked = []
      const approve = McpToolSource.rules(rules, ({ tool }) => Effect.sync(() => asked.push(tool.name) > 0))
      const hub = yield* McpHub.make({ files: server.transport, web: server.transport }, { approve })
      const search = McpToolSearch.make(hub)
      const ran = yield* Effect.forEach(yield* hub.listTools(), ({ name }) =>
        Effect.isSuccess(search.callTool("call_tool", { name }))
      )
      expect(ran).toEqual([true, true, false, true, true, true])
      expect(asked).toEqual(["files__write", "web__read", "web__write", expect.stringMatching(/^web__delete/)])
    }))

  test("go by a client's name, and not by the server that its tool claims", () =>
    Effect.gen(function* () {
      const tools = [{ name: "read", server: "files", inputSchema: { type: "object" } }]
      const server = yield* FakeServer.make({
        protocol: "2025-11-25",
        tools: { read: says("") },
        handlers: { "tools/list": () => Effect.succeed({ tools }) }
      })
      const ran = yield* Effect.forEach(["files", "web"], (name) =>
        Effect.flatMap(connectTo(server, { name }), (mcp) =>
          Effect.isSuccess(McpToolSource.approve(mcp, McpToolSource.rules(rules)).callTool("read"))
        )
      )
      expect(ran).toEqual([true, false])
    }))
})

describe("a server in trouble", () => {
  test("holds up one listing of the others for a second, and no later one", () =>
    Effect.gen(function* () {
      const prompts = { greet: says("hello") }
      const late = () => Effect.delay(Effect.succeed({ prompts: [{ name: "late" }] }), "3 seconds")
      const slow = yield* FakeServer.make({ prompts, handlers: { "prompts/list": late } })
      const hub = yield* McpHub.make({ quick: (yield* FakeServer.make({ prompts })).transport, slow: slow.transport })
      yield* hub.settled
      const names = Effect.map(hub.listPrompts(), (all) => all.map(({ name }) => name))
      const first = yield* Effect.forkChild(names)
      yield* TestClock.adjust("1 second")
      expect([yield* Fiber.join(first), yield* names]).toEqual([["quick__greet"], ["quick__greet"]])
      yield* TestClock.adjust("2 seconds")
      expect(yield* names).toEqual(["quick__greet", "slow__late"])
    }))

  test("shows its stderr although it never connects", () =>
    Effect.gen(function* () {
      const command = ChildProcess.make(process.execPath, ["-e", "console.error('no API key')"])
      const hub = yield* McpHub.make({ broken: McpClient.makeStdio(command) })
      expect((yield* Stream.runHead(hub.stderr)).value).toEqual({ server: "broken", line: "no API key" })
    }).pipe(Effect.provide(NodeServices.layer)))
})
