import type { JsonObject } from "#base/json"
import * as JsonSchema from "#jsonschema/compile"
import { describe, expect, it } from "#test/vitest"
import { Effect } from "#test/effect"
import * as fc from "fast-check"
import type { Tool } from "effect-mcp-client/McpSchema"
import ts from "typescript-5"
import { fuzz, slowLimit } from "../../../test/fuzz.js"
import { drift } from "../src/generate/drift.js"
import * as Generator from "../src/generate/generate.js"
import * as Project from "./generateProject.js"

// Schemas and values draw on the same few keys and primitives, so that many values fit.
const key = fc.constantFrom("a", "b", "c-d")
const number = fc.constantFrom(-1, 0, 0.5, 1, 2, 3)
const primitive = fc.oneof(number, fc.constantFrom(null, true, false, "", "a", "ab", "b/", "😀", "__proto__"))
const size = fc.nat(2)
const some = <A>(item: fc.Arbitrary<A>, minLength = 1) => fc.array(item, { minLength, maxLength: 3 })
const keyed = <A>(item: fc.Arbitrary<A>) => some(fc.tuple(key, item), 0).map((entries) => Object.fromEntries(entries))
const valueOf = (depth: number): fc.Arbitrary<unknown> =>
  depth === 0 ? primitive : fc.oneof(primitive, some(valueOf(depth - 1), 0), keyed(valueOf(depth - 1)))

