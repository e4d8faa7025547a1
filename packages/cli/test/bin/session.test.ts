import { describe, expect, it } from "vitest"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import type { TestContext } from "vitest"
import { eventually, isAlive, real, unruly, unrulyEntry, user } from "./harness.js"

/** A user whose state and temporary folders are long and have spaces, and whose sessions end with the test. */
const owner = ({ onTestFinished }: TestContext, env: Record<string, string> = {}) => {
  const state = join(user().home, "a long name with spaces ".repeat(6).trim())
  fs.mkdirSync(state)
  const me = user({ XDG_STATE_HOME: state, TMPDIR: state, ...env })
  const folder = join(state, "effect-mcp-client/sessions")
  const names = () => (fs.existsSync(folder) ? fs.readdirSync(folder) : [])
  const commands: Array<ReturnType<typeof me.start>> = []
  const kept = (command: ReturnType<typeof me.start>) => (commands.push(command), command)
  onTestFinished(async () => {
    for (const { child } of commands) child.kill()
    await Promise.all(commands.map(({ done }) => done))
    for (const name of names()) await me.run("session", "stop", name)
    for (const pid of me.survivors()) process.kill(pid, "SIGKILL")
  })
  return {
    ...me,
    names,
    start: (...args: Array<string>) => kept(me.start(...args)),
    run: (...args: Array<string>) => kept(me.start(...args)).done,
    atTerminal: (...args: Array<string>) => kept(me.atTerminal(...args)),
    list: async () => JSON.parse((await me.run("session", "list", "--json")).stdout).sessions,
    record: (name: string) => {
      const text = fs.readFileSync(join(folder, name, fs.readdirSync(join(folder, name))[0]!), "utf8")
      return { text, ...JSON.parse(text) }
    }
  }
}

