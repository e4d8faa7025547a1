import { describe, expect, it } from "#test/vitest"
import { control, inRepo, unruly, unrulyEntry, user } from "./harness.js"

const config = ["--config", ".mcp.json"]

const configured = () => {
  const person = user()
  person.write(".mcp.json", {
    mcpServers: {
      dead: unrulyEntry("crash"),
      one: { ...unrulyEntry("extra"), includeTools: ["extra"] },
      "two.2": { ...unrulyEntry("second"), includeTools: ["argv"] },
      off: { ...unrulyEntry(), disabled: true }
    }
  })
  return person
}

describe("a whole config", () => {
  it("lists the tools of the servers that work, and calls one by its name there", async () => {
    const { journal, run, survivors } = configured()
    const { code, stdout } = await run("tools", "--json", ...config)
    const { failures, tools } = JSON.parse(stdout)
    expect(code).toBe(0)
    expect(tools).toMatchObject([{ name: "one__extra" }, { server: "two.2", originalName: "argv" }])
    expect(failures).toMatchObject([{ server: "dead", kind: "Connection", tag: "ProcessExited" }])
    const before = journal().length
    expect(JSON.parse((await run("call", tools[1].name, ...config)).stdout).argv).toEqual(["second"])
    expect(journal().filter(({ pid }, at) => pid && at >= before)).toHaveLength(1)
    expect(survivors()).toEqual([])
  })

  it("starts a project's servers only when asked", async () => {
    const { journal, run, write } = configured()
    for (const args of [["search", "more"], ["call", "one__extra"], ["doctor"], ["tools", "--all", "--env", "A=b"]]) {
      expect((await run(...args)).code).toBe(2)
    }
    await run("trust")
    expect((await run("call", "one__extra")).code).toBe(2)
    expect(journal()).toEqual([])
    expect((await run("search", "one", "more", "--limit", "1", "--all")).stdout).toBe("one__extra()\n    One more.\n")
    write("../../.cursor/mcp.json", { mcpServers: { one: unrulyEntry("mine") } })
    expect(JSON.parse((await run("call", "one__argv")).stdout).argv).toEqual(["mine"])
  })

  it("reports a server's failure once, and answers a call to it with that failure", async () => {
    const { run } = configured()
    expect((await run("tools", ...config)).stderr.match(/^\S.*/gm)).toEqual(["Skipped dead:"])
    expect((await run("call", "dead__any", ...config)).code).toBe(3)
    expect(await run("call", "one__argv", ...config)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no tool")
    })
  })

  it("examines each server", async () => {
    const { code, stdout } = await configured().run("doctor", "--json", ...config)
    expect(code).toBe(1)
    expect(JSON.parse(stdout).servers).toMatchObject([{ name: "dead", ok: false }, { name: "one" }, { name: "two.2" }])
  })
})

describe("pins", () => {
  it("shows what has changed, and fails", async () => {
    const { read, run, write } = user()
    await run("pin", "pins.json", ...unruly())
    expect(read("pins.json")).not.toMatch(control)
    expect(await run("diff", "pins.json", ...unruly())).toMatchObject({ code: 0, stdout: "" })
    write("pins.json", read("pins.json").replace('"minimum": 1', '"minimum": 2').replace('"big"', '"gone"'))
    const { code, stdout } = await run("diff", "pins.json", ...unruly())
    expect(code).toBe(1)
    expect(stdout).toMatch(/^changed typed\n {2}inputSchema.properties.count.minimum\n {4}- 2\n {4}\+ 1\nadded big\n/)
    expect(stdout).toMatch(/\nremoved gone\n$/)
  })

  it("shows every character by which two definitions differ", async () => {
    const { read, run, write } = user()
    const server = ["--", process.execPath, inRepo("packages/cli/test/fixtures/canned.mjs"), "server.json"]
    const offer = (text: string) => {
      const tools = [{ name: "add", description: `❤${text}`, inputSchema: { type: "object", [`a${text}`]: 1 } }]
      write("server.json", { "tools/list": JSON.stringify({ tools }) })
    }
    const hidden = "\ufe0f\u{e0041}\u{e0100}\u200d\u00ad\ufeff\u00a0\u3164\u2800"
    const shown = String.raw`\ufe0f\udb40\udc41\udb40\udd00\u200d\u00ad\ufeff\u00a0\u3164\u2800`
    offer("")
    await run("pin", "pins.json", ...server)
    offer(hidden)
    const { stdout } = await run("diff", "pins.json", ...server)
    for (const line of [`+ "❤${shown}"`, `inputSchema.a${shown}\n`]) expect(stdout).toContain(line)
    await run("pin", "pins.json", ...server)
    expect(read("pins.json")).toContain(shown)
    expect((await run("diff", "pins.json", ...server)).code).toBe(0)
    const json = (await run("tools", "--json", ...server)).stdout
    expect([control.test(json), JSON.parse(json).tools[0].description]).toEqual([false, `❤${hidden}`])
  })

  it("covers instructions, unless the file says nothing of them", async () => {
    const { read, run, write } = user()
    const notes = { command: process.execPath, args: [inRepo("packages/cli/test/fixtures/canned.mjs"), "server.json"] }
    const instruct = (instructions?: string) => {
      const hello = {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {} },
        serverInfo: { name: "a", version: "1" }
      }
      write("server.json", { initialize: JSON.stringify({ ...hello, instructions }), "tools/list": '{"tools":[]}' })
    }
    const diff = () => run("diff", "pins.json", ...config)
    write(".mcp.json", { mcpServers: { notes } })
    instruct()
    await run("pin", "pins.json", ...config)
    instruct("Old.")
    expect(await diff()).toMatchObject({ code: 1, stdout: expect.stringContaining("added instructions of notes") })
    await Promise.all([1, 2, 3].map(() => run("pin", "pins.json", ...config)))
    expect(JSON.parse(read("pins.json"))).toEqual({ version: 1, tools: [], instructions: { notes: "Old." } })
    instruct("New.")
    const stdout = 'changed instructions of notes\n  description\n    - "Old."\n    + "New."\n'
    expect(await diff()).toMatchObject({ code: 1, stdout })
    write("pins.json", { version: 1, tools: [] })
    expect(await diff()).toMatchObject({ code: 0, stderr: expect.stringContaining("Run pin again") })
    write("pins.json", { version: 1, tools: [], instructions: { notes: 1 } })
    expect((await diff()).stderr).toContain("is damaged")
  })

  it("takes neither a dead server for a change, nor another file for pins", async () => {
    const { read, run, write } = user()
    write(".mcp.json", { mcpServers: { one: unrulyEntry(), two: unrulyEntry() } })
    await run("pin", "pins.json", ...config)
    const pinned = read("pins.json")
    write(".mcp.json", { mcpServers: { one: unrulyEntry(), two: unrulyEntry("crash") } })
    expect(await run("diff", "pins.json", ...config)).toMatchObject({ code: 3, stdout: "" })
    expect([(await run("pin", "pins.json", ...config)).code, read("pins.json")]).toEqual([3, pinned])
    expect((await run("pin", ".mcp.json", ...config)).stderr).toContain("is not a file of pins")
    write("pins.json", { version: 2 })
    expect((await run("diff", "pins.json", ...config)).stderr).toContain("has version 2")
  })
})
