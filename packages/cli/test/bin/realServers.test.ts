import { describe, expect, it } from "#test/vitest"
import { readFileSync } from "node:fs"
import { eventually, real, user } from "./harness.js"

describe("the everything server", () => {
  const everything = real("everything")

  it("lists tools, and describes one", async () => {
    const { run } = user()
    expect((await run("tools", ...everything)).stdout).toContain("get-sum(a, b)\n    Returns the sum of two numbers\n")
    expect((await run("tools", "get-sum", ...everything)).stdout).toMatch(/^ {2}a +number +required +First number$/m)
  })

  it("calls a tool with typed arguments, and prints only the result", async () => {
    const { code, stderr, stdout } = await user().run("call", "get-sum", "a=2", "--json", "b=-3.5", ...everything)
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" })
    expect(JSON.parse(stdout)).toEqual({ content: [{ type: "text", text: "The sum of 2 and -3.5 is -1.5." }] })
  })

  it("saves an image", async () => {
    const { cwd, run } = user()
    const { stderr, stdout } = await run("call", "get-tiny-image", "--save", "out/new", ...everything)
    expect(stdout).toMatch(/^\[image, image\/png, [\d.]+ kB\]$/m)
    expect(stderr).toBe("Saved out/new/image.png\n")
    expect(readFileSync(`${cwd}/out/new/image.png`).subarray(1, 4).toString()).toBe("PNG")
  })

  it("lists resources, and reads one by its template", async () => {
    const { run } = user()
    const { resources, resourceTemplates } = JSON.parse((await run("resources", "--json", ...everything)).stdout)
    expect((await run("read", resources[0].uri, ...everything)).stdout).toMatch(/^# /)
    const { stdout } = await run("read", resourceTemplates[0].uriTemplate, "resourceId=7", ...everything)
    expect(stdout).toContain("Resource 7")
  })

  it("lists prompts and fills one in", async () => {
    const { run } = user()
    expect((await run("prompts", ...everything)).stdout).toContain("args-prompt(city, state?)")
    expect((await run("prompt", "args-prompt", "city=1066", ...everything)).stdout).toMatch(/^user:\n {2}.*1066/)
    expect(await run("prompt", "args-prompt", "cty=Oslo", ...everything)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/Did you mean "city"[^]*city: is missing/)
    })
  })

  it("watches a resource", async () => {
    const uri = "demo://resource/dynamic/text/1"
    const { child, done, seen } = user().start("watch", uri, "--json", ...everything)
    await eventually(() => seen.stdout.endsWith("\n"))
    child.kill("SIGTERM")
    const { code, stdout } = await done
    expect(code).toBe(143)
    expect(JSON.parse(stdout)).toMatchObject({ event: "resource", uri, contents: [{ uri }] })
  })
})

describe("the filesystem and memory servers", () => {
  it("makes a list of a repeated key, and reports a tool's failure", async () => {
    const { cwd, run, write } = user()
    write("a.txt", "first")
    write("b.txt", "second")
    const files = real("filesystem", cwd)
    const both = await run("call", "read_multiple_files", `paths=${cwd}/a.txt`, `paths=${cwd}/b.txt`, ...files)
    expect(both.stdout).toMatch(/first[^]*second/)
    const missing = await run("call", "read_text_file", `path=${cwd}/c.txt`, ...files)
    expect(missing).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("ENOENT") })
  })

  it("takes nested arguments from stdin", async () => {
    const { cwd, run, start } = user()
    const memory = ["--env", `MEMORY_FILE_PATH=${cwd}/graph.jsonl`, ...real("memory")]
    const entities = [{ name: "Ada", entityType: "person", observations: ["wrote\nnotes"] }]
    const { child, done } = start("call", "create_entities", "--args", "-", ...memory)
    child.stdin.end(JSON.stringify({ entities }, undefined, 2))
    expect((await done).code).toBe(0)
    const { stdout } = await run("call", "open_nodes", "names=Ada", "--json", ...memory)
    expect(JSON.parse(stdout).structuredContent).toEqual({ entities, relations: [] })
  })
})
