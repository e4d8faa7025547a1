import { Deferred, Effect, Fiber, Latch, Logger, Queue, Stream, TestClock } from "#test/effect"
import { KeyValueStore } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { McpClient, McpHub, McpToolPins, McpToolSearch, McpToolSource } from "effect-mcp-client"
import { McpGateway } from "effect-mcp-client/gateway"
import { MemoryTransport, Transport } from "effect-mcp-client/jsonrpc"
import { FakeServer } from "effect-mcp-client/testing"
import * as fc from "fast-check"
import { fuzz } from "../../../test/fuzz.js"

const revisions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
const form = { message: "Who?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } }
const textOf = (result) => (result.content ?? result.contents)[0].text
const answering = (name) => () => Effect.succeed({ action: "accept", content: { name } })
const onSample = () => Effect.succeed({ role: "assistant", model: "m", content: { type: "text", text: "sampled" } })

const hubOf = (servers) =>
  McpHub.make(
    Object.fromEntries(
      Object.entries(servers).map(([name, { layer }]) => [
        name,
        Effect.provide(McpClient.make({ capabilities: McpGateway.capabilities, logLevel: "info" }), layer)
      ])
    )
  ).pipe(Effect.provide(Logger.layer([])))

const wireTo = (gateway) =>
  Effect.gen(function* () {
    const [near, far] = yield* MemoryTransport.makePair
    yield* Effect.forkScoped(gateway.serve(far))
    return near
  })

const connect = (gateway, options = {}) =>
  Effect.provideServiceEffect(McpClient.make({ reconnect: false, ...options }), Transport.Transport, wireTo(gateway))

const follow = (stream) =>
  Effect.tap(Queue.unbounded(), (queue) =>
    Effect.forkScoped(Stream.runForEach(stream, (item) => Queue.offer(queue, item)))
  ).pipe(Effect.map((queue) => Queue.take(queue)))

const workshop = (protocol, more = {}) =>
  FakeServer.make({
    protocol,
    instructions: "Measure twice.",
    tools: {
      work: (_, { log, progress }) =>
        Effect.as(Effect.andThen(progress({ progress: 1 }), log("error", "dust")), "done"),
      ask: (_, { elicit }) => Effect.map(elicit(form), ({ action, content }) => content?.name ?? action),
      think: (_, { sample }) => Effect.map(sample({ messages: [], maxTokens: 1 }), ({ content }) => content.text),
      ...more
    },
    resources: { "notes://today": "one" },
    resourceTemplates: { "notes://day/{n}": ({ n }) => Effect.succeed(`day ${n}`) },
    prompts: { plan: ({ wood }) => Effect.succeed(`Plan in ${wood}`) },
    complete: () => Effect.succeed(["oak"])
  })

describe.each(revisions)("a client of %s", (protocol) => {
  it.effect.each(revisions)("has all of a server of %s", (behind) =>
    Effect.gen(function* () {
      const [started, stopped] = [yield* Latch.make(), yield* Latch.make()]
      const server = yield* workshop(behind, {
        wait: () => Effect.ensuring(Effect.andThen(started.open, Effect.never), stopped.open)
      })
      const gateway = yield* McpGateway.make(yield* hubOf({ shop: server }))
      const mcp = yield* connect(gateway, { protocol, onElicit: answering("Ada"), onSample, logLevel: "info" })
      expect(yield* mcp.server).toMatchObject({ protocolVersion: protocol, instructions: "## shop\n\nMeasure twice." })
      expect((yield* mcp.listTools())[0]).toEqual({ name: "shop__work", inputSchema: { type: "object" } })

      const progress = []
      const worked = yield* mcp.callTool(
        "shop__work",
        {},
        { onProgress: (one) => Effect.sync(() => progress.push(one.progress)) }
      )
      expect([textOf(worked), progress]).toEqual(["done", [1]])
      if (protocol < "2026")
        expect(yield* yield* follow(mcp.logs)).toEqual({ level: "error", logger: "shop", data: "dust" })
      expect(textOf(yield* mcp.callTool("shop__think"))).toBe("sampled")
      if (behind >= "2025-06-18")
        expect(textOf(yield* mcp.callTool("shop__ask"))).toBe(protocol >= "2025-06-18" ? "Ada" : "decline")

      expect((yield* mcp.getPrompt("shop__plan", { wood: "ash" })).messages[0].content.text).toBe("Plan in ash")
      expect(textOf(yield* mcp.readResource("notes://day/2"))).toBe("day 2")
      expect((yield* Effect.flip(mcp.readResource("notes://none"))).code).toBe(protocol < "2026" ? -32002 : -32602)
      expect((yield* Effect.flip(mcp.callTool("shop__none"))).code).toBe(-32602)
      const ref = { type: "ref/prompt", name: "shop__plan" }
      expect((yield* mcp.complete({ ref, argument: { name: "wood", value: "" } })).values).toEqual(["oak"])

      const [tools, today] = [yield* follow(mcp.watchTools), yield* follow(mcp.watchResource("notes://today"))]
      expect([(yield* tools).length, textOf(yield* today)]).toEqual([4, "one"])
      yield* Effect.andThen(server.setTool("think", undefined), server.setResource("notes://today", "two"))
      expect([(yield* tools).length, textOf(yield* today)]).toEqual([3, "two"])

      const waiting = yield* Effect.forkChild(mcp.callTool("shop__wait"))
      yield* Effect.all([started.await, Fiber.interrupt(waiting), stopped.await])
    })
  )

  it.effect("gets what its revision lacks in words, and large integers as they were", () =>
    Effect.gen(function* () {
      const content = [
        { type: "audio", data: "AA==", mimeType: "audio/wav" },
        { type: "resource_link", uri: "notes://new", name: "new" },
        { type: "smell" }
      ]
      const server = yield* FakeServer.make({
        tools: {
          rich: () => Effect.succeed({ content, structuredContent: [1] }),
          echo: () => Effect.succeed({ id: 12345678901234567890n })
        }
      })
      const mcp = yield* connect(yield* McpGateway.make(yield* hubOf({ a: server })), { protocol })
      const result = yield* mcp.callTool("a__rich")
      const kinds = [
        protocol >= "2025-03-26" ? "audio" : "text",
        protocol >= "2025-06-18" ? "resource_link" : "text",
        "text"
      ]
      expect(result.content.map(({ type }) => type)).toEqual(protocol < "2026" ? [...kinds, "text"] : kinds)
      expect(result.structuredContent ?? JSON.parse(result.content[3].text)).toEqual([1])
      yield* mcp.callTool("a__echo", { id: 12345678901234567891n })
      expect((yield* server.frames).at(-1)).toContain('"id":12345678901234567891')
    })
  )
})

describe("a gateway", () => {
  it.effect.each(["2025-11-25", "2026-07-28"])("gives a form of a %s server to no other client", (behind) =>
    Effect.gen(function* () {
      const both = yield* Deferred.make()
      let count = 0
      const meet = (_, { elicit }) =>
        Effect.suspend(() => (++count === 2 ? Deferred.succeed(both, 0) : Deferred.await(both))).pipe(
          Effect.andThen(elicit(form)),
          Effect.map(({ action, content }) => content?.name ?? action)
        )
      const gateway = yield* McpGateway.make(yield* hubOf({ shop: yield* workshop(behind, { meet }) }))
      const clients = [
        yield* connect(gateway, { protocol: "2025-11-25", onElicit: answering("Ada") }),
        yield* connect(gateway, { onElicit: answering("Bob") })
      ]
      const names = yield* Effect.forEach(clients, (mcp) => Effect.map(mcp.callTool("shop__meet"), textOf), {
        concurrency: 2
      })
      expect(names).toEqual(behind === "2026-07-28" ? ["Ada", "Bob"] : ["decline", "decline"])
    })
  )

  it.effect("fails only the calls of a server that is down, in the host's words", () =>
    Effect.gen(function* () {
      const [up, down] = [yield* workshop(), yield* workshop()]
      yield* down.refuse(Infinity)
      const explain = (error) => (error._tag === "ConnectionFailed" ? "Plug it in." : undefined)
      const mcp = yield* connect(yield* McpGateway.make(yield* hubOf({ up, down }), { explain }))
      expect((yield* mcp.server).instructions).toContain("## down\n\nThis server is down. Plug it in.")
      expect(yield* mcp.callTool("down__work")).toMatchObject({ isError: true, content: [{ text: "Plug it in." }] })
      expect(textOf(yield* mcp.callTool("up__work"))).toBe("done")
    })
  )

  it.effect("tells apart a URI that two servers list", () =>
    Effect.gen(function* () {
      const [a, b] = [yield* workshop(), yield* workshop()]
      yield* b.setResource("notes://today", "of b")
      const mcp = yield* connect(yield* McpGateway.make(yield* hubOf({ a, "b é": b })))
      const uris = (yield* mcp.listResources()).map(({ uri }) => uri)
      expect(
        yield* Effect.forEach(uris, (uri) => Effect.map(mcp.readResource(uri), ({ contents }) => contents))
      ).toEqual([[{ uri: uris[0], text: "one" }], [{ uri: uris[1], text: "of b" }]])
    })
  )

  it.effect("reads a link from the server that gave it, also behind search", () =>
    Effect.gen(function* () {
      const serve = (name, resources = {}) =>
        FakeServer.make({
          resources,
          tools: { link: ({ uri }) => Effect.succeed({ content: [{ type: "resource_link", uri, name }] }) },
          handlers: { "resources/read": ({ uri }) => Effect.succeed({ contents: [{ uri, text: name }] }) }
        })
      const hub = yield* hubOf({ a: yield* serve("a", { "file:///listed": "" }), b: yield* serve("b") })
      const mcp = yield* connect(yield* McpGateway.make(hub, { tools: McpToolSearch.make(hub) }))
      const asked = [
        ["b", "file:///new"],
        ["a", "file:///new"],
        ["b", "file:///listed"],
        ["a", "file:///listed"]
      ]
      const uris = yield* Effect.forEach(asked, ([server, uri]) =>
        Effect.map(
          mcp.callTool("call_tool", { name: `${server}__link`, arguments: { uri } }),
          ({ content }) => content[0].uri
        )
      )
      expect(uris).toEqual([
        "file:///new",
        "mcp-server://a/file:///new",
        "mcp-server://b/file:///listed",
        "file:///listed"
      ])
      expect(yield* Effect.forEach(uris, (uri) => Effect.map(mcp.readResource(uri), textOf))).toEqual([
        "b",
        "a",
        "b",
        "a"
      ])
    })
  )

  it.effect("holds back the instructions that pins beneath its tools do", () =>
    Effect.gen(function* () {
      const hub = yield* hubOf({ shop: yield* workshop() })
      const pins = yield* Effect.provide(McpToolPins.make(hub), KeyValueStore.layerMemory)
      const gateway = yield* McpGateway.make(hub, { tools: McpToolSearch.make(pins) })
      const instructions = Effect.flatMap(connect(gateway), ({ server }) => Effect.map(server, (it) => it.instructions))
      expect(yield* instructions).toContain("Measure twice.")
      yield* hub.add("shop", (yield* FakeServer.make({ tools: {}, instructions: "Cut once." })).transport)
      expect(yield* instructions).toBeUndefined()
      yield* pins.accept(yield* pins.changes)
      expect(yield* instructions).toContain("Cut once.")
    })
  )

  it.effect("serves a stack of sources, with its hooks, and a gateway behind another", () =>
    Effect.gen(function* () {
      const hub = yield* hubOf({ shop: yield* workshop() })
      const approved = McpToolSource.approve(hub, McpToolSource.rules({ always: [{ tool: "ask" }] }))
      const inner = yield* connect(yield* McpGateway.make(McpToolSearch.make(approved)), {
        capabilities: McpGateway.capabilities,
        logLevel: "info"
      })
      const mcp = yield* connect(yield* McpGateway.make(inner), { onElicit: answering("Ada") })
      expect(textOf(yield* mcp.callTool("search_tools", { query: "ask" }))).toContain("shop__ask")
      expect(textOf(yield* mcp.callTool("shop__ask"))).toBe("Ada")
      expect((yield* mcp.callTool("shop__work")).isError).toBe(true)
      expect(yield* mcp.listPrompts()).toEqual([])
    })
  )

  it.effect("lets go of a server's subscription, and of a call, when their client has gone", () =>
    Effect.gen(function* () {
      const server = yield* workshop("2025-11-25")
      const gateway = yield* McpGateway.make(yield* hubOf({ shop: server }))
      for (const protocol of ["2025-11-25", "2026-07-28"]) {
        yield* Effect.gen(function* () {
          yield* yield* follow((yield* connect(gateway, { protocol })).watchResource("notes://today"))
          expect(yield* server.subscriptions).toBe(1)
        }).pipe(Effect.scoped)
        yield* TestClock.adjust("3 seconds")
        expect(yield* server.subscriptions).toBe(0)
      }
    })
  )

  it.live("answers every request, whatever its params", () =>
    Effect.gen(function* () {
      const replies = yield* Queue.unbounded()
      const wire = yield* wireTo(yield* McpGateway.make(yield* hubOf({ shop: yield* workshop() })))
      const receive = (text) => "id" in JSON.parse(text) && Queue.offerUnsafe(replies, JSON.parse(text))
      const { write } = yield* wire.open({ name: "test", maxFrameBytes: Infinity, receive })
      const methods = [
        "tools/call",
        "tools/list",
        "prompts/get",
        "resources/read",
        "resources/subscribe",
        "completion/complete",
        "tasks/get",
        "initialize"
      ]
      const keys = fc.constantFrom("name", "uri", "arguments", "ref", "argument", "cursor", "_meta", "capabilities")
      const requests = fc.sample(fc.tuple(fc.constantFrom(...methods), fc.dictionary(keys, fc.jsonValue())), fuzz(200))
      for (const [id, [method, params]] of [["initialize", {}], ...requests].entries()) {
        yield* write([JSON.stringify({ jsonrpc: "2.0", id, method, params })])
        const reply = yield* Queue.take(replies)
        expect([reply.id, reply.error?.code]).not.toEqual([id, -32603])
        expect(reply.id).toBe(id)
      }
    })
  )
})
