import { describe, expect, it } from "#test/vitest"
import { deepObject, nested, toolList, toolResult } from "../../../../test/hostile.js"
import { inRepo, user } from "./harness.js"

const server = ["--", process.execPath, inRepo("packages/cli/test/fixtures/canned.mjs"), "results.json"]

const facing = (tools = toolList) => {
  const person = user()
  person.write("results.json", { "tools/list": tools, "tools/call": toolResult })
  return person
}

describe("hostile input", () => {
  it("comes through a pipe as it was sent, or escaped", async () => {
    const { run, write } = user()
    const result = { content: [{ type: "text", text: "a,b\r\n1\r\r\n\ud800 😀\r" }] }
    const tools = [{ name: "csv", inputSchema: { type: "object" } }]
    write("results.json", { "tools/list": JSON.stringify({ tools }), "tools/call": JSON.stringify(result) })
    expect((await run("call", "csv", ...server)).stdout).toBe("a,b\r\n1\\u000d\r\n\\ud800 😀\\u000d\n")
  })

  it("keeps the invisible characters that shape an emoji or a word, and shows any that rides along", async () => {
    const { run, write } = user()
    const shaped = "⚠\ufe0f 1\ufe0f\u20e3 👩🏽\u200d💻 ❤\ufe0f\u200d🔥 می\u200cروم"
    const result = { content: [{ type: "text", text: `${shaped} ⚠\ufe0f\ufe0f a\u200db 1\ufe0f 😀\u{e0101}` }] }
    const tools = [{ name: "say", inputSchema: { type: "object" } }]
    write("results.json", { "tools/list": JSON.stringify({ tools }), "tools/call": JSON.stringify(result) })
    expect((await run("call", "say", ...server)).stdout).toBe(
      `${shaped} ⚠\ufe0f\\ufe0f a\\u200db 1\\ufe0f 😀\\udb40\\udd01\n`
    )
  })

  it.each([
    ["tools", 0, "proto(__proto__?)"],
    ["tools deepData", 0, "nested too deeply to show"],
    ["tools --json", 6, "too deep"],
    ["call circle a=1", 0, "nested too deeply to show"],
    ["call __proto__ --json", 6, "too deep"],
    ["doctor", 1, "its references loop"],
    ["generate", 0, "nests over 256 levels deep"]
  ])("%s ends with %i", async (words, code, text) => {
    const run = await facing().run(...words.split(" "), ...server)
    expect(run.stdout + run.stderr).toContain(text)
    expect(run.code).toBe(code)
  })

  it("watches a list that is too deep to compare", async () => {
    const { child, done, seen } = facing().start("watch", "tools", ...server)
    await expect.poll(() => seen.stdout, { timeout: 40_000 }).toContain("tools: 8 listed")
    child.kill("SIGINT")
    expect((await done).code).toBe(130)
  })

  it("refuses arguments that are too deep to send", async () => {
    const { child, done } = facing().start("call", "recursive", "--args", "-", ...server)
    child.stdin.end(deepObject)
    expect((await done).code).toBe(2)
    expect((await facing().run("call", "deep", `a=${nested('{"a":', "1", "}", 20_000)}`, ...server)).code).toBe(2)
  })

  it("lists a tool whose many properties all refer to one wide schema", async () => {
    const many = Array.from({ length: 20_000 }, (_, n) => n)
    const properties = Object.fromEntries(many.map((n) => [`p${n}`, { $ref: "#/$defs/wide" }]))
    const inputSchema = { properties, $defs: { wide: { enum: many, anyOf: many.map(() => ({})) } } }
    const run = await facing(JSON.stringify({ tools: [{ name: "wide", inputSchema }] })).run("tools", ...server)
    expect([run.code, run.stdout]).toEqual([0, expect.stringContaining("wide(p0?, p1?")])
  })
})
