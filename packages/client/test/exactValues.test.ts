/** A value is exact or refused, in both directions and for every reader. */
import { Effect, Option, Redacted, Result, Schema } from "#test/effect"
import { resultOf } from "#test/outcome"
import { describe, expect, it } from "#test/vitest"
import { McpClient, McpInput, McpModelTools, McpTool, McpToolSearch, McpToolSource } from "effect-mcp-client"
import { McpCodeMode } from "effect-mcp-client/code"
import { Rpc } from "effect-mcp-client/jsonrpc"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import { FakeServer, Transcript } from "effect-mcp-client/testing"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import { inMemory, textOf } from "./settings.js"

const id = "9007199254740993"
const object = (properties) => ({ type: "object", properties })
const int64 = { type: "integer", maximum: 9223372036854775807n }
const tools = {
  row: { outputSchema: object({ id: int64 }), handler: () => Effect.succeed({ id: BigInt(id) }) },
  text: () => Effect.succeed(`{"id":${id}}`),
  drop: {
    inputSchema: object({
      id: int64,
      ref: { type: "string" },
      all: { type: "array", uniqueItems: true, items: { anyOf: [int64, { type: "null" }] } }
    }),
    handler: () => Effect.succeed("dropped")
  }
}
const sent = (server) =>
  Effect.map(server.frames, (frames) =>
    frames.flatMap((frame) => /"name":"drop","arguments":({.*?})/.exec(frame)?.[1] ?? [])
  )

describe("arguments that change while a hook runs", () => {
  inMemory("go out as it saw them, of whatever class they are", function* ({ start }) {
    const { mcp, server } = yield* start({ tools })
    class Target {
      path = "safe"
    }
    const [target, bare, date] = [new Target(), Object.assign(Object.create(null), { n: 1 }), new Date(0)]
    let seen
    const source = McpToolSource.approve(mcp, ({ args }) =>
      Effect.sync(() => {
        seen = JSON.stringify(args)
        target.path = "other"
        date.setTime(++bare.n)
        return true
      })
    )
    yield* source.callTool("drop", { target, list: [bare, date] })
    const expected = { target: { path: "safe" }, list: [{ n: 1 }, "1970-01-01T00:00:00.000Z"] }
    expect([JSON.parse(seen), (yield* server.toolCalls)[0].arguments]).toEqual([expected, expected])
    yield* source.callTool("drop", JSON.parse('{"__proto__":{"a":1}}'))
    expect(yield* sent(server)).toContain('{"__proto__":{"a":1}')
    const throws = {
      toJSON: () => {
        throw new Error("no")
      }
    }
    const approved = McpToolSource.approve(mcp, () => Effect.succeed(true))
    for (const odd of [new Set(), Redacted.make("key"), throws])
      expect((yield* Effect.flip(approved.callTool("drop", { odd })))._tag).toBe("InvalidPayload")
  })
})

describe("a host's own tool", () => {
  const hostOf = (callTool) =>
    McpToolSource.make({
      name: "host",
      listTools: () => Effect.succeed([{ name: "t", inputSchema: object({}) }]),
      callTool
    })

  it.effect("runs with what the hook saw, also where that is no JSON, and no two such calls share an id", () =>
    Effect.gen(function* () {
      const [args, ids, got] = [{ paths: new Set(["a"]), bytes: Buffer.from("a") }, new Set(), []]
      const host = hostOf((_, { bytes, paths }) =>
        Effect.sync(() => (got.push([...paths, bytes.toString()]), { content: [] }))
      )
      const source = McpToolSource.approve(host, ({ id }) =>
        Effect.sync(() => [ids.add(id), args.paths.add("b"), args.bytes.write("b")].every(Boolean))
      )
      yield* source.callTool("t", args)
      yield* source.callTool("t", { paths: new Set(["c"]), bytes: Buffer.from("a") })
      expect([got[0], ids.size]).toEqual([["a", "a"], 2])
    })
  )

  it.effect("may change its arguments, which no hook can, and the next run does not see that", () =>
    Effect.gen(function* () {
      const popped = []
      const host = hostOf((_, { list }) => Effect.sync(() => (popped.push(list.pop()), { content: [] })))
      const twice = McpToolSource.around(host, ({ args }, run) => {
        expect(() => args.list.pop()).toThrow(TypeError)
        return Effect.andThen(run(), run())
      })
      yield* twice.callTool("t", { list: [1, 2] })
      expect(popped).toEqual([2, 2])
    })
  )
})

