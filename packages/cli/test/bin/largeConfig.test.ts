import { describe, expect, it } from "#test/vitest"
import { user } from "./harness.js"

const MiB = 2 ** 20
const small = () => user({ NODE_OPTIONS: "--max-old-space-size=512", LONG: "x".repeat(100_000) })
const times = (count: number, item: (at: number) => string) => Array.from({ length: count }, (_, at) => item(at)).join()
const filling = (size: number, piece: string) => piece.repeat(size / piece.length)

describe("a config below the limits, in a heap of 512 MB", () => {
  it.each([
    ["many values", () => `[${filling(30 * MiB, "{},")}"世"]`],
    ["one text", () => `"世${filling(63 * MiB, "\\n")}"`],
    ["line ends", () => `"世"${filling(63 * MiB, "\r\n")}`]
  ])(
    "is read and edited, with a history of %s",
    async (_, history) => {
      const { read, run, write } = small()
      const before = `{ "projects": { "/a": { "history": ${history()} } }, "mcpServers": { "a": { "command": "a" } } }`
      write(".claude.json", before)
      expect((await run("add", "b", "--config", ".claude.json", "--", "b")).code).toBe(0)
      expect(JSON.parse((await run("servers", "--json", "--config", ".claude.json")).stdout).servers).toHaveLength(2)
      await run("remove", "b", "--config", ".claude.json")
      expect(read(".claude.json") === before).toBe(true)
    },
    300_000
  )

  it.each([
    ["a.json", () => `{ "a": [${filling(63 * MiB, "{},")}] }`, "settings come to over 2 MiB"],
    ["a.json", () => `${filling(63 * MiB, "\n")}x`, "invalid symbol"],
    ["a.json", () => `{ "mcpServers": [${filling(MiB / 4, "0,")}] }`, "over 10000 servers"],
    ["a.toml", () => `${filling(MiB - 8, "a.")}a = 1`, "settings come to over 2 MiB"],
    ["a.toml", () => filling(2 * MiB, "# a\n"), "over 1 MiB"],
    ["a.yaml", () => `a: [${filling(MiB - 8, "{a},")}]`, "settings come to over 2 MiB"],
    ["a.yaml", () => `a: &a ${"x".repeat(MiB / 2)}\n? [${filling(3000, "*a,")}]\n: b`, "settings come to over 2 MiB"],
    ["a.yaml", () => `a: &a [${filling(MiB - 16, "1,")}*a]`, "settings come to over 2 MiB"]
  ])("is refused with the reason, as %s (%#)", async (file, text, message) => {
    const { run, write } = small()
    write(file, text())
    expect(await run("servers", "--config", file)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
  })

  it.each([
    ["a variable", { mcpServers: { a: { command: "a", args: [filling(MiB, "${LONG}")] } } }],
    [
      "an env file",
      JSON.parse(`{"mcpServers":{${times(10_000, (at) => `"${at}":{"command":"a","envFile":"a.env"}`)}}}`)
    ],
    [
      "a list of tools",
      JSON.parse(`{"excludeTools":[${times(100_000, (at) => `"${at}"`)}],
        "mcpServers":{${times(10_000, (at) => `"${at}":{"httpUrl":"http://127.0.0.1"}`)}}}`)
    ]
  ])("does not multiply %s without end", async (_, config: object) => {
    const { run, write } = small()
    write("a.env", times(130_000, (at) => `${at.toString(36)}=\n`).replaceAll(",", ""))
    write("a.json", config)
    const { code, stderr, stdout } = await run("servers", "--config", "a.json")
    expect([code, (stdout + stderr).includes("over 2 MiB would be filled")]).toEqual([0, true])
  })
})
