import { valuesOf } from "#test/arbitrary"
import { Result, Schema } from "#test/effect"
import { describe, expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import { deepArray } from "../../../test/hostile.js"
import { type Issue, decoder } from "../src/internal/decode.js"
import * as Wire from "../src/internal/schema/results.js"
import * as McpSchema from "../src/McpSchema.js"

const read = <A>(schema: Schema.Codec<A>, input: unknown, lenient = false) => {
  const reported: Array<Issue> = []
  const result = decoder(schema, { lenient })(input, (issue) => reported.push(issue))
  return Result.isSuccess(result) ? { value: result.success, reported } : { failure: result.failure, reported }
}

describe("reading", () => {
  it("gives the same object, without its nulls and with its unknown fields", () => {
    const inputSchema = { type: "object", properties: { a: { default: null } }, required: null }
    const tool = { name: "t", description: null, _meta: null, annotations: { title: null, x: null }, y: 1, inputSchema }
    const expected = { name: "t", annotations: { x: null }, y: 1, inputSchema: structuredClone(inputSchema) }
    expect(read(McpSchema.Tool, tool).value).toBe(tool)
    expect(tool).toStrictEqual(expected)
  })

  it("keeps a null structuredContent, and reads missing content as none", () => {
    expect(read(McpSchema.CallToolResult, { structuredContent: null, isError: null })).toStrictEqual({
      value: { structuredContent: null, content: [] },
      reported: []
    })
  })

  it("wraps foreign and broken blocks as they came, and reports only the broken", () => {
    const odd = [{ type: "hologram", depth: 3 }, { type: "resource", resource: { uri: "a", mimeType: null } }, null]
    const text = { type: "text", text: "hi" }
    expect(read(McpSchema.CallToolResult, { content: [text, ...structuredClone(odd)] })).toStrictEqual({
      value: { content: [text, ...odd.map((raw) => ({ type: "unknown", raw }))] },
      reported: [
        { path: ["content", 2, "resource", "text"], reason: "is missing" },
        { path: ["content", 3], reason: "expected an object, got null" }
      ]
    })
  })

  it("keeps a block whose annotation is bad", () => {
    expect(read(McpSchema.ContentBlock, { type: "text", text: "hi", annotations: { priority: "high" } })).toEqual({
      value: { type: "text", text: "hi", annotations: {} },
      reported: [{ path: ["annotations", "priority"], reason: "expected a number, got a string" }]
    })
  })

  it("drops a bad optional field only when lenient", () => {
    const issue = { path: ["icons", 0, "src"], reason: "expected a string, got a number" }
    const prompt = () => ({ name: "p", title: null, icons: [{ src: 1 }] })
    expect(read(McpSchema.Prompt, prompt(), true)).toStrictEqual({ value: { name: "p" }, reported: [issue] })
    expect(read(McpSchema.Prompt, prompt())).toStrictEqual({ failure: issue, reported: [] })
  })

  it("fails a tool whose inputSchema is a string, and supplies a missing one", () => {
    expect(read(McpSchema.Tool, { name: "t", inputSchema: "{}" }, true).failure?.path).toEqual(["inputSchema"])
    expect(read(McpSchema.Tool, { name: "t" }).value?.inputSchema).toEqual({ type: "object" })
  })

  it("tells text from blob, and blames the field that is there", () => {
    const blob = read(McpSchema.ResourceContents, { uri: "a", text: null, blob: "AA==" })
    expect(blob.value).toStrictEqual({ uri: "a", blob: "AA==" })
    expect(read(McpSchema.ResourceContents, { uri: "a", blob: 1 }).failure?.path).toEqual(["blob"])
  })

  it("takes a question without a mode for a form", () => {
    const form = read(McpSchema.ElicitParams, { message: "?", requestedSchema: { type: "object" } })
    expect(form.value).toEqual({ mode: "form", message: "?", requestedSchema: { type: "object", properties: {} } })
    expect(read(McpSchema.ElicitParams, { mode: "voice" }).failure).toEqual({
      path: ["mode"],
      reason: 'expected "form" or "url"'
    })
  })

  it("reads a task of either form", () => {
    const task = (fields: object) => read(McpSchema.Task, { taskId: "1", status: "working", ...fields }).value
    expect(task({ ttl: 5, pollInterval: 2 })).toMatchObject({ ttlMs: 5, pollIntervalMs: 2 })
    expect(task({ ttlMs: 5, pollIntervalMs: 2 })).toMatchObject({ ttlMs: 5, pollIntervalMs: 2 })
    expect(task({ ttl: null })).not.toHaveProperty("ttlMs")
    expect(task({ ttlMs: null })).not.toHaveProperty("ttlMs")
  })

  it("lets a sloppy server connect", () => {
    const hello = (fields: object) => read(Wire.InitializeResult, { protocolVersion: "v", ...fields }).value
    expect(hello({})).toStrictEqual({ protocolVersion: "v", capabilities: {} })
    expect(hello({ capabilities: 1, serverInfo: "me", instructions: 1 })).toStrictEqual(hello({}))
    expect(hello({ serverInfo: { name: "s" } })?.serverInfo).toEqual({ name: "s", version: "" })
    expect(hello({ capabilities: { tools: [], logging: true, prompts: false } })?.capabilities).toStrictEqual({
      tools: {},
      logging: {}
    })
    expect(read(Wire.DiscoverResult, { supportedVersions: [] }).value?.capabilities).toEqual({})
    expect(read(Wire.DiscoverResult, {}).failure?.path).toEqual(["supportedVersions"])
  })

  it("drops a page's bad cache hints, but not a bad cursor", () => {
    expect(read(Wire.Page, { nextCursor: null, ttlMs: "1", cacheScope: "mine" }).value).toStrictEqual({})
    expect(read(Wire.Page, { nextCursor: 2 }).failure?.path).toEqual(["nextCursor"])
  })

  it("is not troubled by deep nesting or __proto__", () => {
    const result = read(
      McpSchema.CallToolResult,
      JSON.parse(`{"content":[${deepArray}],"structuredContent":${deepArray}}`)
    )
    expect(result.value?.content[0]?.type).toBe("unknown")
    const input = JSON.parse('{"inputRequests":{"__proto__":{"method":"m","params":null}}}')
    expect(JSON.stringify(read(Wire.InputRequiredResult, input).value)).toBe(
      '{"inputRequests":{"__proto__":{"method":"m"}}}'
    )
  })

  it("leaves to Effect what it has no step for", () => {
    const schema = Schema.Struct({ count: Schema.Int })
    expect(read(schema, { count: 1 }).value).toEqual({ count: 1 })
    expect(read(schema, { count: 1.5 }).failure?.path).toEqual(["count"])
  })
})

/** As it would arrive. A required field of any type needs some JSON value. */
const overWire = (value: unknown) =>
  JSON.parse(JSON.stringify(value, (key, item) => (item === undefined && ["raw", "data"].includes(key) ? 0 : item)))

const slotsOf = (value: unknown): Array<[object, string]> =>
  typeof value === "object" && value !== null
    ? Object.entries(value).flatMap(([key, item]) => [[value, key] as [object, string], ...slotsOf(item)])
    : []

const damage = FastCheck.array(
  FastCheck.tuple(FastCheck.nat(), FastCheck.constantFrom("null", "null", "1", '"x"', "true", "[]", "{}", undefined)),
  { minLength: 1, maxLength: 3 }
)

describe.each(Object.entries({ ...McpSchema, ...Wire }))("the reader and the Schema of %s", (_, model) => {
  const schema = model as Schema.Codec<unknown>
  const fits = Schema.is(schema)
  const values = valuesOf(schema).map(overWire).filter(fits)

  it("both pass a valid value unchanged, unknown fields included", () => {
    FastCheck.assert(
      FastCheck.property(values, (valid) => {
        const value = typeof valid === "object" ? { ...valid, extra: [null] } : valid
        expect(read(schema, structuredClone(value))).toEqual({ value, reported: [] })
        // Effect's decoder, unlike the decoder, loses a record's `__proto__` key as it copies.
        const copyable = JSON.parse(JSON.stringify(value).replaceAll("__proto__", "proto"))
        expect(Schema.decodeUnknownSync(schema)(copyable)).toEqual(copyable)
      }),
      fuzz(15)
    )
  })

  it("agree on a damaged value, which reads the same twice", () => {
    FastCheck.assert(
      FastCheck.property(values, damage, FastCheck.boolean(), (valid, edits, lenient) => {
        const box = { value: structuredClone(valid) }
        for (const [index, json] of edits) {
          const slots = slotsOf(box)
          const [target, key] = slots[index % slots.length] ?? [box, "value"]
          Reflect.set(target, key, json && JSON.parse(json))
        }
        const sent = JSON.stringify(box.value ?? null)
        const input = JSON.parse(sent)
        const first = read(schema, input, lenient)
        if (first.failure !== undefined) {
          expect([fits(input), JSON.stringify(input), first.reported]).toEqual([false, sent, []])
        } else {
          expect(fits(first.value)).toBe(true)
          expect(read(schema, structuredClone(first.value))).toEqual({ value: first.value, reported: [] })
        }
      }),
      fuzz(40)
    )
  })
})
