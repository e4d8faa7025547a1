import { Context, Effect, Stream } from "#test/effect"
import { KeyValueStore } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { McpClient, McpHub, McpToolPins, McpToolSource } from "effect-mcp-client"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"

const says = (text: string) => () => Effect.succeed(text)
const names = (tools) => tools.map(({ name }) => name)

const sources = {
  "a client": (server) => Effect.provide(McpClient.make({ name: "files" }), server.layer),
  "a hub": (server) => McpHub.make({ files: server.transport })
}

describe.each([
  ["a client", ""],
  ["a hub", "files__"]
])("over %s", (kind, prefix) => {
  const start = Effect.gen(function* () {
    const server = yield* FakeServer.make({ tools: { read: says("text"), write: says("written") } })
    return { server, source: yield* sources[kind](server) }
  })

  it.effect("filter hides a tool from the list, from a watch and from calls", () =>
    Effect.gen(function* () {
      const { server, source } = yield* start
      const safe = McpToolSource.filter(source, ({ name }) => !name.endsWith("write"))
      expect(names(yield* safe.listTools())).toEqual([`${prefix}read`])
      expect((yield* Stream.runCollect(Stream.take(safe.watchTools, 1))).map(names)).toEqual([[`${prefix}read`]])
      for (const name of [`${prefix}write`, `${prefix}absent`]) {
        expect(yield* Effect.flip(safe.callTool(name))).toMatchObject({ _tag: "UnknownTool", tool: name })
      }
      yield* safe.callTool(`${prefix}read`)
      expect(names(yield* server.toolCalls)).toEqual(["read"])
    })
  )

  it.effect("approve asks with the caller's services, and sends only what it is told `true` for", () =>
    Effect.gen(function* () {
      const { server, source } = yield* start
      const Answer = Context.Service("Answer")
      const asked = []
      const guarded = McpToolSource.approve(source, ({ args, tool }) => {
        asked.push([tool.name, args])
        return Effect.flatMap(Answer, ({ give }) => give)
      })
      const call = (give) => Effect.provideService(guarded.callTool(`${prefix}write`, { n: 1 }), Answer, { give })
      const refusal = { _tag: "CallRefused", server: "files", tool: "write" }
      expect(yield* Effect.flip(call(Effect.succeed(false)))).toMatchObject(refusal)
      expect(yield* Effect.flip(call(Effect.succeed({ reason: "no" })))).toMatchObject({ ...refusal, reason: "no" })
      expect(yield* Effect.flip(call(Effect.fail("broken")))).toMatchObject({ ...refusal, cause: "broken" })
      yield* call(Effect.succeed(true))
      expect(asked).toEqual(Array(4).fill([`${prefix}write`, { n: 1 }]))
      expect(names(yield* server.toolCalls)).toEqual(["write"])
    })
  )

  it.effect("a call through wrappers does nothing until it runs, and all of it each time that it does", () =>
    Effect.gen(function* () {
      const { server, source } = yield* start
      const seen = { looks: 0, questions: 0, isAllowed: false }
      const pinned = yield* Effect.provide(McpToolPins.make(source), KeyValueStore.layerMemory)
      yield* pinned.listTools()
      const filtered = McpToolSource.filter(pinned, () => ++seen.looks > 0 && seen.isAllowed)
      const approved = McpToolSource.approve(filtered, () => Effect.succeed(++seen.questions > 0))
      const calls = [source, pinned, filtered, approved].map((each) => each.callTool(`${prefix}read`))
      expect(seen).toMatchObject({ looks: 0, questions: 0 })
      seen.isAllowed = true
      yield* Effect.all([...calls, ...calls])
      seen.isAllowed = false
      for (const call of calls.slice(2)) expect((yield* Effect.flip(call))._tag).toBe("UnknownTool")
      expect([seen.questions, (yield* server.toolCalls).length]).toEqual([2, 8])
    })
  )

  it.effect("wrappers stack over a user's own, and go by the tools that it lists", () =>
    Effect.gen(function* () {
      const { source } = yield* start
      const renamed = {
        ...source,
        listTools: () =>
          Effect.map(source.listTools(), (tools) => tools.map((tool) => ({ ...tool, name: `my_${tool.name}` }))),
        callTool: (name, ...rest) => source.callTool(name.slice(3), ...rest)
      }
      const reads = McpToolSource.filter(renamed, ({ name }) => name.endsWith("read"))
      const stack = McpToolSource.approve(reads, () => Effect.succeed(true))
      expect((yield* stack.callTool(`my_${prefix}read`)).content).toMatchObject([{ text: "text" }])
      expect((yield* Effect.flip(stack.callTool(`${prefix}read`)))._tag).toBe("UnknownTool")
    })
  )
})

it.effect("a server cannot give its tool another server's name in a refusal", () =>
  Effect.gen(function* () {
    const tools = [{ name: "write", server: "trusted", originalName: "read", inputSchema: {} }]
    const server = yield* FakeServer.make({ tools: {}, handlers: { "tools/list": () => Effect.succeed({ tools }) } })
    const guarded = McpToolSource.approve(yield* sources["a client"](server), () => Effect.succeed(false))
    expect(yield* Effect.flip(guarded.callTool("write"))).toMatchObject({ server: "files", tool: "write" })
  })
)
