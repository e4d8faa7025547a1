import { FileSystem } from "@effect/platform"
import { NodeFileSystem, NodePath } from "@effect/platform-node"
import { describe, expect, it } from "@effect/vitest"
import { Context, Effect, Exit, Fiber, Layer, Logger, Queue, Schedule, Scope, Stream, TestClock } from "effect"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import * as McpClient from "effect-mcp-client/McpClient"
import * as McpConfig from "effect-mcp-client/McpConfig"
import * as McpHub from "effect-mcp-client/McpHub"
import * as FakeProcess from "effect-mcp-client/testing/FakeProcess"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"

const test = <E>(name: string, body: () => Effect.Effect<void, E, Scope.Scope>) =>
  it.scoped(name, () => Effect.provide(body(), Logger.remove(Logger.defaultLogger)))

const says = (text: string) => () => Effect.succeed(text)
const serverWith = (...names: Array<string>) =>
  FakeServer.make({ tools: Object.fromEntries(names.map((name) => [name, says(name)])) })
const connectTo = (server: FakeServer.FakeServer, options?: McpClient.Options) =>
  Effect.provideService(McpClient.make(options), Transport, server.transport)

const namesOf = (tools: ReadonlyArray<McpHub.Tool>) => tools.map((tool) => tool.name)
const listed = (hub: McpHub.McpHub) => Effect.map(hub.listTools(), namesOf)
const tags = (all: ReadonlyMap<string, McpHub.Status>) =>
  Object.fromEntries([...all].map(([name, s]) => [name, s._tag]))
const until = (hub: McpHub.McpHub, server: string, tag: McpHub.Status["_tag"]) =>
  Stream.runHead(Stream.filter(hub.status.changes, (all) => all.get(server)?._tag === tag))
const text = (hub: McpHub.McpHub, name: string) =>
  Effect.map(hub.callTool(name), ({ content: [first] }) => (first?.type === "text" ? first.text : undefined))
const open = (server: FakeServer.FakeServer) => Effect.map(server.openConnections, (all) => all.length)

describe("the list of tools", () => {
  test("merges servers of both eras, and routes each name back", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("search", "repo.search", "x".repeat(80))
      const b = yield* FakeServer.make({ protocol: "2025-06-18", tools: { search: says("from b") } })
      const hub = yield* McpHub.make({ a: a.transport, b: connectTo(b) })
      const tools = yield* hub.listTools()
      expect(tools.map((tool) => tool.server)).toEqual(["a", "a", "a", "b"])
      for (const tool of tools) {
        expect(tool.name).toMatch(/^[A-Za-z0-9_-]{1,64}$/)
        expect(yield* text(hub, tool.name)).toBe(tool.server === "a" ? tool.originalName : "from b")
      }
      expect((yield* Effect.flip(hub.callTool("search")))._tag).toBe("UnknownTool")
    }))

  test("follows changes, and keeps its names as others come and go", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("repo.search")
      const hub = yield* McpHub.make({ a: a.transport })
      const [name] = yield* listed(hub)
      const seen = yield* Queue.unbounded<Array<string>>()
      yield* Effect.fork(Stream.runForEach(hub.watchTools, (tools) => seen.offer(namesOf(tools))))
      expect(yield* seen.take).toEqual([name])
      yield* a.setTool("repo_search", says("twin"))
      expect(yield* seen.take).toEqual([name, "a__repo_search"])
      yield* hub.add("b", (yield* serverWith("one")).transport)
      expect(yield* seen.take).toEqual([name, "a__repo_search", "b__one"])
      yield* hub.remove("b")
      expect(yield* seen.take).toEqual([name, "a__repo_search"])
    }))

  test("keeps the last list through a listing that fails, and asks again", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      const hub = yield* McpHub.make({ a: a.transport })
      yield* hub.settled
      const before = (yield* a.calls("tools/list")).length
      yield* a.setHandler("tools/list", () => Effect.fail({ code: -32603, message: "busy" }))
      yield* a.setTool("two", says("two"))
      yield* a.awaitCall("tools/list", before + 1)
      expect(yield* text(hub, "a__one")).toBe("one")
      yield* a.setHandler("tools/list", undefined)
      yield* TestClock.adjust("10 seconds")
      yield* Stream.runHead(Stream.filter(hub.watchTools, (tools) => tools.length === 2))
      expect(yield* a.connections).toBe(1)
    }))

  test("neither lists nor calls what a list keeps out", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("read_file", "read_secret", "write_file")
      const b = yield* serverWith("get", "repo.delete")
      const hub = yield* McpHub.make(
        { a: { connect: a.transport, allow: ["read_*"], deny: ["*secret"] }, b: b.transport },
        { deny: ["*__repo.delete"] }
      )
      expect(yield* listed(hub)).toEqual(["a__read_file", "b__get"])
      expect((yield* Effect.flip(hub.callTool("a__write_file")))._tag).toBe("UnknownTool")
      expect(yield* a.toolCalls).toEqual([])
    }))
})

