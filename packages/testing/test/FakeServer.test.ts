import { Effect, Fiber, Latch, Layer, Queue, Schema, Stream, TestClock } from "#test/effect"
import { describe, expect, it } from "#test/vitest"
import { McpClient, McpSchema, McpTask, McpTool } from "effect-mcp-client"
import { FakeServer } from "effect-mcp-client/testing"

const connect = (script: FakeServer.Options, options?: McpClient.Options) =>
  Effect.gen(function* () {
    const server = yield* FakeServer.make(script)
    return { server, mcp: yield* McpClient.make(options).pipe(Effect.provide(server.layer)) }
  })

const text = (value: string) => [{ type: "text", text: value }]

const ticking = <A, E>(effect: Effect.Effect<A, E>) =>
  Effect.raceFirst(effect, Effect.forever(TestClock.adjust("100 millis")))

const question = { message: "Name?", requestedSchema: { properties: { name: { type: "string" } } } }
const onElicit = () => Effect.succeed({ action: "accept" as const, content: { name: "Ada" } })

it.effect("the layer provides the transport and the server behind it", () =>
  Effect.gen(function* () {
    yield* (yield* McpClient.McpClient).callTool("echo", { a: 1 })
    expect(yield* (yield* FakeServer.FakeServer).toolCalls).toEqual([{ name: "echo", arguments: { a: 1 } }])
  }).pipe(
    Effect.provide(Layer.provideMerge(McpClient.layer(), FakeServer.layer({ tools: { echo: () => Effect.void } })))
  )
)

