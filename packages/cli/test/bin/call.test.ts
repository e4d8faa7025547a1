import { describe, expect, it } from "#test/vitest"
import { readdirSync, symlinkSync, writeFileSync } from "node:fs"
import { control, eventually, unruly, user } from "./harness.js"

const key = ["--env", "API_KEY=sk-12345678"]

describe("call", () => {
  it("types each argument by the schema, over --args", async () => {
    const args = ["id=007", "count=3", "--args", '{"count":\n1, "deep": true}', "tags=1", "tags=b"]
    const { stdout } = await user().run("call", "typed", ...args, ...unruly())
    expect(JSON.parse(stdout)).toEqual({ id: "007", count: 3, deep: true, tags: ["1", "b"] })
  })

  it.each([
    [["tpyed"], 'There is no tool "tpyed". Did you mean "typed"?'],
    [["typed", "count=many"], "count: expected a whole number"],
    [["typed", "count=0"], "typed(id?, count?, deep?, tags?):\n  count: "]
  ])("does not send %j", async (args, text) => {
    const { journal, run } = user()
    expect(await run("call", ...args, ...unruly())).toMatchObject({ code: 2, stderr: expect.stringContaining(text) })
    expect(journal().map(({ method }) => method)).not.toContain("tools/call")
  })

  it("warns of a mistyped key, and sends anything with --no-validate", async () => {
    const { run } = user()
    expect((await run("call", "typed", "cuont=1", ...unruly())).stderr).toContain('Did you mean "count"?')
    expect((await run("call", "typed", "count=0", "--no-validate", ...unruly())).stdout).toBe('{"count":0}\n')
    expect((await run("call", "--no-validate", "on", "a=1", ...unruly())).stdout).toBe('{"a":1}\n')
  })

  it.each([
    [1, ["fails", ...key, ...unruly()], "the key <redacted> was refused"],
    [3, ["typed", "--", "no-such-program-here"], 'could not start "no-such-program-here"'],
    [3, ["typed", "--", "node server.js"], "pass each argument separately.\n"],
    [3, ["typed", ...key, ...unruly("leaky", "crash")], "my key is <redacted>\n  Error: cannot find the database"],
    [3, ["dies", ...unruly()], "exited with code 3. The request may have run."],
    [5, ["typed", "--timeout", "300ms", ...unruly("mute")], "raise --timeout"],
    [6, ["refuses", ...unruly()], "failed with code -32000"],
    [7, ["files", "--save", "taken/below", ...unruly()], "Could not use the folder taken/below: not a directory."]
  ])("exits with %i and a few plain lines (%#)", async (code, args, text) => {
    const { run, survivors, write } = user()
    write("taken", "a file")
    const result = await run("call", ...args)
    expect(result).toEqual({ code, stdout: "", stderr: expect.stringContaining(text) })
    expect(result.stderr).not.toMatch(control)
    expect(result.stderr.split("\n").length).toBeLessThan(8)
    expect(survivors()).toEqual([])
  })

  it("prints a failed result as JSON, without the key that it quotes", async () => {
    const { code, stdout } = await user().run("call", "fails", "--json", ...key, ...unruly())
    expect(code).toBe(1)
    expect(JSON.parse(stdout)).toEqual({
      isError: true,
      content: [{ type: "text", text: "the key <redacted> was refused" }]
    })
  })

  it("declines a question when there is no terminal", async () => {
    const { code, stderr, stdout } = await user().run("call", "asks", ...unruly())
    expect({ code, stdout }).toEqual({ code: 0, stdout: 'got {"action":"decline"}\n' })
    expect(stderr).toMatch(/^Declined a question .* no terminal .*Who are you\?.*\n$/)
    expect(stderr).not.toMatch(control)
  })

  it("shows a page to visit, and neither opens nor accepts it by itself", async () => {
    const tools = user()
    for (const name of ["xdg-open", "open"]) {
      writeFileSync(`${tools.cwd}/${name}`, `#!/bin/sh\ntouch "${tools.cwd}/opened"`, { mode: 0o755 })
    }
    const { atTerminal, run } = user({ PATH: `${tools.cwd}:${process.env.PATH}`, DISPLAY: ":0" })
    expect((await run("call", "visits", "--accept", ...unruly())).stdout).toContain("decline")
    const { child, done, seen } = atTerminal("call", "visits", ...unruly())
    await eventually(() => seen.stdout.includes("Have you finished"))
    child.stdin.write("y\n")
    expect((await done).stdout).toMatch(/http:\/\/127.0.0.1\/pay.*"accept"/s)
    expect(readdirSync(tools.cwd)).not.toContain("opened")
  })

  it("asks at a terminal until each answer fits", async () => {
    const { child, done, seen } = user().atTerminal("call", "asks", ...unruly())
    await eventually(() => seen.stdout.includes("Answer it?"))
    child.stdin.write(["y", "", "Ada", "old", "12", "36", "", "n", "y", ""].join("\n"))
    const { code, stdout } = await done
    expect(code).toBe(0)
    expect(stdout.match(/Try again/g)).toHaveLength(3)
    const content = { size: "M", name: "Ada", age: 36, news: false }
    expect(JSON.parse(/got (.*)/.exec(stdout)![1]!)).toEqual({ action: "accept", content })
    expect(stdout.replaceAll("\r\n", "\n")).not.toMatch(control)
  })

  it.each([
    ["n\n", "decline"],
    ["y\n\u0004", "cancel"]
  ])("answers the keys %j with %s", async (keys, action) => {
    const { child, done, seen } = user().atTerminal("call", "asks", ...unruly())
    await eventually(() => seen.stdout.includes("Answer it?"))
    child.stdin.write(keys)
    expect((await done).stdout).toContain(`got {"action":"${action}"}`)
  })
})

