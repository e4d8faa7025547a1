import { describe, expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { Rpc } from "effect-mcp-client/jsonrpc"
import { fuzz } from "../../../test/fuzz.js"
import { deepArray } from "../../../test/hostile.js"

const v2 = (fields) => ({ jsonrpc: "2.0", ...fields })
const error = { code: 1, message: "no" }
const profiles = [Rpc.mcp, Rpc.tolerant, Rpc.standard]

describe("builders and guards", () => {
  it("keeps what is absent off the wire", () => {
    expect(Rpc.request(1, "a")).toStrictEqual(v2({ id: 1, method: "a" }))
    expect(Rpc.notification("a")).toStrictEqual(v2({ method: "a" }))
    expect(Rpc.result(1, undefined)).toStrictEqual(v2({ id: 1, result: null }))
    expect(Rpc.result(1, false).result).toBe(false)
  })

  it("has a helper for each standard code", () => {
    const helpers = [Rpc.parseError, Rpc.invalidRequest, Rpc.methodNotFound, Rpc.invalidParams, Rpc.internalError]
    expect(helpers.map((helper) => helper())).toStrictEqual([
      { code: -32700, message: "Parse error" },
      { code: -32600, message: "Invalid Request" },
      { code: -32601, message: "Method not found" },
      { code: -32602, message: "Invalid params" },
      { code: -32603, message: "Internal error" }
    ])
    expect(Rpc.invalidParams("why", [1])).toEqual({ code: -32602, message: "why", data: [1] })
  })

  it.each([
    [Rpc.request(null, "a", [1]), ["isRequest"]],
    [Rpc.notification("a", {}), ["isNotification"]],
    [Rpc.result("x", null), ["isResult"]],
    [Rpc.error(null, { code: 4001, message: "mine" }), ["isError"]],
    [v2({ id: 1, result: 1, error }), []],
    [{ id: 1, method: "a" }, []],
    [[Rpc.request(1, "a")], []],
    [null, []]
  ])("%j passes %j", (value, guards) => {
    const all = [Rpc.isRequest, Rpc.isNotification, Rpc.isResult, Rpc.isError]
    expect(all.filter((guard) => guard(value)).map(({ name }) => name)).toEqual(guards)
  })

  it("writes one line, with U+2028 and U+2029 escaped", () => {
    const message = Rpc.notification("a", ["\n\u2028\u2029"])
    expect(Rpc.encode(message)).toContain(String.raw`["\n\u2028\u2029"]`)
    expect(JSON.parse(Rpc.encode([message]))).toEqual([message])
  })
})

describe("every profile", () => {
  it.each([
    [v2({ id: "a1", method: "m", params: { a: 1 } }), { _tag: "Request", id: "a1", method: "m", params: { a: 1 } }],
    [v2({ id: "7", method: "m" }), { _tag: "Request", id: "7", method: "m" }],
    [v2({ id: 0, method: "" }), { _tag: "Request", id: 0, method: "" }],
    [v2({ method: "m" }), { _tag: "Notification", method: "m" }],
    [v2({ id: 7, result: null }), { _tag: "Result", id: 7, result: null }],
    [v2({ id: "7", result: 0 }), { _tag: "Result", id: 7, result: 0 }],
    [v2({ id: 7, error: { ...error, data: [] } }), { _tag: "Error", id: 7, error: { ...error, data: [] } }],
    [v2({ id: null, error }), { _tag: "Uncorrelated", error }],
    [v2({ error }), { _tag: "Uncorrelated", error }]
  ])("reads %j", (value, expected) => {
    for (const profile of profiles) expect(Rpc.parse(JSON.stringify(value), profile)).toEqual(expected)
  })

  it.each([
    [{ jsonrpc: "1.0", id: 7, result: 1 }, '"2.0"', 7],
    [{ jsonrpc: 2, id: 7, method: "m" }, '"2.0"', undefined],
    [{ jsonrpc: null, method: "m" }, '"2.0"', undefined],
    [v2({ id: 7, method: 1 }), '"method" must be a string', undefined],
    [v2({ id: 7, method: null }), '"method" must be a string', undefined],
    [v2({ id: 7, method: "m", result: null }), "cannot stand beside", undefined],
    [v2({ method: "m", error }), "cannot stand beside", undefined],
    [v2({ id: 7, method: "m", params: "x" }), '"params" must be an object', undefined],
    [v2({ id: true, method: "m" }), '"id" must be', undefined],
    [v2({ id: {}, method: "m" }), '"id" must be', undefined],
    [v2({ id: 7 }), "needs", 7],
    [v2({ id: 7, result: 1, error }), "both", 7],
    [v2({ id: 7, error: "no" }), 'integer "code"', 7],
    [v2({ id: 7, error: { code: 1.5, message: "no" } }), 'integer "code"', 7],
    [v2({ id: 7, error: { code: "1", message: "no" } }), 'integer "code"', 7],
    [v2({ id: 7, error: { code: 1 } }), 'string "message"', 7],
    [v2({ id: null, error: {} }), 'integer "code"', undefined],
    [v2({ id: "x", error }), "safe integer", undefined],
    ...[undefined, null, "07", "7.0", " 7", "+7", "7e0", "0x7", "", 7.5, 2 ** 53, String(2 ** 53), [7]].map((id) => [
      v2({ id, result: 1 }),
      "safe integer",
      undefined
    ])
  ])("finds %j malformed", (value, reason, replyTo) => {
    for (const profile of profiles) {
      const parsed = Rpc.parse(JSON.stringify(value), profile)
      expect(parsed).toMatchObject({ _tag: "Malformed", reason: expect.stringContaining(reason) })
      expect(parsed.replyTo).toBe(replyTo)
    }
  })

  it("classifies a batch member by member", () => {
    const batch = [v2({ id: 1, result: 1 }), 5, v2({ method: "m" }), v2({}), [v2({ method: "m" })]]
    const tags = (profile) => Rpc.classify(batch, profile).members.map(({ _tag }) => _tag)
    expect(tags(Rpc.mcp)).toEqual(["Result", "Noise", "Notification", "Malformed", "Noise"])
    expect(tags(Rpc.standard)).toEqual(["Result", "Malformed", "Notification", "Malformed", "Malformed"])
  })

  it("refuses a batch of over 10,000 as a whole", () => {
    const batch = (length) => Array.from({ length }, () => v2({ method: "m" }))
    for (const profile of profiles) {
      expect(Rpc.classify(batch(10_000), profile)._tag).toBe("Batch")
      expect(Rpc.classify(batch(10_001), profile)).toMatchObject({ _tag: "Malformed", answer: { id: null } })
    }
    expect(Rpc.classify(Array(10_001).fill(1))).toEqual({ _tag: "Noise" })
  })
})

describe("where the profiles differ", () => {
  it.each([
    ["Starting...", -32700],
    ["", -32700],
    ['{"jsonrpc":"2.0","method"', -32700],
    ["null", -32600],
    ['"jsonrpc"', -32600],
    ["[]", -32600],
    ['{"level":"info","id":1,"method":"GET"}', -32600],
    ['{"log":{"jsonrpc":"2.0","id":1,"result":1}}', -32600],
    ['{"__proto__":{"jsonrpc":"2.0"},"method":"m"}', -32600]
  ])("%j is noise, or is answered with %i", (text, code) => {
    expect([Rpc.parse(text), Rpc.parse(text, Rpc.tolerant)]).toEqual([{ _tag: "Noise" }, { _tag: "Noise" }])
    expect(Rpc.parse(text, Rpc.standard).answer.error.code).toBe(code)
  })

  it("does not count an inherited `jsonrpc`", () => {
    expect(Rpc.classify(Object.create(v2({ method: "m" })))).toEqual({ _tag: "Noise" })
  })

  it.each([{ id: null }, { id: 1.5 }, { id: 2 ** 53 }, { id: 1, params: [1] }])("MCP alone refuses %j", (fields) => {
    const request = v2({ method: "m", ...fields })
    expect(Rpc.classify(request)._tag).toBe("Malformed")
    for (const profile of [Rpc.tolerant, Rpc.standard]) {
      expect(Rpc.classify(request, profile)).toMatchObject({ _tag: "Request", ...fields })
    }
  })

  it("takes null params for none, except to the letter", () => {
    const request = v2({ id: "a", method: "m", params: null })
    expect(Rpc.classify(request)).toEqual({ _tag: "Request", id: "a", method: "m" })
    expect(Rpc.classify(request, Rpc.standard).answer).toMatchObject({ id: "a", error: { code: -32600 } })
  })
})

describe("properties", () => {
  const anyProfile = FastCheck.constantFrom(...profiles)
  const field = FastCheck.oneof(FastCheck.jsonValue({ maxDepth: 1 }), FastCheck.constantFrom("2.0", "7", 7, error))
  const nearMiss = FastCheck.record(
    {
      jsonrpc: FastCheck.oneof(FastCheck.constant("2.0"), field),
      id: field,
      method: field,
      params: field,
      result: field,
      error: field
    },
    { requiredKeys: [] }
  )

  const expectExplained = (parsed) => {
    for (const member of parsed.members ?? [parsed]) {
      expect(member._tag).toMatch(/^(Request|Notification|Result|Error|Uncorrelated|Malformed|Noise)$/)
      if (member._tag === "Malformed") expect(member.reason).toMatch(/\w+ \w+/)
      if (member.answer) expect(Rpc.isError(JSON.parse(Rpc.encode(member.answer)))).toBe(true)
    }
  }

  it("no text makes it throw", () => {
    const json = FastCheck.oneof(nearMiss, FastCheck.array(nearMiss), FastCheck.jsonValue()).map((value) =>
      JSON.stringify(value)
    )
    const cut = FastCheck.tuple(json, FastCheck.nat(80)).map(([text, at]) => text.slice(0, at) + text.slice(at + 1))
    const text = FastCheck.oneof(json, cut, FastCheck.fullUnicodeString())
    FastCheck.assert(
      FastCheck.property(text, anyProfile, (text, profile) => expectExplained(Rpc.parse(text, profile))),
      fuzz(1500)
    )
  })

  it("no value makes it throw", () => {
    const anything = FastCheck.anything({
      withBigInt: true,
      withNullPrototype: true,
      withMap: true,
      withBoxedValues: true
    })
    FastCheck.assert(
      FastCheck.property(FastCheck.oneof(anything, nearMiss), anyProfile, (value, profile) =>
        expectExplained(Rpc.classify(value, profile))
      ),
      fuzz(1000)
    )
  })

  it("reads back the request that it wrote", () => {
    const id = FastCheck.oneof(FastCheck.fullUnicodeString(), FastCheck.maxSafeInteger())
    const params = FastCheck.dictionary(FastCheck.string(), FastCheck.fullUnicodeString())
    FastCheck.assert(
      FastCheck.property(id, FastCheck.string(), params, anyProfile, (id, method, params, profile) => {
        const text = Rpc.encode(Rpc.request(id, method, params))
        expect(text).not.toMatch(/[\n\r\u2028\u2029]/)
        expect(Rpc.parse(text, profile)).toEqual({ _tag: "Request", id, method, params })
      }),
      fuzz(300)
    )
  })

  it("survives nesting 100,000 deep, with a reviver too", () => {
    const text = `{"jsonrpc":"2.0","id":1,"result":${deepArray}}`
    expect(Rpc.parse(text)._tag).toBe("Result")
    expect(Rpc.parse(text, Rpc.standard, (_, value) => value)._tag).toBe("Malformed")
  })
})

it("forgives a null for the member of a reply that does not apply, unless it reads to the letter", () => {
  const error = { code: 1, message: "no" }
  const parse = (members, profile) => Rpc.classify({ jsonrpc: "2.0", id: 7, ...members }, profile)
  for (const profile of [Rpc.mcp, Rpc.tolerant]) {
    expect(parse({ result: 1, error: null }, profile)).toEqual({ _tag: "Result", id: 7, result: 1 })
    expect(parse({ result: null, error: null }, profile)).toEqual({ _tag: "Result", id: 7, result: null })
    expect(parse({ result: null, error }, profile)).toEqual({ _tag: "Error", id: 7, error })
  }
  expect(parse({ result: 1, error: null }, Rpc.standard)).toMatchObject({ _tag: "Malformed", replyTo: 7 })
})
