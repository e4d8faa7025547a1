import { describe, expect, it } from "#test/vitest"
import { chmodSync, statSync, symlinkSync } from "node:fs"
import { join } from "node:path"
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

  it("replaces the file that a link leads to, keeps its mode, and notices an edit", async () => {
    const { cwd, read, run, write } = user()
    write("src/real.ts", "")
    chmodSync(join(cwd, "src/real.ts"), 0o640)
    symlinkSync("real.ts", join(cwd, "src/tools.ts"))
    await run("generate", ...out, ...unruly())
    expect(statSync(join(cwd, "src/real.ts")).mode & 0o777).toBe(0o640)
    write("src/real.ts", read("src/real.ts").replace("McpTool.make(", "McpTool.make('x' + "))
    const { code, stderr } = await run("generate", "--check", ...out, ...unruly())
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("was edited") })
  })

  const installed = (version: string) => ({ "node_modules/effect/package.json": { version } })
  const declared = (effect: string) => ({ "package.json": { dependencies: { effect } } })

  it.each<[string, Record<string, string | object>, Array<string>, number]>([
    ["no project", {}, [], 3],
    ["the installed version, over the declared one", { ...installed("4.2.1"), ...declared("^3.22.6") }, [], 4],
    ["a version that is installed further up", { "../node_modules/effect/package.json": { version: "4.2.1" } }, out, 4],
    ["the declared range", { "package.json": { devDependencies: { effect: ">=4.2.1" } } }, out, 4],
    ["a range that names no major", declared("catalog:"), [], 3],
    ["a damaged package.json", { "package.json": "{" }, [], 3],
    [
      "the file's own project",
      { ...installed("4.2.1"), "src/node_modules/effect/package.json": { version: "3.22.6" } },
      out,
      3
    ],
    ["the working directory, for a file in no project", declared("4"), ["--out", "../tools.ts"], 4],
    ["--effect 3", installed("4.2.1"), ["--effect", "3"], 3],
    ["--effect 4", installed("3.22.6"), ["--effect", "4"], 4]
  ])("takes the major from %s", async (_, files, flags, major) => {
    const { read, run, write } = user()
    for (const [file, content] of Object.entries(files)) write(file, content)
    const { stdout } = await run("generate", ...flags, ...unruly())
    expect(stdout || read(flags[1]!)).toContain(`from "effect-mcp-client${major === 4 ? "/v4" : ""}/McpTool"`)
  })

  it("--check minds the major only if it is given", async () => {
    const { run } = user()
    const check = (...flags: Array<string>) => run("generate", "--check", ...flags, ...out, ...unruly())
    await run("generate", "--effect", "4", ...out, ...unruly())
    expect([(await check()).code, (await check("--effect", "4")).code]).toEqual([0, 0])
    expect(await check("--effect", "3")).toMatchObject({ code: 1, stderr: expect.stringContaining("for Effect 4") })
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