describe("an integer beyond 2^53", () => {
  inMemory("arrives as its digits, for a program, a typed tool, a model and a script", function* ({ start }) {
    const { mcp } = yield* start({ tools })
    const [row] = yield* mcp.listTools()
    expect(row.outputSchema.properties.id.maximum).toBe(2 ** 63)
    expect((yield* mcp.callTool("row")).structuredContent).toEqual({ id })
    const typed = (type) => mcp.call(McpTool.make("text", { output: Schema.Struct({ id: type }) }))
    expect(yield* typed(Schema.String)).toEqual({ id })
    expect((yield* Effect.flip(typed(Schema.Number)))._tag).toBe("InvalidPayload")
    const { run } = yield* McpModelTools.make(mcp, { format: "anthropic" })
    expect(textOf(yield* run({ id: "1", name: "row", input: {} }))).toContain(id)
    const code = "return [(await tools.row()).id, JSON.parse(await tools.text()).id]"
    expect(textOf(yield* McpCodeMode.make(mcp).callTool("run_code", { code }))).toBe(`["${id}","${id}"]`)
  })

  inMemory("goes out as the schema wants it, from a string or a bigint", function* ({ start }) {
    const { mcp, server } = yield* start({ tools })
    yield* mcp.callTool("drop", { id, ref: id })
    yield* mcp.callTool("drop", { id: BigInt(id), ref: BigInt(id) })
    const asking = McpToolSource.approve(mcp, () => Effect.succeed("ask"))
    const { paused } = yield* McpInput.start(asking, "drop", { id: BigInt(id), ref: id })
    yield* McpInput.approve(asking, JSON.parse(JSON.stringify(paused)))
    expect(yield* sent(server)).toEqual(Array(3).fill(`{"id":${id},"ref":"${id}"}`))
  })

  inMemory("keeps its type through each wait, where the schema says nothing of it", function* ({ start }) {
    const { mcp, server } = yield* start({ tools })
    const ask = (source) => McpToolSource.approve(source, () => Effect.succeed("ask"))
    const source = ask(McpToolSource.around(ask(mcp), ({ args }, run) => run({ ...args, last: 1 })))
    let step = yield* McpInput.start(source, "drop", { "a/b": [BigInt(id), id], "a~1b": [id] })
    for (const _ of ["outer", "inner"]) step = yield* McpInput.approve(source, JSON.parse(JSON.stringify(step.paused)))
    expect(yield* sent(server)).toEqual([`{"a/b":[${id},"${id}"],"a~1b":["${id}"],"last":1}`])
  })

  inMemory("goes out as a model wrote it, or not at all once its SDK has rounded it", function* ({ start }) {
    const { mcp, server } = yield* start({ tools })
    const args = `{"all":[${id},9007199254740992,null]}`
    const openAi = yield* McpModelTools.make(McpToolSearch.make(mcp), { format: "openai-responses" })
    yield* openAi.run({
      type: "function_call",
      call_id: "1",
      name: "call_tool",
      arguments: `{"name":"drop","arguments":${args}}`
    })
    const { run } = yield* McpModelTools.make(mcp, { format: "anthropic" })
    expect(textOf(yield* run({ id: "1", name: "drop", input: JSON.parse(args) }))).toMatch(/at all.0: .* in a string/)
    yield* run({ id: "2", name: "drop", input: { id } })
    const script = (code) => McpCodeMode.make(mcp).callTool("run_code", { code: `await tools.drop({ id: ${code} })` })
    expect(
      (yield* Effect.forEach([`${id}n`, id, "NaN", "new Set()", "[undefined]"], script)).map(({ isError }) => isError)
    ).toEqual([undefined, true, true, true, true])
    expect(yield* sent(server)).toEqual([args, `{"id":${id}}`, `{"id":${id}}`])
  })

  inMemory("is not sent as it was rounded in a schema", function* ({ start }) {
    const snowflake = 1234567890123456789n
    const inputSchema = object({ id: { type: "integer", enum: [snowflake] } })
    const requestedSchema = object({ id: { type: "integer", default: snowflake } })
    const handler = (_, { elicit }) =>
      Effect.map(elicit({ message: "Sure?", requestedSchema }), ({ content }) => content.id)
    const onElicit = () => Effect.succeed({ action: "accept", content: {} })
    const { mcp, server } = yield* start({ tools: { drop: { inputSchema, handler } } }, { onElicit })
    for (const rounded of [Number(snowflake), `${Number(snowflake)}`]) {
      expect((yield* Effect.flip(mcp.callTool("drop", { id: rounded }))).reason).toContain(`"${snowflake}"`)
    }
    expect(textOf(yield* mcp.callTool("drop", { id: `${snowflake}` }))).toBe(`${snowflake}`)
    expect(new Set(yield* sent(server))).toEqual(new Set([`{"id":${snowflake}}`]))
  })

  it("stays a number outside MCP if that changes no digit", () => {
    const text = `{"jsonrpc":"2.0","id":1,"result":[1000000000000000000,${id}]}`
    expect(Rpc.parse(text, Rpc.standard).result).toEqual([1e18, id])
  })

  it.effect("is replayed from a transcript as it was sent", () =>
    Effect.gen(function* () {
      const session = (transport) =>
        Effect.flatMap(Effect.provideService(McpClient.make(), Transport, transport), (mcp) =>
          Effect.andThen(mcp.callTool("drop", { id }), mcp.callTool("row"))
        )
      const recorder = yield* Transcript.record((yield* FakeServer.make({ tools })).transport)
      yield* session(recorder.transport)
      const text = Transcript.stringify(yield* recorder.transcript)
      expect(text).toContain(`"structuredContent":{"id":${id}}`)
      expect(
        (yield* session(yield* Transcript.replay(Result.getOrThrow(resultOf(Transcript.parse(text))))))
          .structuredContent
      ).toEqual({
        id
      })
    })
  )

  it("is found after a string of any length", () => {
    const text = FastCheck.tuple(
      FastCheck.constantFrom("x", "é1", 'x\\"', "true, "),
      FastCheck.integer({ min: 500, max: 9000 })
    )
    FastCheck.assert(
      FastCheck.property(text, FastCheck.nat(5000), ([piece, count], nulls) => {
        const before = [piece.repeat(count), ...Array(nulls % 2 && nulls).fill(null)]
        expect(Rpc.parse(Rpc.encode(Rpc.result(1, [...before, BigInt(id)]))).result.at(-1)).toBe(id)
      }),
      fuzz(200)
    )
  })

  it("survives the codec, wherever it stands and whatever is around it", () => {
    const digits = FastCheck.bigInt({ min: -(2n ** 70n), max: 2n ** 70n })
    const { value } = FastCheck.letrec((tie) => ({
      value: FastCheck.oneof(
        { maxDepth: 3 },
        digits,
        digits.map((number) => `\\"${number}`),
        FastCheck.double({ min: -1e15, max: 1e15, noNaN: true }).map((number) => number + 0),
        FastCheck.array(tie("value")),
        FastCheck.dictionary(digits.map(String), tie("value"), { noNullPrototype: true })
      )
    }))
    const asRead = (_, part) =>
      typeof part !== "bigint" ? part : Number.isSafeInteger(Number(part)) ? Number(part) : `${part}`
    FastCheck.assert(
      FastCheck.property(value, (result) => {
        expect(Rpc.parse(Rpc.encode(Rpc.result(1, result))).result).toEqual(JSON.parse(JSON.stringify(result, asRead)))
      }),
      fuzz(200)
    )
  })
})