describe.each(McpSchema.ProtocolVersion.literals)("on %s", (protocol) => {
  it.effect("checkArguments keeps what does not fit the schema from the handler", () =>
    Effect.gen(function* () {
      const inputSchema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] } as const
      const tools = { count: { inputSchema, handler: () => Effect.succeed("ran") } }
      const { mcp } = yield* connect({ protocol, tools, checkArguments: true })
      const message = "Invalid arguments for tool count: arguments.n is missing"
      expect((yield* mcp.callTool("count", { n: 1 })).content).toEqual(text("ran"))
      expect(yield* Effect.catch(mcp.callTool("count"), Effect.succeed)).toMatchObject(
        protocol >= "2025-11-25" ? { isError: true, content: text(message) } : { code: -32602, remoteMessage: message }
      )
      const lenient = yield* connect({ protocol, tools })
      expect((yield* lenient.mcp.callTool("count")).content).toEqual(text("ran"))
    })
  )

  it.effect("a tool gives text, a whole result, an error result or a JSON-RPC error", () =>
    Effect.gen(function* () {
      const { mcp } = yield* connect({
        protocol,
        tools: {
          echo: (args) => Effect.succeed(args.message),
          whole: () => Effect.succeed({ content: text("as is"), isError: false }),
          fails: () => Effect.fail(new Error("no disk")),
          refuses: () => Effect.fail({ code: 7, message: "no" }),
          dies: () => Effect.die("bug")
        }
      })
      expect((yield* mcp.server).protocolVersion).toBe(protocol)
      expect((yield* mcp.callTool("echo", { message: "hi" })).content).toEqual(text("hi"))
      expect(yield* mcp.callTool("whole")).toMatchObject({ content: text("as is"), isError: false })
      expect(yield* mcp.callTool("fails")).toMatchObject({ content: text("no disk"), isError: true })
      expect(yield* Effect.flip(mcp.callTool("refuses"))).toMatchObject({ code: 7, remoteMessage: "no" })
      expect(yield* Effect.flip(mcp.callTool("dies"))).toMatchObject({ code: -32603, remoteMessage: "bug" })
      expect(yield* Effect.flip(mcp.callTool("toString"))).toMatchObject({ code: -32602 })
    })
  )

  it.effect("an McpTool gets a typed handler", () =>
    Effect.gen(function* () {
      const Next = McpTool.make("next", {
        input: Schema.Struct({ n: Schema.BigIntFromString }),
        output: Schema.Struct({ content: Schema.Array(Schema.BigIntFromString) })
      })
      const tools = FakeServer.tool(Next, ({ n }) => Effect.succeed({ content: [n + 1n] }))
      const { mcp } = yield* connect({ protocol, tools })
      expect(yield* mcp.call(Next, { n: 1n })).toEqual({ content: [2n] })
      expect(yield* mcp.callTool("next")).toMatchObject({ isError: true, content: text("Invalid input.n: is missing") })
    })
  )

  it.effect("serves resources, templates, prompts and completions, in pages", () =>
    Effect.gen(function* () {
      const { mcp, server } = yield* connect({
        protocol,
        pageSize: 2,
        resources: { "a:1": "one", "a:2": Uint8Array.of(1, 2), "a:3": { mimeType: "text/x", handler: Effect.succeed } },
        resourceTemplates: { "user://{id}/{+path}": ({ id, path }) => Effect.succeed(`${id} ${path}`) },
        prompts: {
          greet: { arguments: [{ name: "who", required: true }], handler: ({ who }) => Effect.succeed(`Hi ${who}`) }
        },
        complete: ({ argument }) => Effect.succeed([`${argument.value}da`])
      })
      const read = (uri: string) => Effect.map(mcp.readResource(uri), ({ contents }) => contents[0])
      expect((yield* mcp.listResources()).map(({ uri }) => uri)).toEqual(["a:1", "a:2", "a:3"])
      expect(yield* server.calls("resources/list")).toHaveLength(2)
      expect(yield* Effect.forEach(["a:1", "a:2", "a:3", "user://a%20b/c/d"], read)).toMatchObject([
        { text: "one" },
        { blob: "AQI=" },
        { text: "a:3", mimeType: "text/x" },
        { text: "a b c/d" }
      ])
      expect(yield* Effect.flip(read("a:4"))).toMatchObject({ code: protocol === "2026-07-28" ? -32602 : -32002 })
      expect((yield* mcp.getPrompt("greet", { who: "Ada" })).messages).toMatchObject([{ content: { text: "Hi Ada" } }])
      expect(yield* Effect.flip(mcp.getPrompt("greet"))).toMatchObject({ code: -32602 })
      const ref = { type: "ref/prompt", name: "greet" } as const
      expect((yield* mcp.complete({ ref, argument: { name: "who", value: "A" } })).values).toEqual(["Ada"])
    })
  )

  it.effect("a handler that asks twice runs once, and reports progress before and after", () =>
    Effect.gen(function* () {
      let runs = 0
      const ask: FakeServer.ToolHandler = (_, context) =>
        Effect.gen(function* () {
          runs++
          yield* context.progress({ progress: 1 })
          const [root] = yield* context.listRoots
          const { model } = yield* context.sample({ messages: [], maxTokens: 1 })
          yield* context.progress({ progress: 2 })
          return `${root?.uri} ${model}`
        })
      const { mcp, server } = yield* connect(
        { protocol, tools: { ask } },
        {
          roots: [{ uri: "file:///work" }],
          onSample: () => Effect.succeed({ role: "assistant", model: "m", content: { type: "text", text: "" } })
        }
      )
      const events = [...(yield* Stream.runCollect(mcp.streamTool("ask")))]
      expect(events).toMatchObject([{ progress: 1 }, { progress: 2 }, { result: { content: text("file:///work m") } }])
      expect([runs, (yield* server.toolCalls).length]).toEqual([1, 1])
    })
  )

  it.effect("asks nothing that the client has not declared", () =>
    Effect.gen(function* () {
      const { mcp } = yield* connect({ protocol, tools: { ask: (_, { elicit }) => elicit(question) } })
      const error = yield* Effect.flip(mcp.callTool("ask"))
      expect(error._tag).toBe(protocol === "2026-07-28" ? "CapabilityMissing" : "RemoteError")
    })
  )

  it.effect("logs only at the client's level", () =>
    Effect.gen(function* () {
      const talk: FakeServer.ToolHandler = (_, { log }) => Effect.andThen(log("info", "quiet"), log("error", "loud"))
      const { mcp } = yield* connect({ protocol, tools: { talk } }, { logLevel: "warning" })
      yield* mcp.callTool("talk")
      expect(yield* Effect.flatMap(Stream.runHead(mcp.logs), Effect.fromOption)).toMatchObject({
        level: "error",
        data: "loud"
      })
    })
  )

  it.effect("announces changes, and counts subscriptions", () =>
    Effect.gen(function* () {
      const { mcp, server } = yield* connect({ protocol, resources: { "a:1": "old" }, tools: {} })
      const seen = yield* Queue.unbounded<unknown>()
      const watcher = yield* Effect.forkChild(
        Stream.runForEach(mcp.watchResource("a:1"), (value) => Queue.offer(seen, value))
      )
      expect(yield* Queue.take(seen)).toMatchObject({ contents: [{ text: "old" }] })
      expect(yield* server.subscriptions).toBe(1)
      yield* server.setResource("a:1", "new")
      expect(yield* Queue.take(seen)).toMatchObject({ contents: [{ text: "new" }] })
      yield* Fiber.interrupt(watcher)
      yield* server.awaitCall(protocol === "2026-07-28" ? "notifications/cancelled" : "resources/unsubscribe")
      expect(yield* server.subscriptions).toBe(0)

      yield* Effect.forkChild(Stream.runForEach(mcp.watchTools, (tools) => Queue.offer(seen, tools)))
      expect(yield* Queue.take(seen)).toEqual([])
      yield* server.setTool("added", () => Effect.void)
      expect(yield* Queue.take(seen)).toMatchObject([{ name: "added" }])
    })
  )

  it.effect("a timeout on the TestClock interrupts the handler", () =>
    Effect.gen(function* () {
      const stopped = yield* Latch.make()
      const slow = () => Effect.onInterrupt(Effect.sleep("1 hour"), () => stopped.open)
      const { mcp, server } = yield* connect({ protocol, tools: { slow } })
      const call = yield* Effect.forkChild(Effect.flip(mcp.callTool("slow")))
      yield* server.awaitCall("tools/call")
      yield* TestClock.adjust("60 seconds")
      expect((yield* Fiber.join(call))._tag).toBe("RequestTimeout")
      yield* stopped.await
    })
  )

  it.effect("crashes in mid-call, refuses connections, and comes back", () =>
    Effect.gen(function* () {
      const { mcp, server } = yield* connect({ protocol, tools: { die: (_, { crash }) => crash } })
      yield* server.refuse(2)
      expect(yield* Effect.flip(mcp.callTool("die"))).toMatchObject({ _tag: "ConnectionClosed", mayHaveArrived: true })
      yield* ticking(mcp.ping())
      expect(yield* server.connections).toBe(2)
    })
  )

  it.effect("a raw handler bends a method, and can fall back on the usual one", () =>
    Effect.gen(function* () {
      const { mcp, server } = yield* connect({
        protocol,
        tools: { echo: () => Effect.succeed("hi") },
        handlers: { "tools/call": (_, { next, send }) => Effect.andThen(send("Listening on 3000"), next) }
      })
      expect((yield* mcp.callTool("echo")).content).toEqual(text("hi"))
      expect(yield* Effect.flatMap(Stream.runHead(mcp.diagnostics), Effect.fromOption)).toMatchObject({ _tag: "Noise" })
      yield* server.setHandler("tools/call", (_, { id, send }) =>
        Effect.andThen(send({ jsonrpc: "2.0", id }), Effect.never)
      )
      expect((yield* Effect.flip(mcp.callTool("echo")))._tag).toBe("MalformedFrame")
    })
  )
})

