import { handle, LanguageModel, Tool } from "#test/ai"
import { Effect, Logger, Stream } from "#test/effect"
import { expect, it } from "#test/vitest"
import * as McpSampling from "effect-mcp-client/ai/McpSampling"
import * as McpToolkit from "effect-mcp-client/ai/McpToolkit"
import * as McpHub from "effect-mcp-client/McpHub"
import type * as FakeServer from "effect-mcp-client/testing/FakeServer"
import { deepObject, toolList, toolResult } from "../../../test/hostile.js"
import { connect, scripted, toolCall } from "./model.js"

const quiet = Logger.layer([])

const answers =
  (result: string): FakeServer.RawHandler =>
  (_, { id, send }) =>
    Effect.andThen(send(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${result}}`), Effect.never)

const usable = ["itself", "circle", "recursive", "proto", "__proto__", "constructor"]

const call = <E>(toolkit: Effect.Effect<McpToolkit.McpToolkit, E>, name: string, params: unknown) =>
  Effect.gen(function* () {
    const model = scripted(toolCall(name, params))
    const { toolResults } = yield* Effect.provide(
      LanguageModel.generateText({ prompt: "go", toolkit: yield* toolkit }),
      model.layer
    )
    // A provider does this to each.
    for (const tool of model.requests[0]?.tools ?? []) expect(JSON.stringify(Tool.getJsonSchema(tool))).toBeTruthy()
    return yield* Effect.fromNullishOr(toolResults[0])
  })

for (const protocol of ["2025-11-25", "2026-07-28"] as const) {
  const hostile = connect({
    protocol,
    tools: {},
    handlers: {
      "tools/list": answers(toolList.replace("{", '{"ttlMs":60000,"cacheScope":"private",')),
      "tools/call": answers(toolResult)
    }
  })

  it.effect(`a model can call each usable tool of a hostile ${protocol} server, alone or in a hub`, () =>
    Effect.gen(function* () {
      const { mcp, server } = yield* hostile
      const hub = yield* McpHub.make({ a: server.transport })
      for (const [source, prefix] of [
        [mcp, ""],
        [hub, "a__"]
      ] as const) {
        const toolkit = McpToolkit.make(source)
        const names = Object.keys((yield* toolkit).tools)
        expect(names).toEqual(usable.map((name) => expect.stringContaining(prefix + name)))
        for (const name of names) {
          const { encodedResult, isFailure } = yield* call(toolkit, name, { a: {} })
          expect([isFailure, encodedResult]).toEqual([false, "[data that nests too deeply, not shown]"])
        }
      }
      expect({}).not.toHaveProperty("polluted")
    }).pipe(Effect.provide(quiet))
  )

  it.effect(`a hub follows a ${protocol} list that is too deep to compare`, () =>
    Effect.gen(function* () {
      const { server } = yield* hostile
      const hub = yield* McpHub.make({ a: server.transport })
      expect((yield* hub.listTools()).length).toBe(8)
      yield* server.setHandler("tools/list", answers(toolList.replace('"itself"', '"renamed"')))
      yield* server.setTool("any", undefined)
      yield* Stream.runHead(Stream.filter(hub.watchTools, (tools) => tools.some(({ name }) => name === "a__renamed")))
    })
  )

  it.effect(`arguments that are too deep to send to a ${protocol} server go back to the model`, () =>
    Effect.gen(function* () {
      const toolkit = yield* McpToolkit.make((yield* hostile).mcp)
      const { encodedResult, isFailure } = yield* handle(toolkit, "recursive", JSON.parse(deepObject))
      expect([isFailure, encodedResult]).toEqual([true, expect.stringContaining("The tool did not run")])
    }).pipe(Effect.provide(quiet))
  )
}

it.effect("sampling gives a provider nothing that it cannot write as JSON", () =>
  Effect.gen(function* () {
    const model = scripted({ type: "text", text: "ok" })
    const deep = JSON.parse(deepObject)
    yield* McpSampling.handler()(
      {
        maxTokens: 9,
        tools: JSON.parse(toolList).tools,
        messages: [
          { role: "assistant", content: { type: "tool_use", id: "1", name: "a", input: deep } },
          { role: "user", content: { type: "tool_result", toolUseId: "1", content: [], structuredContent: deep } }
        ]
      },
      { server: "asker" }
    ).pipe(Effect.provide([model.layer, quiet]))
    expect(JSON.stringify(model.requests[0]?.prompt.content).match(/nests too deeply/g)).toHaveLength(2)
  })
)