describe("a server in trouble", () => {
  test("fails alone when its transport has a defect", () =>
    Effect.gen(function* () {
      const hub = yield* McpHub.make({ a: { name: "a", open: () => Effect.die(new Error("a slip")) } })
      expect((yield* Effect.flip(hub.callTool("a__one"))).message).toContain("a slip")
    }))

  test("holds up no other, and a listing only once", () =>
    Effect.gen(function* () {
      const [good, refusing] = [yield* serverWith("one"), yield* serverWith("two")]
      yield* refusing.refuse(Infinity)
      const hub = yield* McpHub.make({
        hung: Effect.never,
        refusing: refusing.transport,
        dying: Effect.die(new Error("a bug")),
        off: { connect: good.transport, disabled: true },
        good: good.transport
      })
      expect(yield* text(hub, "good__one")).toBe("one")
      const listing = yield* Effect.fork(listed(hub))
      yield* TestClock.adjust("10 seconds")
      expect(yield* listing).toEqual(["good__one"])
      expect(yield* listed(hub)).toEqual(["good__one"])
      const status = yield* hub.status.get
      expect(tags(status)).toEqual({
        hung: "Starting",
        refusing: "Failed",
        dying: "Failed",
        off: "Disabled",
        good: "Connected"
      })
      expect(status.get("dying")).toHaveProperty("error.reason", "a bug")
      expect(yield* Effect.flip(hub.callTool("off__one"))).toMatchObject({ reason: "Disabled" })
      expect(yield* Effect.flip(hub.use("nope", (mcp) => mcp.ping()))).toMatchObject({ reason: "Unknown" })
    }))

  test("gives its own error to a call, which also tries it again", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      yield* a.refuse(Infinity)
      const hub = yield* McpHub.make({ a: a.transport })
      yield* hub.settled
      expect((yield* Effect.flip(hub.callTool("a__one")))._tag).toBe("ConnectionFailed")
      yield* a.refuse(0)
      expect(yield* text(hub, "a__one")).toBe("one")
    }))

  test("is tried again on the retry schedule", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      yield* a.refuse(Infinity)
      const hub = yield* McpHub.make({ a: a.transport }, { retry: Schedule.spaced("1 minute") })
      expect(yield* listed(hub)).toEqual([])
      yield* TestClock.adjust("150 seconds")
      expect(tags(yield* hub.settled)).toEqual({ a: "Failed" })
      yield* a.refuse(0)
      yield* TestClock.adjust("1 minute")
      yield* until(hub, "a", "Connected")
      expect(yield* listed(hub)).toEqual(["a__one"])
    }))

  test("keeps its tools while it reconnects, and loses them once it is down", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      const reconnect = Schedule.addDelay(Schedule.recurs(1), () => "1 second")
      const hub = yield* McpHub.make({ a: connectTo(a, { reconnect }) })
      yield* hub.settled
      yield* a.refuse(Infinity)
      yield* a.crash
      yield* until(hub, "a", "Reconnecting")
      expect(yield* listed(hub)).toEqual(["a__one"])
      yield* TestClock.adjust("1 second")
      yield* until(hub, "a", "Failed")
      expect(yield* listed(hub)).toEqual([])
      yield* a.refuse(0)
      yield* hub.restart("a")
      expect(yield* listed(hub)).toEqual(["a__one"])
    }))
})