describe.each(["2025-11-25", "2026-07-28"] as const)("tasks on %s", (protocol) => {
  const task = (handler: FakeServer.ToolHandler): FakeServer.Options => ({
    protocol,
    tools: { job: { execution: { taskSupport: "required" }, handler } }
  })

  it.effect("take time and input", () =>
    Effect.gen(function* () {
      const { mcp, server } = yield* connect(
        task((_, { elicit }) => Effect.map(Effect.delay(elicit(question), "3 seconds"), (it) => it.content?.name)),
        { onElicit }
      )
      expect((yield* ticking(mcp.callTool("job"))).content).toEqual(text("Ada"))
      expect(yield* server.calls(protocol === "2026-07-28" ? "tasks/update" : "tasks/result")).toHaveLength(1)
    })
  )

  it.effect("fail, or cancel themselves", () =>
    Effect.gen(function* () {
      const { mcp } = yield* connect(
        task((args) => (args.quit ? Effect.interrupt : Effect.fail({ code: 7, message: "no" })))
      )
      expect(yield* ticking(Effect.flip(mcp.callTool("job")))).toMatchObject({ _tag: "RemoteError", code: 7 })
      expect((yield* ticking(Effect.flip(mcp.callTool("job", { quit: true }))))._tag).toBe("TaskCancelled")
    })
  )

  it.effect("outlive a crash, and stop when cancelled", () =>
    Effect.gen(function* () {
      const stopped = yield* Latch.make()
      const { mcp, server } = yield* connect(task(() => Effect.onInterrupt(Effect.never, () => stopped.open)))
      expect(yield* McpTask.start(mcp, "job")).toMatchObject({ task: { taskId: "task-1", pollIntervalMs: 1000 } })
      yield* server.crash
      expect((yield* ticking(McpTask.get(mcp, "task-1"))).status).toBe("working")
      yield* McpTask.cancel(mcp, "task-1")
      yield* stopped.await
      expect((yield* McpTask.get(mcp, "task-1")).status).toBe("cancelled")
    })
  )
})

it.effect("lists may be cached for the ttl", () =>
  Effect.gen(function* () {
    const { mcp, server } = yield* connect({ prompts: {}, ttl: "1 minute" })
    yield* Effect.all([mcp.listPrompts(), mcp.listPrompts(), TestClock.adjust("61 seconds"), mcp.listPrompts()])
    expect(yield* server.calls("prompts/list")).toHaveLength(2)
  })
)