describe.skipIf(process.platform === "win32")("sessions", () => {
  it("keeps a real server's state between commands, and leaves nothing once stopped", async (test) => {
    const { list, names, record, run } = owner(test)
    const through = (...args: Array<string>) => run(...args, "--session", "demo")
    expect(await run("session", "start", "demo", ...real("everything"))).toMatchObject({ code: 0, stderr: "" })
    expect((await through("call", "toggle-simulated-logging")).stdout).toContain("Started")
    expect((await through("call", "toggle-simulated-logging")).stdout).toContain("Stopped")
    expect((await through("prompt", "args-prompt", "city=Oslo")).stdout).toContain("Oslo")
    expect((await through("read", "demo://resource/dynamic/text/{id}", "id=7")).stdout).toContain("Resource 7")
    expect(JSON.parse((await through("doctor", "--json")).stdout).ok).toBe(true)

    const { address, child, process: own } = record("demo")
    expect(await list()).toMatchObject([{ name: "demo", state: "running", pid: own.pid }])
    expect(fs.statSync(dirname(address)).mode & 0o777).toBe(0o700)
    expect(await run("session", "stop", "demo")).toEqual({ code: 0, stdout: "Stopped demo.\n", stderr: "" })
    expect([own.pid, child.pid].filter(isAlive)).toEqual([])
    expect([names(), fs.existsSync(dirname(address))]).toEqual([[], false])
    expect(await through("tools")).toMatchObject({ code: 2, stderr: expect.stringContaining('no session "demo"') })
  })

  it("relays progress, Ctrl-C, forms and changes, and the server outlives them", async (test) => {
    const { atTerminal, journal, run, start, survivors } = owner(test)
    await run("session", "start", "s", ...unruly())
    const asking = atTerminal("call", "asks", "--session", "s")
    await eventually(() => asking.seen.stdout.includes("Answer it?"))
    asking.child.stdin.write("y\nAda\n\n\n\ny\n")
    expect((await asking.done).stdout).toContain('"name":"Ada"')

    const hanging = atTerminal("call", "hangs", "--session", "s")
    await eventually(() => hanging.seen.stdout.includes("25%"))
    hanging.child.stdin.write("\u0003")
    expect((await hanging.done).code).toBe(130)
    await eventually(() => journal().some(({ method }) => method === "notifications/cancelled"))
    expect((await run("call", "hangs", "--timeout", "3s", "--session", "s")).code).toBe(5)

    const watching = start("watch", "--session", "s")
    await eventually(() => /tools: \d+ listed/.test(watching.seen.stdout) && watching.seen.stdout.includes("log info"))
    expect(survivors()).toHaveLength(1)
    await run("session", "stop", "s")
    expect((await watching.done).code).toBe(3)
  })

  it("keeps an entry's secrets and lists, and replaces a dead server only when asked", async (test) => {
    const key = "sk-0123456789abcdefghij"
    const { list, record, run, write } = owner(test, { API_KEY: key })
    write("mcp.json", { mcpServers: { one: { ...unrulyEntry("leaky"), disabledTools: ["big"] } } })
    await run("trust")
    const begin = () => run("session", "start", "s", "--server", "one", "--env", "API_KEY")
    await begin()
    const { process: own, text } = record("s")
    const argv = process.platform === "linux" ? fs.readFileSync(`/proc/${own.pid}/cmdline`, "utf8") : ""
    const failed = await run("call", "fails", "--verbose", "--session", "s")
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining("the key <redacted> was refused") })
    expect(text + argv + failed.stderr).not.toContain(key)
    expect((await run("call", "big", "--session", "s")).stderr).toContain("turns off the tool")

    expect(await run("call", "dies", "--session", "s")).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("code 3")
    })
    expect(await list()).toMatchObject([{ state: "down", error: expect.stringContaining("code 3") }])
    expect((await begin()).stdout).toContain("Started")
    expect(isAlive(own.pid)).toBe(false)
  })

  it("passes a large integer on as it was typed and as it was sent, as a command of its own does", async (test) => {
    const { run } = owner(test)
    const mirror = ["--", process.execPath, join(import.meta.dirname, "../fixtures/mirror.mjs")]
    const id = "9007199254740993"
    await run("session", "start", "s", ...mirror)
    for (const server of [mirror, ["--session", "s"]]) {
      const { stdout } = await run(
        "call",
        "mirror",
        `id=${id}`,
        `ref=${id}`,
        "--args",
        `{"any":[${id}]}`,
        "--json",
        ...server
      )
      expect(stdout.replace(/\s/g, "")).toContain(`{"any":[${id}],"id":${id},"ref":"${id}"}`)
    }
  })

  it("gives two starts at once one session, also in place of one that was killed", async (test) => {
    const { list, names, record, run, survivors } = owner(test)
    const begin = () => run("session", "start", "s", ...unruly("lingers", "parent"))
    const kill = async () => {
      const { pid } = record("s").process
      process.kill(pid, "SIGKILL")
      await eventually(() => !isAlive(pid))
    }
    await begin()
    await kill()
    const outputs = (await Promise.all([begin(), begin()])).map(({ stdout }) => stdout)
    expect(outputs.toSorted()).toEqual(["Started s. Use it with --session s.\n", "s is running already.\n"])
    await eventually(() => survivors().length === 2)
    expect((await run("session", "start", "s", ...unruly())).code).toBe(2)

    await kill()
    expect(await list()).toMatchObject([{ name: "s", state: "killed" }])
    expect(names()).toEqual([])
    await eventually(() => survivors().length === 0)
  })

  it("gives a form to no command while the server may be busy with another's call, and says so", async (test) => {
    const { journal, run, start, write } = owner(test)
    write("mcp.json", { mcpServers: { one: { ...unrulyEntry("finishes"), timeout: 1 } } })
    await run("session", "start", "s", "--config", "mcp.json", "--server", "one")
    const through = ["--timeout", "50s", "--session", "s"]
    const hanging = start("call", "hangs", "--answer", "name=Eve", ...through)
    await eventually(() => journal().some(({ params }) => params?.name === "hangs"))
    const ask = () => run("call", "asks", "--answer", "name=Ada", ...through)
    const declined = { stdout: 'got {"action":"decline"}\n', stderr: expect.stringContaining("say which command") }
    expect(await ask()).toMatchObject(declined)
    hanging.child.kill("SIGINT")
    await hanging.done
    expect(await ask()).toMatchObject(declined)
    await run("call", "typed", ...through)
    expect((await ask()).stdout).toContain('"name":"Ada"')
  })

  it("lists one whose socket is gone as unreachable, and still stops it", async (test) => {
    const { list, names, record, run, survivors } = owner(test)
    await run("session", "start", "s", ...unruly())
    const { address, process: own } = record("s")
    fs.rmSync(address)
    expect(await list()).toMatchObject([{ state: "unreachable", error: expect.stringContaining("session stop s") }])
    expect((await run("session", "stop", "s")).code).toBe(0)
    expect([names(), survivors(), isAlive(own.pid)]).toEqual([[], [], false])
  })

  it("leaves nothing after an idle time, a failed start or an interrupted one", async (test) => {
    const { journal, names, run, start, survivors } = owner(test)
    const starting = start("session", "start", "s", ...unruly("mute"))
    await eventually(() => journal().length > 0)
    starting.child.kill("SIGINT")
    expect((await starting.done).code).toBe(130)
    expect([names(), survivors()]).toEqual([[], []])

    const crashed = await run("session", "start", "s", ...unruly("crash"))
    expect(crashed).toMatchObject({ code: 3, stderr: expect.stringContaining("cannot find the database") })
    expect(names()).toEqual([])

    expect((await run("session", "start", "s", "--idle-timeout", "100ms", ...unruly())).code).toBe(0)
    await eventually(() => names().length + survivors().length === 0)
  })

  it.for([
    [["session", "start", "s"], "Name a server"],
    [["session", "start", "../s", ...unruly()], "needs a name"],
    [["session", "stop", "s", "--server", "one"], '--server goes with "session start"'],
    [["tools", "--session", "s", "--env", "A=b"], '--env goes with "session start"'],
    [["tools", "--session", "s", ...unruly()], "only one server"]
  ] as const)("refuses mistake %#", async ([args, text], test) => {
    expect(await owner(test).run(...args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(text) })
  })
})