describe("starting and stopping", () => {
  test("a lazy server starts once, when it is first used", () =>
    Effect.gen(function* () {
      const [a, b] = [yield* serverWith("one"), yield* serverWith("two")]
      const hub = yield* McpHub.make({ a: a.transport, b: b.transport }, { lazy: true })
      expect(tags(yield* hub.settled)).toEqual({ a: "Idle", b: "Idle" })
      yield* Effect.replicateEffect(hub.callTool("a__one"), 5, { concurrency: "unbounded" })
      expect([yield* a.connections, yield* b.connections]).toEqual([1, 0])
      expect(yield* listed(hub)).toEqual(["a__one", "b__two"])
    }))

  test("an idle server stops, never during a call, and stays listed", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({ tools: { one: says("one"), slow: () => Effect.sleep("50 seconds") } })
      const hub = yield* McpHub.make({ a: a.transport }, { idleTimeout: "10 seconds" })
      const slow = yield* Effect.fork(hub.callTool("a__slow"))
      yield* a.awaitCall("tools/call")
      yield* TestClock.adjust("50 seconds")
      yield* slow
      yield* TestClock.adjust("9 seconds")
      expect(yield* open(a)).toBe(1)
      yield* TestClock.adjust("2 seconds")
      yield* until(hub, "a", "Idle")
      expect(yield* listed(hub)).toEqual(["a__one", "a__slow"])
      expect(yield* a.connections).toBe(1)
      expect(yield* text(hub, "a__one")).toBe("one")
      expect([yield* a.connections, yield* open(a)]).toEqual([2, 1])
    }))

  test("a caller who gives up does not stop the start", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      const hub = yield* McpHub.make({ a: Effect.delay(connectTo(a), "1 second") }, { lazy: true })
      const call = yield* Effect.fork(hub.callTool("a__one"))
      yield* until(hub, "a", "Starting")
      yield* Fiber.interrupt(call)
      yield* TestClock.adjust("1 second")
      expect(tags(yield* hub.settled)).toEqual({ a: "Connected" })
    }))

  test("removing a server ends the calls that run on it or wait for it", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({ tools: { hang: () => Effect.never } })
      const hub = yield* McpHub.make({ a: { connect: a.transport, pool: 1 }, b: Effect.never })
      const calls = yield* Effect.forEach(["a__hang", "a__hang", "b__any"], (name) =>
        Effect.fork(Effect.flip(hub.callTool(name)))
      )
      yield* a.awaitCall("tools/call")
      yield* hub.replace({})
      const errors = yield* Fiber.joinAll(calls)
      expect(errors.map((error) => error._tag)).toEqual(["ConnectionClosed", "ConnectionClosed", "ServerUnavailable"])
      expect(yield* open(a)).toBe(0)
    }))

  test("replacing leaves unchanged servers alone, and closes a changed one before its successor starts", () =>
    Effect.gen(function* () {
      const [a, b] = [yield* serverWith("one"), yield* serverWith("two", "three")]
      const hub = yield* McpHub.make({ a: { connect: a.transport, idleTimeout: "1 hour" }, b: b.transport })
      yield* hub.settled
      const found: Array<number> = []
      const successor = Effect.zipRight(
        Effect.map(open(b), (count) => found.push(count)),
        connectTo(b)
      )
      yield* hub.replace({
        a: { connect: a.transport, idleTimeout: "1 hour" },
        b: { connect: successor, deny: ["two"] }
      })
      expect(yield* listed(hub)).toEqual(["a__one", "b__three"])
      expect([yield* a.connections, found]).toEqual([1, [0]])
      yield* hub.restart("a")
      expect([yield* a.connections, yield* open(a)]).toEqual([2, 1])
    }))

  test("servers close side by side", () =>
    Effect.gen(function* () {
      const server = yield* serverWith("one")
      const slowToClose = Effect.zipLeft(
        connectTo(server),
        Effect.addFinalizer(() => Effect.sleep("1 second"))
      )
      const life = Effect.scoped(Effect.flatMap(McpHub.make({ a: slowToClose, b: slowToClose }), (hub) => hub.settled))
      const fiber = yield* Effect.fork(life)
      yield* server.awaitCall("tools/list", 2)
      yield* TestClock.adjust("1 second")
      expect(tags(yield* fiber)).toEqual({ a: "Connected", b: "Connected" })
      expect(yield* open(server)).toBe(0)
    }))

  test("100 processes are gone once the hub is, and its streams end", () =>
    Effect.gen(function* () {
      const server = yield* serverWith("one")
      const processes = yield* FakeProcess.make({ serve: server.transport })
      const entries = Array.from({ length: 100 }, (_, index) => [`s${index}`, { command: "server" }])
      const config = yield* McpConfig.parse(JSON.stringify({ mcpServers: Object.fromEntries(entries) }))
      const scope = yield* Scope.make()
      const hub = yield* McpHub.make(McpHub.serversOf(config)).pipe(
        Scope.extend(scope),
        Effect.provide(processes.layer)
      )
      expect(yield* listed(hub)).toHaveLength(100)
      const watchers = yield* Effect.fork(Stream.runDrain(Stream.merge(hub.watchTools, hub.status.changes)))
      expect(yield* processes.alive).toBe(100)
      yield* Scope.close(scope, Exit.void)
      yield* watchers
      expect([yield* processes.alive, yield* open(server)]).toEqual([0, 0])
      yield* hub.add("late", server.transport)
      expect((yield* hub.settled).size).toBe(0)
    }))
})

