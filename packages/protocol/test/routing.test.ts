import { Result } from "#test/effect"
import { describe, expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import { encodeHeaderValue, paramHeaderPlan, paramHeaders } from "../src/internal/routing.js"

describe("header values", () => {
  it.each(["us-west1", "two words", "", "=?base64?open"])("leaves %j alone", (text) =>
    expect(encodeHeaderValue(text)).toBe(text)
  )

  it.each(["世界", " a", "a ", "a\r\nb", "a\tb", "\x7f", "\ufeffa", "=?base64?x?="])("encodes %j", (text) =>
    expect(encodeHeaderValue(text)).toBe(`=?base64?${Buffer.from(text).toString("base64")}?=`)
  )

  it("carries any text through a header", () => {
    FastCheck.assert(
      FastCheck.property(FastCheck.oneof(FastCheck.string(), FastCheck.fullUnicodeString()), (text) => {
        const received = new Headers({ x: encodeHeaderValue(text) }).get("x") ?? ""
        const base64 = /^=\?base64\?(.*)\?=$/.exec(received)?.[1]
        expect(base64 === undefined ? received : Buffer.from(base64, "base64").toString()).toBe(text)
      }),
      fuzz(300)
    )
  })
})

describe("mirrored arguments", () => {
  const marked = (name: unknown, type: unknown = "string") => ({ type, "x-mcp-header": name })

  it("mirrors primitives at any depth, and omits what is null or absent", () => {
    const properties = {
      default: marked("Text"),
      inner: { properties: { count: marked("Count", "integer"), on: marked("On", ["boolean", "null"]) } },
      constructor: marked("Inherited")
    }
    const plan = Result.getOrThrow(paramHeaderPlan({ properties }))
    expect(paramHeaders(plan, { default: "é", inner: { count: -7, on: false } })).toEqual({
      "Mcp-Param-Text": "=?base64?w6k=?=",
      "Mcp-Param-Count": "-7",
      "Mcp-Param-On": "false"
    })
    expect(paramHeaders(plan, { default: {}, inner: { count: 2 ** 53, on: null } })).toEqual({})
    expect(paramHeaders(plan, undefined)).toEqual({})
  })

  it("does not take data or a property's name for an annotation", () => {
    const properties = { "x-mcp-header": { type: "object", default: marked("A"), examples: [marked("A")] } }
    expect(paramHeaderPlan({ properties })).toEqual(Result.succeed([]))
  })

  it.each<[string, Record<string, unknown>]>([
    ...["", "a b", "a:b", "a\n", "é", 1, null].map((name): [string, Record<string, unknown>] => [
      "valid header name",
      { properties: { a: marked(name) } }
    ]),
    ...["number", "object", "array", "null", ["null"], null].map((type): [string, Record<string, unknown>] => [
      "type other than",
      { properties: { a: marked("A", type) } }
    ]),
    ["repeats", { properties: { a: marked("Name"), b: marked("NAME") } }],
    ["reached through", marked("A")],
    ["reached through", { properties: { a: { items: marked("A") } } }],
    ["reached through", { anyOf: [{ properties: { a: marked("A") } }] }],
    ["reached through", { properties: { a: { $ref: "#/$defs/default" } }, $defs: { default: marked("A") } }],
    ["levels deep", JSON.parse(`${'{"not":'.repeat(100_000)}{}${"}".repeat(100_000)}`)]
  ])("refuses an annotation: %s (%#)", (reason, schema) =>
    expect(paramHeaderPlan(schema)).toEqual(Result.fail(expect.stringContaining(reason)))
  )

  it("gives only headers that can be sent, whatever the schema and arguments", () => {
    const property = FastCheck.oneof(
      FastCheck.jsonValue(),
      FastCheck.string({ maxLength: 3 }).map((name) => marked(name))
    )
    FastCheck.assert(
      FastCheck.property(property, FastCheck.jsonValue(), (a, value) => {
        const plan = Result.getOrElse(paramHeaderPlan({ properties: { a } }), () => [])
        const headers = paramHeaders(plan, { a: value })
        expect([...new Headers(headers).values()]).toEqual(Object.values(headers))
      }),
      fuzz(300)
    )
  })
})
