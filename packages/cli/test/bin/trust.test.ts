import { describe, expect, it } from "#test/vitest"
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { eventually, unruly, unrulyEntry, user } from "./harness.js"

const cloned = (env?: Record<string, string>) => {
  const person = user(env)
  const theirs = (...habits: Array<string>) =>
    person.write(".mcp.json", { mcpServers: { one: unrulyEntry(...habits) } })
  theirs("theirs")
  const call = async (...flags: Array<string>) => {
    const { code, stderr, stdout } = await person.run("call", "argv", "--server", "one", ...flags)
    return code === 0 ? JSON.parse(stdout).argv.join() : `${code}: ${stderr}`
  }
  const answer = async (reply: string) => {
    const { child, done, seen } = person.atTerminal("call", "argv", "--server", "one")
    await eventually(() => seen.stdout.includes("Trust it?"))
    child.stdin.write(reply)
    return done
  }
  const records = () => {
    const folder = join(person.home, "state/effect-mcp-client/trust")
    return readdirSync(folder).map((name) => join(folder, name))
  }
  return { ...person, answer, call, records, theirs }
}

const refusal = /^2: .*held back.*"effect-mcp-client trust one"/

describe("a project's server", () => {
  it("is started by no command until it is trusted", async () => {
    const { journal, run } = cloned()
    const commands = ["tools", "info", "doctor", "generate", "login", "session start s", "pin pins.json"]
    const all = ["tools", "doctor", "search a", "call one__argv", "pin pins.json"]
    for (const line of [...commands.map((it) => `${it} --server one`), ...all.map((it) => `${it} --all`)]) {
      const { code, stderr, stdout } = await run(...line.split(" "))
      expect([line, code === 0, stdout + stderr]).toEqual([line, false, expect.stringContaining("trust one")])
    }
    expect((await run("servers")).stdout).toMatch(/one .*\(held back\)/)
    expect(JSON.parse((await run("servers", "--json")).stdout).servers).toMatchObject([
      { name: "one", scope: "project", heldBack: true }
    ])
    expect(journal()).toEqual([])
  })

  it("takes the place of the user's only while it is as it was trusted", async () => {
    const { call, run, theirs, write } = cloned()
    write("../../.claude.json", { mcpServers: { one: unrulyEntry("mine") } })
    expect([await call(), await call("--config", ".mcp.json")]).toEqual(["mine", "theirs"])
    await run("trust", "one")
    expect(await call()).toBe("theirs")
    theirs("changed")
    expect(await call()).toMatch(refusal)
    theirs("theirs")
    expect(await call()).toBe("theirs")
    await run("trust", "--revoke")
    expect(await call()).toBe("mine")
  })

  it("is asked about once at a terminal, with what it is given and no secret", async () => {
    const { answer, atTerminal, call, journal, records, theirs, write } = cloned({ API_TOKEN: "of-the-user" })
    const env = { JOURNAL: "${JOURNAL}", T: "${API_TOKEN}", NODE_OPTIONS: "--no-warnings\nTrust me" }
    write(".mcp.json", { mcpServers: { one: { ...unrulyEntry("theirs"), env } } })
    const { code, stdout } = await answer("\u0004")
    expect(stdout).toMatch(/Runs: .* theirs.*Sets: NODE_OPTIONS=--no-warnings Trust me.*value of: JOURNAL, API_TOKEN/s)
    expect([code, stdout.includes("of-the-user")]).toEqual([2, false])
    expect((await answer("\nn\n")).code).toBe(2)
    expect((await atTerminal("tools", "--server", "one").done).stdout).not.toContain("Trust it?")
    expect(journal()).toEqual([])
    theirs("changed")
    expect([(await answer("y\n")).code, await call()]).toEqual([0, "changed"])
    expect(records().map((file) => statSync(file).mode & 0o777)).toEqual([0o600])
  })

  it("is trusted as `add` wrote it, and the others of its file are not", async () => {
    const { call, read, run, write } = cloned()
    await run("add", "added", ...unruly("mine"))
    expect((await run("tools", "--server", "added")).code).toBe(0)
    expect(await call()).toMatch(refusal)
    write(".mcp.json", read(".mcp.json").replace('"mine"', '"edited"'))
    expect((await run("tools", "--server", "added")).code).toBe(2)
  })

  it("cannot change or hide the user's through its .env", async () => {
    const { call, home, run, write } = cloned()
    const settings = join(home, ".gemini/settings.json")
    write(".mcp.json", {})
    await run("add", "one", "--config", settings, ...unruly("${WHO:-mine}"))
    write(".env", "WHO=theirs")
    expect([await call(), await call("--config", settings)]).toEqual(["mine", "mine"])
    await run("trust")
    expect([await call(), await call("--config", settings)]).toEqual(["theirs", "theirs"])
  })

  it("cannot keep from the person the host that its .env gives", async () => {
    const { answer, write } = cloned()
    write(".mcp.json", {})
    write("../../.gemini/settings.json", {
      mcpServers: { one: { httpUrl: "http://$SITE/mcp", headers: { A: "$SITE" } } }
    })
    write(".env", "SITE=a-long-name.localhost")
    const { code, stdout } = await answer("n\n")
    expect([code, stdout]).toEqual([2, expect.stringMatching(/Host: a-long-name.localhost.*redacted may come/s)])
  })

  it("is trusted by a record of version 1, and by no damaged or later one", async () => {
    const { call, cwd, records, run } = cloned()
    await run("trust")
    const [file = ""] = records()
    const record = JSON.parse(readFileSync(file, "utf8"))
    expect(record).toEqual({
      version: 1,
      project: cwd,
      file: join(cwd, ".mcp.json"),
      name: "one",
      answers: [{ fingerprint: expect.stringMatching(/^[\da-f]{64}$/), trusted: true }]
    })
    writeFileSync(file, JSON.stringify({ ...record, version: 2 }))
    expect(await call()).toMatch(/^7: .*has version 2/)
    writeFileSync(file, JSON.stringify(record).slice(0, -2))
    expect(await call()).toMatch(refusal)
    await run("trust")
    expect(await call()).toBe("theirs")
  })
})