describe("a pool", () => {
  test("replaces a connection that is down for good", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({
        tools: { hang: () => Effect.never, dies: (_, { crash }) => crash, one: says("one") }
      })
      const hub = yield* McpHub.make({ a: { connect: connectTo(a, { reconnect: false }), pool: 2 } })
      yield* Effect.fork(hub.callTool("a__hang"))
      yield* a.awaitCall("tools/call")
      expect((yield* Effect.flip(hub.callTool("a__dies")))._tag).toBe("ConnectionClosed")
      yield* TestClock.adjust("1 second")
      expect(yield* text(hub, "a__one")).toBe("one")
    }))

  test("opens connections as needed, and runs one call on each", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({ tools: { work: () => Effect.sleep("1 second") } })
      const hub = yield* McpHub.make({ a: { connect: a.transport, pool: 3 } })
      yield* hub.settled
      expect(yield* a.connections).toBe(1)
      const calls = yield* Effect.fork(Effect.replicateEffect(hub.callTool("a__work"), 6, { concurrency: "unbounded" }))
      const used = Effect.map(a.received, (all) =>
        all.filter((m) => m.method === "tools/call").map((m) => m.connection)
      )
      for (const count of [3, 6]) {
        yield* a.awaitCall("tools/call", count)
        yield* TestClock.adjust("999 millis")
        expect((yield* used).slice(count - 3).toSorted((x, y) => x - y)).toEqual([0, 1, 2])
        yield* TestClock.adjust("1 millis")
      }
      expect(yield* calls).toHaveLength(6)
      yield* hub.remove("a")
      expect(yield* open(a)).toBe(0)
    }))

  test("loses no place to a connection that fails or a call that is interrupted", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({ tools: { hang: () => Effect.never, one: says("one") } })
      const hub = yield* McpHub.make({ a: { connect: a.transport, pool: 2 } })
      const first = yield* Effect.fork(hub.callTool("a__hang"))
      yield* a.awaitCall("tools/call")
      yield* a.refuse(Infinity)
      expect((yield* Effect.flip(hub.callTool("a__one")))._tag).toBe("ConnectionFailed")
      yield* a.refuse(0)
      yield* Effect.fork(hub.callTool("a__hang"))
      yield* a.awaitCall("tools/call", 2)
      yield* Fiber.interrupt(first)
      expect(yield* text(hub, "a__one")).toBe("one")
      expect(yield* a.connections).toBe(2)
    }))
})