const rarely = <A>(item: fc.Arbitrary<A>) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, item)
const typed = (type: string, keywords: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record({ type: fc.constantFrom<unknown>(type, type, [type, "null"], [type, "boolean"]), ...keywords })

const bounds = Object.fromEntries(
  ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"].map((name) => [name, rarely(number)])
)
const text = typed("string", {
  minLength: rarely(size),
  maxLength: rarely(size),
  pattern: rarely(fc.constantFrom("^a", "/$", "^.$", "^\\p{L}+$")),
  enum: rarely(some(primitive))
})
const reference = fc.record({ $ref: fc.constantFrom("#", "#/$defs/node", "#/definitions/leaf") })
const leaf = fc.oneof(
  text,
  typed("number", { ...bounds, multipleOf: rarely(fc.constantFrom(0.5, 2)), enum: rarely(some(primitive)) }),
  typed("integer", bounds),
  fc.record({ enum: some(valueOf(1)) }),
  fc.record({ const: valueOf(2) }),
  fc.constantFrom({}, { type: "boolean" }, { type: "null" })
)

const schemaOf = (depth: number): fc.Arbitrary<JsonObject> => {
  if (depth === 0) return leaf
  const inner = schemaOf(depth - 1)
  const part = fc.oneof({ arbitrary: inner, weight: 5 }, { arbitrary: reference, weight: 2 }, fc.boolean())
  const lengths = { minItems: rarely(size), maxItems: rarely(size), uniqueItems: rarely(fc.boolean()) }
  const object = typed("object", {
    properties: keyed(part),
    required: rarely(fc.uniqueArray(key, { maxLength: 2 })),
    additionalProperties: fc.oneof(fc.constantFrom(undefined, false), rarely(part)),
    propertyNames: rarely(rarely(text)),
    minProperties: rarely(rarely(size)),
    maxProperties: rarely(rarely(size))
  })
  const branches = some(fc.oneof(inner, object, object, reference))
  const combined = fc.constantFrom("anyOf", "oneOf", "allOf").chain((name) => fc.record({ [name]: branches }))
  return fc.oneof(
    leaf,
    object,
    combined,
    fc.tuple(object, fc.oneof(combined, reference)).map(([own, more]) => ({ ...own, ...more })),
    typed("array", { items: part, prefixItems: rarely(some(part)), ...lengths }),
    typed("array", { items: some(part), additionalItems: rarely(part), ...lengths })
  )
}

const document = fc
  .tuple(schemaOf(3), schemaOf(2), schemaOf(1), rarely(fc.constant("http://json-schema.org/draft-07/schema#")))
  .map(([root, node, leaf, $schema]): JsonObject =>
    JSON.parse(JSON.stringify({ ...root, $schema, $defs: { node }, definitions: { leaf } }))
  )

const values = fc.array(valueOf(3), { minLength: 60, maxLength: 60 })

const toolOf = (outputSchema: JsonObject, name = "t") => ({ name, inputSchema: { type: "object" }, outputSchema })

const fragments = [
  ..."*/ /* // * / \\ \" ' ` ${ } ) ; __proto__ constructor Schema McpTool Array closed default 1 é 😀".split(" "),
  ..."@ts-nocheck @ts-ignore @ts-expect-error @internal @jsx injected() </script>".split(" "),
  ..."\n \r \r\n \u2028 \u2029 \u0085 \0 \u001b[2J \u202e \ud800".split(" "),
  " ",
  `\n// ${"0123456789ab ".repeat(3)}"forged"\n`
]
const hostile = fc.array(fc.constantFrom(...fragments), { maxLength: 5 }).map((parts) => parts.join(""))

const hostileTool = fc.tuple(hostile, hostile, hostile, hostile).map(([name, description, key, text]) => {
  const $ref = `#/$defs/${encodeURIComponent(key.replace(/\p{Cs}/gu, "").replaceAll("/", "~1"))}`
  const properties = {
    [key]: { enum: [text, name], description, default: text, format: text },
    matched: { type: "string", pattern: text },
    self: { $ref },
    lost: { $ref: text },
    fixed: { const: { [text]: key } }
  }
  const node = { type: "object", description: text, properties, additionalProperties: { type: "number" } }
  return { name, description, inputSchema: { ...node, required: [key], $defs: { [key]: node } } }
})

it(
  "both majors take the same values and make the same of them, with or without warnings",
  () =>
    fc.assert(
      fc.property(document, values, (schema, values) => {
        const [three, four] = Project.majors.map((major) => {
          const { source, warnings } = Generator.generate([toolOf(schema)], major)
          const { decode, encode } = Project.load(source, major).T!.output!
          return { warnings, results: values.map((value) => [value, decode(value), encode(value)]) }
        })
        expect(four).toEqual(three)
      }),
      { ...fuzz(250), endOnFailure: true }
    ),
  slowLimit
)

describe.each(Project.majors)("for Effect %i", (major) => {
  const generate = (tools: ReadonlyArray<Tool>) => Generator.generate(tools, major)
  const load = (source: string) => Project.load(source, major)

  it(
    "generated Schemas and the validator agree, and a warning never stops a module from loading",
    async () => {
      const seen = { Valid: 0, Invalid: 0, Unusable: 0 }
      await fc.assert(
        fc.asyncProperty(document, values, async (schema, values) => {
          const { source, warnings } = generate([toolOf(schema)])
          const output = load(source).T!.output!
          const validate = await Effect.runPromise(JsonSchema.compile(schema))
          if (warnings.length > 0 || validate._tag === "Failure") return
          for (const value of values) {
            const verdict = validate.success(value)._tag
            seen[verdict]++
            if (verdict === "Unusable") continue
            for (const convert of [output.decode, output.encode]) {
              const result = convert(value)
              const context = `${JSON.stringify(value)}\n${source}`
              expect(result !== undefined, context).toBe(verdict === "Valid")
              // Dropping the properties that a schema does not list must leave a value that still fits.
              if (result !== undefined) expect(validate.success(result.value)._tag, context).toBe("Valid")
            }
          }
        }),
        { ...fuzz(250), endOnFailure: true }
      )
      expect(Math.min(seen.Valid, seen.Invalid)).toBeGreaterThan(500)
    },
    slowLimit
  )

  it("no text from a server becomes code, a directive or a control character", () =>
    fc.assert(
      fc.property(fc.uniqueArray(hostileTool, { maxLength: 3, selector: (tool) => tool.name }), (tools) => {
        const { source, warnings } = generate(tools)
        expect([source, ...warnings].join("")).not.toMatch(/[^\P{Cc}\n\t]|[\u2028\u2029\u202e]|\p{Cs}/u)
        const visit = (node: ts.Node): void => {
          if (ts.isCallExpression(node)) expect(node.expression.getText()).not.toMatch(/injected$/)
          if (ts.isJSDoc(node)) expect(node.getText()).not.toMatch(/@(?:ts-|internal|jsx)/)
          node.getChildren().forEach(visit)
        }
        visit(ts.createSourceFile("tools.ts", source, ts.ScriptTarget.ES2022, true))
        const made = Object.values(load(source)).filter((value) => "input" in value)
        expect(made.map((tool) => tool.name).toSorted()).toEqual(tools.map((tool) => tool.name).toSorted())
        expect(drift(source, tools)).toEqual([])
        expect(generate(tools.toReversed()).source).toBe(source)
      }),
      fuzz(80)
    ))

  it("a formatter is never taken for an edit", async () => {
    const { format } = await import("oxfmt")
    const formats = "date time date-time email uri uuid ipv4"
      .split(" ")
      .map((name) => ({ type: "string", format: name }))
    const numbers = { type: "number", minimum: 1e-7, maximum: 1e21, multipleOf: 0.5 }
    const names = { type: "object", properties: { größe: numbers, 名前: numbers, 𝒳a: numbers } }
    const schemas = [...fc.sample(document, fuzz(80)), { type: "array", prefixItems: [numbers, names, ...formats] }]
    const tools = [...schemas.map((schema, index) => toolOf(schema, `t${index}`)), ...fc.sample(hostileTool, fuzz(30))]
    const { source } = generate(tools)
    for (const style of [{ singleQuote: true, printWidth: 30, quoteProps: "consistent" }, { semi: false }] as const) {
      const { code } = await format("tools.ts", source, style)
      expect(code).not.toBe(source)
      expect(drift(code, tools)).toEqual([])
    }
  })

  it("any JSON at all gives a module that loads", () => {
    const keyword = fc.constantFrom(
      ..."type enum const $ref $id $defs items prefixItems properties required allOf oneOf not pattern".split(" "),
      ..."minItems maxItems minLength multipleOf exclusiveMinimum additionalProperties propertyNames".split(" ")
    )
    const { schema } = fc.letrec<{ schema: JsonObject }>((tie) => ({
      schema: fc.dictionary(
        keyword,
        fc.oneof(
          { maxDepth: 3 },
          fc.constantFrom("array", "object", "#", "#/%"),
          primitive,
          fc.jsonValue({ maxDepth: 1 }),
          tie("schema")
        ),
        { maxKeys: 5 }
      )
    }))
    fc.assert(
      fc.property(schema, (inputSchema) => {
        expect(load(generate([{ name: "t", inputSchema, outputSchema: inputSchema }]).source).T?.name).toBe("t")
      }),
      fuzz(200)
    )
  })

  it.each(["typescript", "typescript-5"] as const)(
    "modules for random and hostile schemas compile strictly with %s",
    (compiler) => {
      const deep = [
        (a: JsonObject) => ({ type: "object", properties: { a } }),
        (a: JsonObject) => ({ type: ["object", "null"], properties: { a }, additionalProperties: true }),
        (a: JsonObject) => ({ type: "object", additionalProperties: { type: "array", items: a } })
      ].map((wrap, index) => toolOf(Array.from({ length: 100 }).reduce<JsonObject>(wrap, {}), `deep${index}`))
      const formats = "date time date-time email uri uuid ipv4".split(" ")
      const properties = Object.fromEntries(formats.map((format) => [format, { type: "string", format }]))
      const self = { $ref: "#" }
      const parts = [
        self,
        { type: "array", items: self },
        { type: "array", prefixItems: [self] },
        { type: "array", prefixItems: [true], items: self }
      ]
      const tuples = parts.flatMap((part) => [{ prefixItems: [part] }, { prefixItems: [true], items: part }])
      const files = {
        "tuples.ts": generate(tuples.map((tuple, index) => toolOf({ type: ["array", "null"], ...tuple }, `t${index}`)))
          .source,
        "random.ts": generate(fc.sample(document, fuzz(80)).map((schema, index) => toolOf(schema, `t${index}`))).source,
        "hostile.ts": generate(fc.sample(hostileTool, fuzz(30))).source,
        "edges.ts": generate([...deep, { name: "formats", inputSchema: { properties } }]).source,
        "closed.ts": generate([toolOf({ type: "object", properties: { self }, additionalProperties: false })]).source,
        "bare.ts": generate([{ name: "ping", inputSchema: { properties: {} } }]).source,
        "empty.ts": generate([]).source
      }
      return Project.withProject(major, files, async (project) =>
        expect(await Project.compile(project, compiler)).toEqual([])
      )
    },
    slowLimit
  )
})
