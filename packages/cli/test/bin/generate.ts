import { describe, expect, it } from "@effect/vitest"
import { real, unruly, user } from "./harness.js"

describe("generate", () => {
  const out = ["--out", "src/tools.ts"]

  it("prints a module, or writes the same to a file", async () => {
    const { read, run } = user()
    const { stdout } = await run("generate", ...real("memory"))
    expect(stdout).toContain('McpTool.make("create_entities"')
    expect(await run("generate", ...out, ...real("memory"))).toMatchObject({ code: 0, stdout: "" })
    expect(read("src/tools.ts")).toBe(stdout)
  })

  it("--check fails until the file matches the server, and never writes", async () => {
    const { read, run } = user()
    const check = (...habits: Array<string>) => run("generate", "--check", ...out, ...unruly(...habits))
    expect(await check()).toMatchObject({ code: 1, stderr: expect.stringContaining("does not exist") })
    await run("generate", ...out, ...unruly())
    const written = read("src/tools.ts")
    expect((await check()).code).toBe(0)
    expect(await check("extra")).toMatchObject({ code: 1, stderr: expect.stringContaining('"extra" was added') })
    expect(read("src/tools.ts")).toBe(written)
    await run("generate", ...out, ...unruly("extra"))
    expect((await check("extra")).code).toBe(0)
  })

  it("warns on stderr of what it cannot express", async () => {
    const { code, stderr } = await user().run("generate", ...unruly("flawed"))
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('Warning: tool "dangling"') })
  })

  it("leaves alone a file that it did not write", async () => {
    const { read, run, write } = user()
    write("src/tools.ts", "export const mine = 1")
    expect((await run("generate", ...out, ...unruly())).code).toBe(2)
    expect(read("src/tools.ts")).toBe("export const mine = 1")
  })
})
