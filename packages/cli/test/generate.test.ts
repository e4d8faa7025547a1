import type { JsonObject } from "#base/json"
import { describe, expect, it } from "#test/vitest"
import type { Tool } from "effect-mcp-client/McpSchema"
import { drift, majorOf } from "../src/generate/drift.js"
import * as Generator from "../src/generate/generate.js"
import * as Project from "./generateProject.js"

const string = { type: "string" }
const object = (properties: JsonObject, more?: JsonObject) => ({ type: "object", properties, ...more })
const tool = (name: string, inputSchema: JsonObject = object({})) => ({ name, inputSchema })

describe.each(Project.majors)("generate for Effect %i", (major) => {
  const generate = (tools: ReadonlyArray<Tool>) => Generator.generate(tools, major)
  const load = (source: string) => Project.load(source, major)

  /** A tool whose one argument has this schema. */
  const argument = (schema: JsonObject, root?: JsonObject) => {
    const generated = generate([tool("t", object({ x: schema }, root))])
    const { input } = load(generated.source).T!
    const send = (x: unknown) => input!.encode({ x })
    return { ...generated, send, takes: (...values: Array<unknown>) => values.map((x) => send(x) !== undefined) }
  }

  it("writes descriptions as comments, and a recursive type as an interface", () => {
    const node = object({ children: { type: "array", items: { $ref: "#/$defs/node" } } }, { description: "A tree." })
    const depth = { type: "integer", minimum: 1, default: 2, description: "How far to go." }
    const schema = object({ root: { $ref: "#/$defs/node" }, depth }, { required: ["root"], $defs: { node } })
    expect(generate([{ ...tool("walk_tree", schema), description: "Walks it." }]).source).toContain(`
/** A tree. */
export interface Node {
  readonly children?: ReadonlyArray<Node> | undefined
}
export const Node: Schema.${{ 3: "Schema", 4: "Codec" }[major]}<Node> = Schema.Struct({`)
    expect(generate([{ ...tool("walk_tree", schema), description: "Walks it." }]).source).toContain(`
/** Walks it. */
export const WalkTree = McpTool.make("walk_tree", {
  input: Schema.Struct({
    root: Node,
    /**
     * How far to go.
     *
     * @default 2
     */
    depth: Schema.optional(Schema.Int.${{ 3: "pipe(Schema.greater", 4: "check(Schema.isGreater" }[major]}ThanOrEqualTo(1)))
  })
})`)
  })

  it("shares equal definitions among tools, and keeps different ones apart", () => {
    const using = (name: string, user: JsonObject) =>
      tool(name, object({ x: { $ref: "#/$defs/user" } }, { $defs: { user } }))
    const { source } = generate([using("a", string), using("b", string), using("c", { type: "number" })])
    expect(Object.keys(load(source)).toSorted()).toEqual(["A", "B", "C", "CUser", "User"])
  })

  it("gives no tool a name that is in use, or that another tool could claim", () => {
    const names = ["schema", "array", "3d", "GET_URL", "天気", "read_file", "readFile"]
    expect(Object.keys(load(generate(names.map((name) => tool(name))).source)).toSorted()).toEqual([
      "ArrayTool",
      "GetUrl",
      expect.stringMatching(/^ReadFile_\w{12}$/),
      expect.stringMatching(/^ReadFile_\w{12}$/),
      "SchemaTool",
      "Tool",
      "Tool3d"
    ])
  })

  it("warns of a tool that is listed twice", () =>
    expect(generate([tool("a"), tool("a")]).warnings).toEqual([expect.stringContaining("more than once")]))

  it("keeps the properties that were meant for a later member of a union", () => {
    const { send } = argument({ anyOf: [object({ a: string }), object({ b: string })] })
    expect(send({ b: "kept" })).toEqual({ value: { x: { b: "kept" } } })
  })

  it("keeps them for a named member too, which drops them where it stands alone", () => {
    const $defs = { a: object({ a: string }), b: object({ b: string }) }
    const [a, b] = [{ $ref: "#/$defs/a" }, { $ref: "#/$defs/b" }]
    expect(argument({ anyOf: [a, b] }, { $defs }).send({ b: "kept" })).toEqual({ value: { x: { b: "kept" } } })
    expect(argument(a, { $defs }).send({ b: "dropped" })).toEqual({ value: { x: {} } })
  })

  it("takes undefined for an optional property, and not for a required one", () => {
    const { takes } = argument(object({ a: {}, b: string }, { required: ["a"] }))
    expect(takes({ a: null, b: undefined }, { a: undefined }, {})).toEqual([true, false, false])
  })

  it("requires a recursive property that takes anything", () => {
    const [any, list] = [{ $ref: "#/$defs/any" }, { $ref: "#/$defs/list" }]
    const $defs = { any: { anyOf: [{}, list] }, list: { anyOf: [any, object({ list }, { required: ["list"] })] } }
    const { takes } = argument(object({ any, list }, { required: ["list"] }), { $defs })
    expect(takes({ list: { list: 1 } }, {})).toEqual([true, false])
  })

  it("takes a recursive optional element inside a union", () => {
    const { takes } = argument({ type: ["array", "null"], prefixItems: [string, { $ref: "#" }] })
    expect(takes([], ["a", {}], ["a", 1])).toEqual([true, true, false])
  })

  it.each<[JsonObject, unknown, boolean]>([
    [{ type: "number", maximum: 1 }, NaN, false],
    [{ type: "number", minimum: -Infinity, exclusiveMaximum: Infinity }, 1, true],
    [{ type: "array", minItems: Infinity }, [], false],
    [{ enum: [Infinity, 1] }, 1, true],
    [{ type: "string", maxLength: -1 }, "", false],
    [{ type: "object", maxProperties: -1 }, {}, false]
  ])("copes with a number out of range: %o", (schema, value, isTaken) =>
    expect(argument(schema).takes(value)).toEqual([isTaken])
  )

  it("takes a union whose tag has the name of a method of Object", () => {
    const member = (tag: string) => object({ constructor: { const: tag } }, { required: ["constructor"] })
    const { takes, warnings } = argument({ oneOf: [member("a"), member("b")] })
    expect([takes({ constructor: "b" }, { constructor: "c" }, {}), warnings]).toEqual([[true, false, false], []])
  })

  it("reads OpenAPI's nullable, draft-04's bounds and anchors", () => {
    expect(argument({ ...string, nullable: true }).takes(null, "", 1)).toEqual([true, true, false])
    const draft4 = { $schema: "http://json-schema.org/draft-04/schema#" }
    expect(argument({ type: "number", minimum: 1, exclusiveMinimum: true }, draft4).takes(1, 2)).toEqual([false, true])
    expect(argument({ $ref: "#s" }, { $defs: { a: { ...string, $anchor: "s" } } }).takes("", 1)).toEqual([true, false])
  })

  it.each([
    ["date", "2030-01-31"],
    ["time", "09:30:00+01:00"],
    ["date-time", "2030-01-31T09:30:00.5Z"],
    ["email", "a@example.com"],
    ["uri", "urn:a"],
    ["uuid", "123e4567-e89b-12d3-a456-426614174000"],
    ["ipv4", "192.0.2.1"]
  ])("checks the format %s in what is sent, and not in what comes back", (format, value) => {
    expect(argument({ ...string, format }).takes(value, "other")).toEqual([true, false])
    const { output } = load(generate([{ ...tool("t"), outputSchema: { ...string, format } }]).source).T!
    expect(output!.decode("other")).toEqual({ value: "other" })
  })

  it.each([
    [{ not: string }, `input.x: "not" has no Schema`],
    [{ type: "array", items: { $ref: "other.json" } }, `input.x[]: the reference "other.json" cannot be followed`],
    [{ $ref: "#/properties/x" }, `input.x: the reference "#/properties/x" loops`],
    [object({ "a b": { ...string, pattern: "(a+)+$" } }), `input.x["a b"]: the pattern "(a+)+$" could take too long`],
    [{ type: "text" }, `input.x: "type" cannot be "text"`],
    [{ properties: {} }, `input.x: it has no "type", so it is taken to be object`],
    [{ oneOf: [{ type: "number" }, { type: "integer" }] }, `input.x: a value that fits several branches`],
    [{ type: "string", pattern: "a*a*a*a*a*b" }, `input.x: the pattern "a*a*a*a*a*b" could take too long`],
    [object({ ["__proto__"]: string }), `input.x: a Schema cannot hold the property "__proto__"`]
  ])("names the place of what it cannot express: %j", (schema, warning) =>
    expect(argument(schema).warnings).toEqual([expect.stringContaining(`tool "t", ${warning}`)])
  )

  const times = <A>(length: number, f: (index: number) => A) => Array.from({ length }, (_, index) => f(index))
  const chain = (length: number, link: (next: JsonObject) => JsonObject) => ({
    $ref: "#/$defs/0",
    $defs: { ...Object.fromEntries(times(length, (n) => [n, link({ $ref: `#/$defs/${n + 1}` })])), [length]: string }
  })

  it.each<[string, () => JsonObject]>([
    ["deep nesting", () => times(100_000, Number).reduce<JsonObject>((a) => object({ a }), string)],
    ["a long chain of definitions", () => chain(300, (next) => object({ next }))],
    ["a long chain of aliases", () => chain(50_000, (next) => next)],
    ["choices that multiply", () => ({ allOf: times(40, () => ({ anyOf: [object({}), object({})] })) })],
    [
      "intersections that double",
      () => chain(40, (a) => ({ allOf: [object({ a, b: a }), object({ a: object({}), b: object({}) })] }))
    ],
    ["a huge enum", () => object({ a: { enum: times(500_000, String) } })],
    ["a huge choice", () => ({ anyOf: times(200_000, () => ({})) })],
    ["a huge tuple", () => object({ a: { type: "array", prefixItems: times(200_000, () => true) } })],
    ["very many properties", () => object(Object.fromEntries(times(100_000, (n) => [n, true])))]
  ])("stays small, with a warning, on %s", (_, schema) => {
    const tools = [tool("t", schema())]
    const { source, warnings } = generate(tools)
    expect(source.length).toBeLessThan(200_000)
    expect(warnings.length).toBeGreaterThan(0)
    expect([load(source).T?.name, drift(source, tools)]).toEqual(["t", []])
  })
})

