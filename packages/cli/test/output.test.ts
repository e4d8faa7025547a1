import { describe, expect, it } from "#test/vitest"
import { ProcessExited, RemoteError } from "effect-mcp-client/McpError"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import * as Arguments from "../src/arguments/arguments.js"
import * as Findings from "../src/doctor/findings.js"
import { lint } from "../src/doctor/schemas.js"
import * as Failure from "../src/Failure.js"
import * as Layout from "#base/layout"
import * as Render from "../src/output/render.js"
import { fileName } from "../src/output/save.js"

describe("the name of a saved file", () => {
  it.each([
    ["file:///a/r%C3%A9sum%C3%A9.pdf?x=/y", undefined, "résumé.pdf"],
    ["x://blob/7/", "text/plain; charset=utf-8", "7.txt"],
    ["C:\\Users\\NUL.txt", undefined, "_NUL.txt"],
    ["x://h/--force", "constructor", "force.bin"],
    ["..", "image/png", "resource.png"]
  ])("for %s of type %s is %s", (uri, type, name) => expect(fileName(uri, type)).toBe(name))

  it("is always one plain, visible segment that a file system takes", () => {
    const piece = FastCheck.oneof(
      FastCheck.constantFrom("/", "\\", ".", "..", "%2F", "%00", "%", "-", "𠀀".repeat(90)),
      FastCheck.string({ unit: "binary" })
    )
    const property = FastCheck.property(FastCheck.array(piece), FastCheck.string(), (pieces, type) => {
      const name = fileName(pieces.join(""), type)
      expect(name).toMatch(/^[\p{L}\p{N}_][\p{L}\p{N}._-]*(?<!\.)$/u)
      expect(Buffer.byteLength(`${name}-10000`)).toBeLessThanOrEqual(255)
    })
    FastCheck.assert(property, fuzz(500))
  })
})

describe("rendering", () => {
  it("keeps each row of a table to one line", () => {
    expect(
      Layout.table([
        ["a\nb", "", "c"],
        ["d", "", "e"]
      ])
    ).toBe("a b  c\nd    e")
  })

  it("draws progress, whatever the numbers", () => {
    expect(Render.progress({ progress: 1, total: 2, message: "a\nb" })).toBe("[############------------]  50% a b")
    expect(Render.progress({ progress: 7 })).toBe("[7]")
    const property = FastCheck.property(
      FastCheck.double(),
      FastCheck.double({ min: 1, noNaN: true }),
      (progress, total) => {
        expect(Render.progress({ progress, total })).toMatch(/^\[[#-]{24}\] [ \d]{3}%$/)
      }
    )
    FastCheck.assert(property, fuzz(200))
  })

  it("shows structured content where there is no other", () => {
    expect(Render.toolResult({ content: [], structuredContent: [1] })).toBe("[\n  1\n]")
  })

  it("describes the properties within a tool's arguments, to a bounded depth", () => {
    const node = { type: "object", properties: { next: { $ref: "#/$defs/node" } }, required: ["next"] }
    const properties = {
      edits: {
        type: "array",
        items: { type: "object", properties: { text: { type: "string", description: "New." } } }
      },
      head: { anyOf: [{ $ref: "#/$defs/node" }, { type: "null" }] }
    }
    const text = Render.tool({ name: "t", inputSchema: { properties, $defs: { node } } })
    expect(
      text
        .split("\n")
        .slice(3)
        .map((line) => line.trim().split(/ {2,}/))
    ).toEqual([
      ["edits", "list of object"],
      ["edits[].text", "string", "New."],
      ["head", "null | object"],
      ["head.next", "object", "required"],
      ["head.next.next", "object", "required"]
    ])
  })

  it("reads any schema, however broken, circular or deep", () => {
    const keyword = FastCheck.constantFrom(
      ..."type properties items anyOf allOf enum const required default $ref a".split(" ")
    )
    const { schema } = FastCheck.letrec<{ schema: Record<string, unknown>; value: unknown }>((tie) => ({
      schema: FastCheck.dictionary(keyword, tie("value"), { maxKeys: 4 }),
      value: FastCheck.oneof(
        { maxDepth: 4 },
        FastCheck.constantFrom("#", "#/properties/a", "array", "a", null, 1),
        tie("schema"),
        FastCheck.array(tie("value"), { maxLength: 3 })
      )
    }))
    const deep = JSON.parse(`${'{"anyOf":['.repeat(100_000)}{}${"]}".repeat(100_000)}`)
    const reads = (a: unknown, rest: Record<string, unknown>) => {
      const inputSchema = { ...rest, properties: { a } }
      expect(Render.tool({ name: "t", inputSchema })).toMatch(/^t\(a\??[^]*Arguments:\n {2}a /)
      expect(lint(inputSchema, "in").every(({ text }) => text.startsWith("in"))).toBe(true)
      expect(Arguments.typed({ json: {}, pairs: [["a", "1"]] }, inputSchema)._tag).toMatch(/Failure|Success/)
    }
    reads({ ...deep, default: deep, const: deep, type: deep }, {})
    FastCheck.assert(FastCheck.property(schema, schema, reads), fuzz(300))
  })
})

describe("reports", () => {
  it("keeps the start and the end of a long stderr", () => {
    const stderr = Array.from({ length: 100 }, (_, index) => `line ${index}`).join("\n")
    const { text } = Failure.from(new ProcessExited({ server: "s", exitCode: 1, stderr }))
    expect(text).toMatch(/line 0\n[^]*line 5\n {2}… 82 more lines\n {2}line 88\n[^]*line 99$/)
  })

  it("leaves a server's words alone where they look like the library's advice", () => {
    const error = new RemoteError({ server: "s", method: "tools/call", code: -32602, remoteMessage: "bad `timeout`" })
    expect(Failure.from(error).text).toBe("s: tools/call failed with code -32602: bad `timeout`")
  })

  it("warns of a start that is slow, or took two tries", () => {
    const level = (millis: number, starts: number) => Findings.start(millis, { starts, signal: undefined }).level
    expect([level(50, 1), level(11_000, 1), level(50, 2)]).toEqual(["ok", "warning", "warning"])
  })
})
