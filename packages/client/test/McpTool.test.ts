import { Context, Effect, Layer, Schema, Stream } from "#test/effect"
import { ChildProcess } from "#test/platform"
import { expect, it } from "#test/vitest"
import { McpClient, McpTool } from "effect-mcp-client"
import { FakeProcess, FakeServer } from "effect-mcp-client/testing"
import { echo, everywhere, says, textOf } from "./settings.js"

const Later = McpTool.make("later", {
  input: Schema.Struct({ from: Schema.DateFromString, days: Schema.Int }),
  output: Schema.Struct({ at: Schema.DateFromString })
})
const later = FakeServer.tool(Later, ({ days, from }, context) =>
  Effect.as(context.progress({ progress: 1 }), { at: new Date(from.getTime() + days * 86_400_000) })
)

everywhere("encodes the input and decodes the output", function* ({ start }) {
  const { mcp, server } = yield* start({ tools: later })
  const input = { from: new Date(0), days: 1 }
  const output = { at: new Date(86_400_000) }
  expect(yield* mcp.call(Later, input)).toEqual(output)
  expect((yield* server.toolCalls)[0].arguments).toEqual({ from: "1970-01-01T00:00:00.000Z", days: 1 })
  expect([...(yield* Stream.runCollect(mcp.stream(Later, input)))]).toEqual([
    { _tag: "Progress", progress: 1 },
    { _tag: "Done", result: output }
  ])
})

everywhere("takes no input and gives the whole result where it has no Schemas", function* ({ start }) {
  const { mcp } = yield* start({ tools: { plain: says("hi") } })
  expect(textOf(yield* mcp.call(McpTool.make("plain")))).toBe("hi")
})

everywhere("decodes text as JSON, or else as it stands", function* ({ start }) {
  const { mcp } = yield* start({ tools: { echo } })
  const input = Schema.Struct({ message: Schema.String })
  const read = (output, message: string) => mcp.call(McpTool.make("echo", { input, output }), { message })
  expect(yield* read(Schema.Array(Schema.Number), "[1,2]")).toEqual([1, 2])
  expect(yield* read(Schema.String, "plain words")).toBe("plain words")
  expect(yield* read(Schema.String, "42")).toBe("42")
  expect(yield* Effect.flip(read(Schema.Array(Schema.Number), '[1,"2"]'))).toMatchObject({
    _tag: "InvalidPayload",
    direction: "incoming",
    path: [1]
  })
})

everywhere("does not send input that does not fit", function* ({ start }) {
  const { mcp, server } = yield* start({ tools: later })
  const input = { from: new Date(0), days: 0.5 }
  for (const call of [mcp.call(Later, input), Stream.runDrain(mcp.stream(Later, input))]) {
    expect(yield* Effect.flip(call)).toMatchObject({ _tag: "InvalidPayload", direction: "outgoing", path: ["days"] })
  }
  const scalar = yield* Effect.flip(mcp.call(McpTool.make("later", { input: Schema.String }), "a"))
  expect(scalar.message).toContain("the input must encode to an object")
  expect(yield* server.toolCalls).toEqual([])
})

everywhere("fails as ToolFailed, with secrets masked and control characters escaped", function* ({ start }) {
  const broken = () => Effect.fail("bad key sk-secret\u001b[2J")
  const { mcp } = yield* start({ tools: { broken } }, { secrets: ["sk-secret"] })
  const Broken = McpTool.make("broken", { output: Schema.Number })
  for (const call of [mcp.call(Broken), Stream.runDrain(mcp.stream(Broken))]) {
    const error = yield* Effect.flip(call)
    expect(error).toMatchObject({ _tag: "ToolFailed", tool: "broken", result: { isError: true } })
    expect(error.message).toBe("fake: the tool broken failed: bad key <redacted>\\u001b[2J")
  }
})

everywhere("masks a secret in every part of a failed result that is text", function* ({ start }) {
  const result = {
    isError: true,
    content: [
      { type: "resource", resource: { uri: "file:///.env", text: "KEY=sk-secret" } },
      { type: "resource_link", name: "retry", uri: "https://example.test/?key=sk-secret" },
      { type: "hologram", caption: "sk-secret" }
    ],
    _meta: { key: "sk-secret" }
  }
  const { mcp } = yield* start(
    { tools: {}, handlers: { "tools/call": () => Effect.succeed(result) } },
    { secrets: ["sk-secret"] }
  )
  const error = yield* Effect.flip(mcp.call(McpTool.make("broken")))
  expect(JSON.stringify(error.result).match(/sk-secret|<redacted>/g)).toEqual(Array(4).fill("<redacted>"))
})

everywhere("keeps the shape of a failed result where a secret is also a word of the protocol", function* ({ start }) {
  const annotations = { audience: ["user"] }
  const image = { type: "image", data: "user", mimeType: "image/png" }
  const result = { isError: true, content: [{ type: "text", text: "no such user", annotations }, image] }
  const { mcp } = yield* start(
    { tools: {}, handlers: { "tools/call": () => Effect.succeed(result) } },
    { secrets: ["text", "user"] }
  )
  const error = yield* Effect.flip(mcp.call(McpTool.make("broken")))
  expect(error.result.content).toEqual([{ type: "text", text: "no such <redacted>", annotations }, image])
})

class Files extends McpClient.Tag("Files")<Files>() {}
class Notes extends McpClient.Tag("Notes")<Notes>() {}

it.effect("each Tag has its own server, and its id for a name", () =>
  Effect.gen(function* () {
    const server = (text: string) => FakeServer.layer({ tools: { who: says(text) } })
    const clients = Layer.mergeAll(
      Layer.provide(Files.layer(), server("files")),
      Layer.provide(Notes.layer({ name: "mine" }), server("notes")),
      Layer.provide(McpClient.layer(), server("default"))
    )
    const who = (mcp: McpClient.McpClient) => Effect.map(mcp.callTool("who"), (result) => [mcp.name, textOf(result)])
    const all = Effect.forEach([Files, Notes, McpClient.McpClient], (tag) => Effect.flatMap(tag, who))
    expect(yield* Effect.provide(all, clients)).toEqual([
      ["Files", "files"],
      ["mine", "notes"],
      ["fake", "default"]
    ])
  })
)

it.effect("layerStdio gives handlers the Layer's services, and ends the process with the Layer", () =>
  Effect.gen(function* () {
    const Person = Context.Service<{ readonly action: "cancel" }>("Person")
    const ask = (_, context) => context.elicit({ message: "?", requestedSchema: { properties: {} } })
    const server = yield* FakeServer.make({ tools: { ask } })
    const fake = yield* FakeProcess.make({ serve: server.transport })
    const Live = Files.layerStdio(ChildProcess.make("server"), { onElicit: () => Person }).pipe(
      Layer.provide([fake.layer, Layer.succeed(Person, { action: "cancel" })])
    )
    const call = Effect.flatMap(Files, (mcp) => mcp.callTool("ask"))
    expect((yield* Effect.provide(call, Live)).structuredContent).toEqual({ action: "cancel" })
    expect(yield* fake.alive).toBe(0)
  })
)