describe.each(Project.majors)("drift for Effect %i", (major) => {
  const tools = [tool("a", object({ x: string, y: string }, { required: ["x", "y"] })), tool("b"), tool("c")]
  const { source } = Generator.generate(tools, major)

  it("names the tools that were added, removed and changed", () =>
    expect(
      drift(source, [{ ...tool("a"), description: "New." }, { ...tool("b"), outputSchema: string }, tool("d")])
    ).toEqual([
      `the tool "a" changed its input schema and description`,
      `the tool "b" changed its output schema`,
      `the tool "d" was added`,
      `the tool "c" was removed`
    ]))

  it("ignores the order of tools, of keys and of required names", () =>
    expect(
      drift(source, [tool("c"), tool("b"), tool("a", object({ y: string, x: string }, { required: ["y", "x"] }))])
    ).toEqual([]))

  it("ignores line endings and a formatter", async () => {
    const { format } = await import("oxfmt")
    const { code } = await format("tools.ts", source, { singleQuote: true, useTabs: true, printWidth: 40 })
    expect(code).toContain("'a'")
    expect([drift(code, tools), drift(source.replaceAll("\n", "\r\n"), tools)]).toEqual([[], []])
    expect(majorOf(code)).toBe(major)
  })

  it.each([
    ["Schema.String", "Schema.Unknown"],
    ['make("a"', 'make("A"'],
    [" y: ", " z: "],
    [" y: Schema.String", ""],
    ["effect/Schema", "./schema.js"],
    ['export const B = McpTool.make("b")', '// export const B = McpTool.make("b")'],
    [/$/, "export const mine = 1\n"]
  ])("notices an edit of %s", (from, to) =>
    expect(drift(source.replace(from, to), tools)).toEqual(["its code was edited after it was generated"])
  )

  it("accepts a comment, and a module that has no fingerprint of its code", () => {
    expect(drift(`/* Don't edit. */\n${source}`, tools)).toEqual([])
    expect(drift(source.replace(/^\/\/ The code above.*/m, ""), tools)).toEqual([])
  })

  it("reads the major from the import, and never from a server's text", () => {
    const description = `"effect-mcp-client/McpTool" "effect-mcp-client/v4/McpTool"`
    expect(majorOf(Generator.generate([{ ...tool("a"), description }], major).source)).toBe(major)
    expect(majorOf(Generator.generate([], major).source)).toBeUndefined()
  })

  it("says so when the file is not a generated one", () =>
    expect(drift("export {}", [])).toEqual([expect.stringContaining("not written by `generate`")]))
})
