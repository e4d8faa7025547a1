import { describe, expect, it } from "#test/vitest"
import { unrulyEntry, user } from "./harness.js"

const configured = () => {
  const person = user({ GITHUB_TOKEN: "ghp_fromTheShell" })
  person.write(".mcp.json", {
    mcpServers: {
      first: unrulyEntry("first"),
      second: { ...unrulyEntry("second"), excludeTools: ["d*"] },
      keyed: { command: "srv", args: ["--api-key", "inAnArgument"], env: { A: "inTheEnv" }, disabled: true },
      remote: { url: "http://127.0.0.1/mcp?key=inTheQuery", headers: { "X-Auth": "${GITHUB_TOKEN}" } },
      broken: { command: "${UNSET_VARIABLE}" }
    }
  })
  person.write("../../.codex/config.toml", '[mcp_servers.mine]\ncommand = "my-server"')
  person.write(".cursor/mcp.json", "{ not json")
  return person
}

describe("config files", () => {
  it("lists the usual places' servers, starts none and shows no secret", async () => {
    const { journal, run } = configured()
    const [text, json] = [await run("servers"), await run("servers", "--json")]
    expect(text.code).toBe(0)
    expect(text.stdout).toMatch(/keyed +\(disabled\) srv --api-key <redacted>/)
    expect(text.stdout).toMatch(/broken +broken: .*UNSET_VARIABLE/)
    expect(text.stderr).toMatch(/^Skipped .*\.cursor\/mcp\.json:1/)
    const { servers } = JSON.parse(json.stdout)
    expect(servers.map(({ name }: { name: string }) => name)).toEqual(
      "first second keyed remote broken mine".split(" ")
    )
    expect(servers[3]).toMatchObject({ summary: "http://127.0.0.1/mcp", headers: ["X-Auth"] })
    expect(JSON.stringify([text, json])).not.toMatch(/inAnArgument|inTheEnv|inTheQuery|fromTheShell/)
    expect(journal()).toEqual([])
  })

  it("starts only the server that is named", async () => {
    const { journal, run } = configured()
    await run("trust")
    expect(JSON.parse((await run("--server", "second", "call", "argv")).stdout).argv).toEqual(["second"])
    expect(journal().filter(({ pid }) => pid)).toHaveLength(1)
  })

  it("heeds an entry's deny list", async () => {
    const { run } = configured()
    await run("trust", "second")
    expect((await run("tools", "--server", "second")).stdout).not.toContain("dies")
    const result = await run("call", "dies", "--no-validate", "--server", "second")
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('turns off the tool "dies"') })
  })

  it("tells a mistyped tool from one that an allow list keeps out", async () => {
    const { run, write } = user()
    write("mcp.json", { mcpServers: { one: { ...unrulyEntry(), includeTools: ["typed"] } } })
    await run("trust")
    expect((await run("call", "tpyed", "--server", "one")).stderr).toContain('Did you mean "typed"?')
    expect((await run("call", "dies", "--server", "one")).stderr).toContain('turns off the tool "dies"')
  })

  it("says so where a damaged file might have had the name first", async () => {
    const { run, write } = user()
    write("mcp.json", { mcpServers: { one: unrulyEntry() } })
    await run("trust")
    write(".cursor/mcp.json", "{ not json")
    expect(await run("tools", "--server", "one")).toMatchObject({ code: 0, stderr: "" })
    write(".mcp.json", "{ not json")
    expect((await run("tools", "--server", "one")).stderr).toMatch(/^Skipped .*\.mcp\.json:1.*\nUsing one from .*\n$/)
  })

  it.each([
    [[], "Name a server"],
    [["--server", "secnod"], 'Did you mean "second"?'],
    [["--server", "broken"], "UNSET_VARIABLE"],
    [["--server", "first", "--config", "gone.json"], "there is no such file"]
  ])("starts nothing for %j", async (args, text) => {
    const { journal, run } = configured()
    expect(await run("tools", ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(text) })
    expect(journal()).toEqual([])
  })

  it("fills in a file's inputs", async () => {
    const { run, write } = user()
    write("vs.json", { servers: { one: unrulyEntry("${input:who}") } })
    const call = ["call", "argv", "--config", "vs.json", "--server", "one"]
    expect((await run(...call)).stderr).toContain("--input")
    expect((await run("servers", "--config", "vs.json")).stdout).toContain("--input")
    expect(JSON.parse((await run(...call, "--input", "who=ada")).stdout).argv).toEqual(["ada"])
  })
})
