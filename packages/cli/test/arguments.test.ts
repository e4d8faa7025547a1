import { describe, expect, it } from "#test/vitest"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import { Result } from "#test/effect"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import { typeOf } from "#base/json"
import * as Arguments from "../src/arguments/arguments.js"
import { restOf } from "#jsonschema/shape"
import * as Template from "../src/arguments/template.js"
import { answerOf } from "#node/terminal/form"

const $defs = { id: { type: "integer" }, loop: { $ref: "#/$defs/loop" } }
const typed = (schema: object, ...words: Array<string>) =>
  Result.merge(
    Result.flatMap(Arguments.given(undefined, words), (given) => Arguments.typed(given, { $defs, ...schema }))
  )
const one = (a: unknown, ...texts: Array<string>) => typed({ properties: { a } }, ...texts.map((text) => `a=${text}`))

describe("key=value", () => {
  it.each([
    [{ type: "string" }, ['"1"'], '"1"'],
    [{ type: "number" }, ["-1.5e3"], -1500],
    [{ $ref: "#/$defs/id" }, ["4"], 4],
    [{ $ref: "#/$defs/loop" }, ["true"], true],
    [{ type: ["string", "null"] }, ["null"], null],
    [{ anyOf: [{ type: "string" }, { type: "null" }] }, ["12"], "12"],
    [{ type: ["string", "integer"] }, ["12345678901234567890"], "12345678901234567890"],
    [{ enum: ["1", "2"] }, ["1"], "1"],
    [{ oneOf: [{ const: 1 }, { const: "all" }] }, ["1"], 1],
    [{ type: "array", items: { $ref: "#/$defs/id" } }, ["1", "2"], [1, 2]],
    [{ type: "array", items: { type: "string" } }, ["1"], ["1"]],
    [{ type: "array", items: { type: "object" } }, ['{"b":1}'], [{ b: 1 }]],
    [{ type: "array" }, ["[]"], []],
    [{ type: "str" }, ["5"], "5"],
    [{ type: "integer" }, ["9007199254740993"], 9007199254740993n],
    [{ type: "object" }, ['{"id":[-9007199254740993]}'], { id: [-9007199254740993n] }],
    [{}, ["007"], "007"]
  ])("with %j reads %j", (schema, texts, a) => expect(one(schema, ...texts)).toEqual({ a }))

  it.each([
    [{ type: "integer" }, ["1.5"], "expected a whole number"],
    [{ type: "number" }, [""], "expected a number"],
    [{ type: "number" }, ["1e999"], "the number has too many digits to send exactly"],
    [{ type: "array" }, ["[1,0.12345678901234567891]"], "the number has too many digits to send exactly"],
    [{ type: "boolean" }, ["yes"], "expected true or false"],
    [{ type: "array" }, ["[a,b]"], "expected a JSON array"],
    [{ type: "string" }, ["x", "y"], "it is given twice, and is not a list"]
  ])("with %j refuses %j", (schema, texts, reason) => expect(one(schema, ...texts)).toBe(`a: ${reason}`))

  it("refuses --args with a number that would change, and minds no digits in a string", () => {
    const read = (json: string) => Result.merge(Arguments.given(json, []))
    for (const number of ["0.12345678901234567891", "1e999"])
      expect(read(`{"a":[${number}]}`)).toContain("too many digits")
    const exact = String.raw`{"a":"\"9007199254740993\\","9007199254740993":[1e21,0.30000000000000004,true]}`
    expect(read(exact)).toEqual({ json: JSON.parse(exact), pairs: [] })
  })

  it("finds properties behind references, and types the rest by additionalProperties", () => {
    const schema = { allOf: [{ properties: { a: { type: "number" } } }], additionalProperties: { type: "string" } }
    expect(JSON.stringify(typed(schema, "a=1", "__proto__=2"))).toBe('{"a":1,"__proto__":"2"}')
    const encoded = { properties: { a: { $ref: "#/$defs/a%20b" } }, $defs: { "a b": { type: "string" } } }
    expect(typed(encoded, "a=1")).toEqual({ a: "1" })
  })

  it("gives back any value that is written for its own type", () => {
    const property = FastCheck.property(FastCheck.jsonValue(), (a) => {
      const read = one({ type: typeOf(a) }, typeof a === "string" ? a : JSON.stringify(a))
      expect(Rpc.encode(read)).toBe(JSON.stringify({ a }))
    })
    FastCheck.assert(property, fuzz(300))
  })

  it("keeps the arguments of a prompt as text", () => {
    const texts = (json: string) => Result.merge(Result.flatMap(Arguments.given(json, ["b=2"]), Arguments.texts))
    expect(texts('{"a":1,"b":"x"}')).toEqual({ a: "1", b: "2" })
    expect(texts('{"a":{}}')).toBe("The argument a must be text.")
  })
})

describe("the variables of a URI template", () => {
  it.each([
    ["x://{owner}/{+path*}{/rev:7}{?q,page}", ["owner", "path", "page"], undefined],
    ["x://resource/{resourceId}", ["resource"], expect.stringContaining('Did you mean "resourceId"?')],
    ["x://{owner}/{+path}", ["owner"], "The URI has the variable {path}. Add path=VALUE."]
  ])("checks %s against %j", (template, keys, problem) => expect(Template.problemOf(template, keys)).toEqual(problem))
})

describe("an answer in a form", () => {
  const titled = [
    { const: "cat", title: "Cat" },
    { const: "1", title: "One" }
  ]

  it.each([
    [{ type: "boolean" }, " Y ", true],
    [{ type: "string" }, " 1 ", " 1 "],
    [{ type: "string", oneOf: titled }, "2", "1"],
    [{ type: "string", oneOf: titled }, "1", "1"],
    [{ type: "string", enum: ["a"] }, "0", undefined],
    [{ type: "array", items: { anyOf: titled } }, "cat, 2", ["cat", "1"]]
  ])("to %j reads %j", (schema, line, value) => {
    expect(answerOf(line, restOf({ additionalProperties: schema })).success).toEqual(value)
  })
})