describe("a server's text", () => {
  it.each([[["call", "nasty", "--verbose"]], [["tools"]], [["tools", "nasty"]], [["tools", "--json"]], [["generate"]]])(
    "has its control characters escaped by %j",
    async (args) => {
      const { code, stderr, stdout } = await user().run(...args, ...unruly("noisy", "flawed"))
      expect(code).toBe(0)
      expect(stdout).toContain("title")
      expect(stdout + stderr).not.toMatch(control)
    }
  )

  it("reads back unchanged from --json", async () => {
    const { stdout } = await user().run("call", "nasty", "--json", ...unruly())
    expect(stdout).not.toMatch(control)
    expect(JSON.parse(stdout).content[0].text).toBe("a\u001b]0;title\u0007b\u009b31m\u202ec\rd\u007f\u200b\u{e0041}")
  })

  it("shows on stderr with --verbose, without secrets", async () => {
    const { stderr } = await user().run("tools", "--verbose", ...key, ...unruly("leaky", "noisy"))
    expect(stderr).toMatch(/^stderr: my key is <redacted>$/m)
    expect(stderr).toMatch(/^log info: hello .* <redacted>$/m)
    expect(stderr).toMatch(/^client: skipped output .*Listening on stdio/m)
  })

  it("names a saved file, but cannot leave the folder, replace a file or follow a link", async () => {
    const { cwd, read, run, write } = user()
    write("out/kept.txt", "mine")
    symlinkSync(`${cwd}/elsewhere`, `${cwd}/out/link.txt`)
    expect((await run("call", "files", "--save", "out", ...unruly())).code).toBe(0)
    expect(readdirSync(cwd)).toEqual(["out"])
    const saved = readdirSync(`${cwd}/out`).filter((name) => name !== "link.txt")
    expect(Object.fromEntries(saved.map((name) => [name, read(`out/${name}`)]))).toEqual({
      "escaped.txt": "one",
      "bashrc.bin": "two",
      "a_0_title_b_31m_c_d_.bin": "three",
      "kept.txt": "mine",
      "kept-2.txt": "four",
      "link-2.txt": "five"
    })
  })
})
