import { describe, expect, it } from "#test/vitest"
import { control, inRepo, real, unruly, user } from "./harness.js"

describe("doctor", () => {
  it.each(["everything", "filesystem", "memory"])("finds no problem in the %s server", async (name) => {
    const { code, stdout } = await user().run(
      "doctor",
      "--json",
      ...real(name, ...(name === "filesystem" ? ["."] : []))
    )
    const { findings, ok } = JSON.parse(stdout)
    expect({ code, ok }).toEqual({ code: 0, ok: true })
    const checks = "start revision tools schemas names resources templates prompts ping stdout protocol stderr shutdown"
    expect(findings.map(({ check }: { check: string }) => check)).toEqual(checks.split(" "))
  })

  it("notices tools that a server has and does not declare", async () => {
    const initialize = '{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"a","version":"1"}}'
    const { run, write } = user()
    write("results.json", { initialize, "tools/list": '{"tools":[{"name":"a"}]}' })
    const { stdout } = await run(
      "doctor",
      "--",
      process.execPath,
      inRepo("packages/cli/test/fixtures/canned.mjs"),
      "results.json"
    )
    expect(stdout).toMatch(/^warning +capabilities +it lists tools, but does not declare/m)
  })

  it("finds out that a silent server waits for Content-Length headers", async () => {
    const server = inRepo("packages/cli/test/fixtures/wantsHeaders.mjs")
    const { code, stdout } = await user().run("doctor", "--timeout", "5s", "--", process.execPath, server)
    expect(code).toBe(1)
    expect(stdout).toMatch(/^problem +start +it answers only frames with a Content-Length header/m)
    expect(stdout).not.toContain("--timeout")
  })

  it("names each thing that a server does wrong, calls no tool and shows no secret", async () => {
    const { journal, run, survivors } = user()
    const habits = unruly("noisy", "flawed", "leaky", "stubborn")
    const { code, stdout } = await run("doctor", "--env", "API_KEY=sk-12345678", ...habits)
    expect(code).toBe(1)
    for (const line of [
      /^ok +start +ready in \d+ ms$/m,
      /^ok +revision +unruly .* speaks 2025-11-25/m,
      /^problem +stdout .*\n +Listening on stdio/m,
      /dangling: inputSchema cannot be used: .*gone/,
      /pythonic: inputSchema must have "type": "object"/,
      /pythonic: inputSchema.properties.a: "str" is not a JSON Schema type/,
      /pythonic: inputSchema.properties.b: an array with no "items"/,
      /^warning +names .*\n +"files.read .* is offered to models as files_read_/m,
      /^problem +protocol .*\n +tools\/list: skipped item 14/m,
      /^ok +stderr +1 line\n +my key is <redacted>/m,
      /^problem +shutdown +keeps running after its stdin closes; it took SIGKILL/m
    ]) {
      expect(stdout).toMatch(line)
    }
    expect(stdout).not.toMatch(control)
    expect(journal().map(({ method }) => method)).not.toContain("tools/call")
    expect(survivors()).toEqual([])
  })

  it.each([
    [0, unruly("lingers"), /^warning +shutdown +keeps running .* SIGTERM/m],
    [1, unruly("crash"), /^problem +start .*exited with code 9[^]*cannot find the database/],
    [1, ["--", "no-such-program-here"], /^problem +start .*could not start/],
    [1, ["--server", "bad"], /^problem +config .*needs a "command"/]
  ])("exits with %i and says why (%#)", async (code, server, line) => {
    const { run, write } = user()
    write("mcp.json", { mcpServers: { bad: {} } })
    expect(await run("doctor", ...server)).toEqual({ code, stdout: expect.stringMatching(line), stderr: "" })
  })

  it("sees a child that is left behind, and ends it", async () => {
    const { run, survivors } = user()
    expect((await run("doctor", ...unruly("parent"))).stdout).toMatch(/^warning +shutdown +leaves child processes/m)
    expect(survivors()).toEqual([])
  })
})
