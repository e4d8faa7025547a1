import { describe, expect, it } from "#test/vitest"
import { symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { bundle, control, inRepo, unruly, unrulyEntry, user } from "./harness.js"

const events = (stderr: string): Array<unknown> => JSON.parse(`[${stderr.trim().split("\n").join()}]`)

describe("for scripts", () => {
  it("reads arguments from files", async () => {
    const { cwd, run, write } = user()
    write("id.txt", "007\r\n")
    writeFileSync(join(cwd, "bytes"), Buffer.from([0xff, 0]))
    const files = ["--file", "id=id.txt", "--file-base64", "tags=bytes"]
    const { stdout } = await run("call", "typed", "tags=@id.txt", ...files, ...unruly())
    expect(JSON.parse(stdout)).toEqual({ id: "007\r\n", tags: ["@id.txt", "/wA="] })
    expect((await run("call", "typed", "--file", "id=bytes", ...unruly())).stderr).toContain("--file-base64")
    expect((await run("call", "typed", "--file", "id=gone", ...unruly())).code).toBe(7)
  })

  it("answers a form, or cancels one that the answers do not fit", async () => {
    const { run } = user()
    const { stdout } = await run("call", "asks", "--answer", "name=007", "--answer", "age=36", ...unruly())
    expect(JSON.parse(stdout.slice(4))).toEqual({ action: "accept", content: { name: "007", age: 36, size: "M" } })
    expect(await run("call", "asks", "--accept", ...unruly())).toMatchObject({
      code: 2,
      stdout: 'got {"action":"cancel"}\n'
    })
  })

  it("gives failures and saved paths as JSON", async () => {
    const { cwd, run } = user()
    const { stderr } = await run("call", "refuses", "--json-stderr", ...unruly())
    expect(events(stderr)).toMatchObject([{ event: "failure", exitCode: 6, tag: "RemoteError", code: -32000 }])
    expect(stderr).not.toMatch(control)
    expect(events((await run("--json-stderr", "tols")).stderr)).toMatchObject([{ kind: "Usage" }])
    const saved = await run("call", "files", "--save", "out", "--json-stderr", ...unruly())
    expect(events(saved.stderr)).toContainEqual({ event: "saved", path: join(cwd, "out/kept.txt") })
  })

  it("shows what a server says of itself", async () => {
    const { stdout } = await user().run("info", ...unruly())
    expect(stdout).toContain("speaks 2025-11-25\n\nCapabilities:\n")
    expect(stdout).toMatch(/tools +listChanged/)
  })

  it("runs a script, once the sandbox is installed", async () => {
    const { journal, run, write } = user()
    write("good.ts", 'const id: string = "a"\nconsole.log("start")\nreturn await tools.typed({ id })')
    write("bad.js", "await tools.fails({})")
    const missing = await run("run", "good.ts", ...unruly())
    expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining("npm install quickjs-emscripten") })
    expect(journal()).toEqual([])
    symlinkSync(
      inRepo("node_modules/quickjs-emscripten"),
      join(bundle, "../node_modules/quickjs-emscripten"),
      "junction"
    )
    expect(await run("run", "good.ts", ...unruly())).toEqual({ code: 0, stdout: 'start\n{"id":"a"}\n', stderr: "" })
    const failed = await run("run", "bad.js", "--env", "API_KEY=hunter2hunter2", ...unruly())
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining("the key <redacted> was refused") })
    write("typo.js", "await tools.typd({})")
    expect((await run("run", "typo.js", ...unruly())).stderr).toContain('Use the "search" command')

    const one = unrulyEntry()
    write("all.json", { mcpServers: { one: { ...one, env: { ...one.env, API_KEY: "hunter2hunter2" } } } })
    write("both.js", 'console.log(await tools.one__typed({ id: "a" }))\nawait tools.one__fails({})')
    const across = await run("run", "both.js", "--config", "all.json")
    expect(across).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/"id":"a"[^]*the key <redacted> was refused/)
    })
  })
})
