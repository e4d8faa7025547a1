import { describe, expect, it } from "#test/vitest"
import { unrulyEntry, user } from "./harness.js"

describe("add and remove", () => {
  it("adds a server that then works, and overwrites it only when told to", async () => {
    const { journal, read, run } = user({ PASSED: "yes" })
    const { args, command } = unrulyEntry("one")
    expect((await run("add", "mine", "--env", "PASSED", "--env", "JOURNAL", "--", command, ...args)).code).toBe(0)
    expect(journal()).toEqual([])
    expect(JSON.parse((await run("call", "argv", "--server", "mine")).stdout).env.PASSED).toBe("yes")
    const again = ["add", "mine", "--url", "http://127.0.0.1/mcp"]
    expect(await run(...again)).toMatchObject({ code: 2, stderr: expect.stringContaining("--replace") })
    await run(...again, "--replace")
    expect(JSON.parse(read(".mcp.json"))).toEqual({ mcpServers: { mine: { type: "http", url: again[3] } } })
  })

  it("leaves the rest of a file as it was", async () => {
    const { read, run, write } = user()
    const head = '\ufeff{\r\n\t// mine\r\n\t"servers": {\r\n\t\t"a": { "command": "a" }'
    const before = `${head} // the first\r\n\t}\r\n}`
    write(".vscode/mcp.json", before)
    await run("add", "b", "--config", ".vscode/mcp.json", "--env", "KEY", "--", "b")
    const entry = { type: "stdio", command: "b", args: [], env: { KEY: "${env:KEY}" } }
    const lines = JSON.stringify(entry, undefined, "\t").replaceAll("\n", "\r\n\t\t")
    expect(read(".vscode/mcp.json")).toBe(`${head}, // the first\r\n\t\t"b": ${lines}\r\n\t}\r\n}`)
    expect((await run("remove", "b")).stderr).toContain("give that file as --config")
    await run("remove", "b", "--config", ".vscode/mcp.json")
    expect(read(".vscode/mcp.json")).toBe(before)
  })

  it("keeps secrets out of the file", async () => {
    const { read, run } = user()
    const remote = ["--url", "http://127.0.0.1/mcp", "--header", "Authorization: Bearer hunter2"]
    expect((await run("add", "my-docs", "--config", "opencode.json", ...remote)).stderr).toContain("MY_DOCS_TOKEN")
    expect(JSON.parse(read("opencode.json")).mcp).toEqual({
      "my-docs": { type: "remote", url: remote[1], headers: { Authorization: "Bearer {env:MY_DOCS_TOKEN}" } }
    })
    for (const args of [
      ["--", "server", "--api-key", "hunter2hunter2"],
      ["--config", ".zed/settings.json", ...remote],
      ["--env", "API_KEY=${KEY:-hunter2hunter2}", "--", "server"],
      ["--", "server", "--token", "${TOKEN:-hunter2hunter2}"],
      ["--url", remote[1], "--header", "Authorization: Bearer ${TOKEN:-hunter2}"]
    ]) {
      const { code, stderr } = await run("add", "other", ...args)
      expect([code, stderr.includes("--allow-secrets"), stderr.includes("hunter2")]).toEqual([2, true, false])
    }
  })

  it("gives each server's secret a variable of its own, also for a password inside a value", async () => {
    const { read, run } = user()
    const env = [
      "--env",
      "DB=postgres://u:hunter2@db/x",
      "--env",
      "CONN=Host=db;Password=hunter2",
      "--env",
      "AT=postgres://u:${PW}@db/x"
    ]
    for (const name of ["work", "home"]) await run("add", name, ...env, "--", "server")
    expect(JSON.parse(read(".mcp.json")).mcpServers).toMatchObject({
      work: { env: { DB: "${DB}", CONN: "${CONN}", AT: "postgres://u:${PW}@db/x" } },
      home: { env: { DB: "${HOME_DB}", CONN: "${HOME_CONN}" } }
    })
  })

  it("removes a name from both tables, so that no hidden entry takes its place", async () => {
    const { read, run, write } = user()
    write("own.json", { servers: { a: { command: "x" } }, mcpServers: { a: { command: "y" } } })
    await run("remove", "a", "--config", "own.json")
    expect(JSON.parse(read("own.json"))).toEqual({ servers: {}, mcpServers: {} })
  })

  it("loses no entry to commands that run at once", async () => {
    const { read, run } = user()
    const names = ["a", "b", "c", "d"]
    const results = await Promise.all(names.map((name) => run("add", name, "--", name)))
    expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0])
    expect(Object.keys(JSON.parse(read(".mcp.json")).mcpServers).toSorted()).toEqual(names)
  })

  it("edits the file of an unknown program only when told whose rules it follows", async () => {
    const { read, run } = user()
    const args = ["add", "a", "--config", ".qwen/settings.json", "--url", "http://127.0.0.1/mcp"]
    expect(await run(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining("--as") })
    await run(...args, "--as", "gemini")
    expect(JSON.parse(read(".qwen/settings.json"))).toEqual({ mcpServers: { a: { httpUrl: args[5] } } })
  })

  it("prints the entry for a file that it cannot edit", async () => {
    const { read, run, write } = user()
    write("config.toml", "# mine\n")
    const { code, stdout } = await run(
      "add",
      "a",
      "--config",
      "config.toml",
      "--env",
      "API_KEY=hunter2hunter2",
      "--",
      "b"
    )
    expect([code, read("config.toml")]).toEqual([1, "# mine\n"])
    expect(stdout).toMatch(/^\[mcp_servers\.a\]\ncommand = "b"\nargs = \[\]\nenv_vars = \[ "API_KEY" \]\n/)
  })
})