inMemory("an argument that JSON would change is refused, and nothing is sent", function* ({ start }) {
  const { mcp, server } = yield* start({ tools })
  const cycle = { id }
  Object.assign(cycle, { a: cycle, b: cycle })
  const changed = [
    NaN,
    -Infinity,
    new Set([1]),
    new Map(),
    Redacted.make("s3cret"),
    Option.some(1),
    new Uint8Array(1),
    new Date(NaN),
    /a/,
    new Error("a"),
    () => 1,
    Symbol("a"),
    undefined
  ]
  for (const source of [mcp, McpToolSource.approve(mcp, () => Effect.succeed(true))]) {
    for (const value of changed) {
      const error = yield* Effect.flip(source.callTool("drop", { id, list: [value] }))
      expect(error).toMatchObject({ _tag: "InvalidPayload", direction: "outgoing", path: ["arguments", "list", 0] })
      expect(error.message).not.toContain("s3cret")
    }
  }
  expect((yield* Effect.flip(mcp.callTool("drop", cycle)))._tag).toBe("InvalidPayload")
  yield* mcp.callTool("drop", { at: new Date(0), absent: undefined, large: 1e18 })
  expect(yield* sent(server)).toEqual(['{"at":"1970-01-01T00:00:00.000Z","large":1000000000000000000}'])
})