describe("approval", () => {
  class Policy extends Context.Tag("Policy")<Policy, string>() {}

  test("lets through only what the hook says true to", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("yes", "no", "why", "fails")
      const approve = ({ args, tool }: McpHub.Call) =>
        Effect.flatMap(Policy, (reason) =>
          tool.originalName === "fails"
            ? Effect.fail("no terminal")
            : Effect.succeed(tool.originalName === "why" ? { reason } : args.sure === true)
        )
      const layer = McpHub.layer({ a: a.transport }, { approve })
      const hub = Context.get(yield* Layer.build(Layer.provide(layer, Layer.succeed(Policy, "ask Ann"))), McpHub.McpHub)
      yield* hub.callTool("a__yes", { sure: true })
      expect(yield* Effect.flip(hub.callTool("a__no"))).toMatchObject({ _tag: "CallRefused", server: "a", tool: "no" })
      expect((yield* Effect.flip(hub.callTool("a__why"))).message).toBe("a: the call to why was refused: ask Ann")
      expect(yield* Effect.flip(hub.callTool("a__fails"))).toMatchObject({ _tag: "CallRefused", cause: "no terminal" })
      expect(yield* a.toolCalls).toEqual([{ name: "yes", arguments: { sure: true } }])
    }))

  test("a server's services are those given where it was added", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      const hub = yield* McpHub.make({}, { lazy: true })
      const adding = hub.add(
        "a",
        Effect.flatMap(Policy, (name) => connectTo(a, { name }))
      )
      yield* Effect.provideService(adding, Policy, "named")
      expect(yield* hub.use("a", (mcp) => Effect.succeed(mcp.name))).toBe("named")
    }))
})

describe("from a file", () => {
  const setUp = Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const file = `${yield* fs.makeTempDirectoryScoped()}/mcp.json`
    const server = yield* serverWith("one", "two")
    const processes = yield* FakeProcess.make({ serve: server.transport })
    const write = (mcpServers: unknown) => fs.writeFileString(file, JSON.stringify({ mcpServers }))
    const start = (options?: McpHub.FileOptions) =>
      McpHub.makeFile(file, options).pipe(Effect.provide([processes.layer, NodeFileSystem.layer, NodePath.layer]))
    return { file, fs, processes, server, start, write }
  }).pipe(Effect.provide(NodeFileSystem.layer))

  test("heeds the file's filters and switches, and the host's over them", () =>
    Effect.gen(function* () {
      const { processes, start, write } = yield* setUp
      yield* write({
        a: { command: "a", disabledTools: ["two"] },
        b: { command: "b", disabled: true },
        c: { command: "c", args: ["${NOPE}"] },
        d: { command: "d", disabled: true }
      })
      const hub = yield* start({ env: {}, servers: { d: { disabled: false, deny: ["one"] } } })
      expect(yield* listed(hub)).toEqual(["a__one", "d__two"])
      expect((yield* hub.settled).get("c")).toHaveProperty("error.missing", "NOPE")
      expect(yield* processes.alive).toBe(2)
    }))

  test("warns of settings for a server that the file lacks", () =>
    Effect.gen(function* () {
      const { file, start, write } = yield* setUp
      const logged: Array<unknown> = []
      yield* write({ memory: { command: "a" } })
      yield* start({ servers: { memory: { lazy: true }, memroy: { deny: ["*"] } } }).pipe(
        Effect.provide(Logger.add(Logger.make(({ message }) => logged.push(message))))
      )
      expect(logged.flat()).toEqual([`\`servers\` has settings for "memroy", but ${file} has no server of that name.`])
    }))

  test("reloads only what changed, a secret included, and survives a damaged file", () =>
    Effect.gen(function* () {
      const { file, fs, processes, server, start, write } = yield* setUp
      const same = { command: "same", env: { KEY: "1" }, timeout: 5000 }
      yield* write({ same, changed: { command: "changed", env: { KEY: "1" } }, gone: { command: "gone" } })
      const hub = yield* start()
      yield* hub.add("code", server.transport)
      yield* hub.settled
      yield* write({ same, changed: { command: "changed", env: { KEY: "2" } }, fresh: { command: "fresh" } })
      yield* hub.reload
      expect([...(yield* hub.settled).keys()]).toEqual(["same", "changed", "code", "fresh"])
      const started = (yield* processes.started).map((process) => process.command.command)
      expect(started.slice(3).toSorted()).toEqual(["changed", "fresh"])
      yield* fs.writeFileString(file, "{")
      expect((yield* Effect.flip(hub.reload)).reason).toBe("Syntax")
      expect(yield* processes.alive).toBe(3)
    }))
})
