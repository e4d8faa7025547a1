import { describe, expect, it } from "@effect/vitest"
import * as FastCheck from "effect/FastCheck"
import { parse, type ParseError } from "jsonc-parser"
import { fuzz } from "../../../test/fuzz.js"
import * as Jsonc from "../src/edit/jsonc.js"

const gap = FastCheck.constantFrom("", " ", "\n  ", "\r\n\t", " /* note, } */ ", " // note, }\n", "\n// note\n")
const key = FastCheck.constantFrom("a", "b", "c", "d")

/** An object with comments between its properties, keys that come twice, and perhaps a trailing comma. */
const object = FastCheck.tuple(
  FastCheck.array(FastCheck.tuple(gap, key, gap), { maxLength: 4 }),
  FastCheck.boolean(),
  gap
).map(([properties, hasComma, end]) => {
  const body = properties.map(([before, name, after], at) => `${before}"${name}": ${at}${after}`).join()
  return `{${body}${hasComma && body ? "," : ""}${end}}`
})

const read = (text: string) => {
  const errors: Array<ParseError> = []
  const { servers } = parse(text, errors, { allowTrailingComma: true })
  return { servers, errors, notes: text.split("note").length }
}

describe("editing JSON with comments", () => {
  it("changes one property, and keeps every comment", () => {
    FastCheck.assert(
      FastCheck.property(object, key, (servers, name) => {
        const text = `{ "servers": ${servers} }`
        const before = read(text)
        const { [name]: _, ...others } = before.servers
        const added = { ...before, servers: { ...others, [name]: { x: [1] } } }
        expect(read(Jsonc.set(text, ["servers", name], { x: [1] }))).toEqual(added)
        expect(read(Jsonc.remove(text, ["servers", name]))).toEqual({ ...before, servers: others })
      }),
      fuzz(500)
    )
  })
})
