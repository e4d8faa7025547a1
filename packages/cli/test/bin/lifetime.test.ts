import { describe, expect, it } from "#test/vitest"
import { control, eventually, unruly, user } from "./harness.js"

const expectCancelled = ({ journal, survivors }: ReturnType<typeof user>) => {
  const sent = (name: string) => journal().findLast(({ method }) => method === name)
  expect(sent("notifications/cancelled")?.params).toMatchObject({ requestId: sent("tools/call")!.id })
  expect(survivors()).toEqual([])
}

describe("stopping", () => {
  it.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
    ["SIGHUP", 129]
  ] as const)("%s cancels the call on the wire and leaves no process", async (signal, code) => {
    const person = user()
    const { child, done } = person.start("call", "hangs", ...unruly())
    await eventually(() => person.journal().some(({ method }) => method === "tools/call"))
    child.kill(signal)
    expect(await done).toEqual({ code, stdout: "", stderr: "" })
    expectCancelled(person)
  })

  it("a second Ctrl-C does not abandon a stubborn server or its child", async () => {
    const person = user()
    const { child, done } = person.start("call", "hangs", ...unruly("stubborn", "parent"))
    for (const awaited of ["tools/call", "notifications/cancelled"]) {
      await eventually(() => person.journal().some(({ method }) => method === awaited))
      child.kill("SIGINT")
    }
    expect((await done).code).toBe(130)
    expectCancelled(person)
  })

  it("Ctrl-C ends a server that has not answered yet", async () => {
    const { journal, start, survivors } = user()
    const { child, done } = start("doctor", ...unruly("mute"))
    await eventually(() => journal().length > 1)
    child.kill("SIGINT")
    expect((await done).code).toBe(130)
    expect(survivors()).toEqual([])
  })

  it.each([
    ["hangs", "[######------------------]  25% a\\u001b]0;title"],
    ["asks", "Answer it?"]
  ])("the key Ctrl-C stops the tool %s at a terminal", async (tool, shown) => {
    const person = user()
    const { child, done, seen } = person.atTerminal("call", tool, ...unruly())
    await eventually(() => seen.stdout.includes(shown))
    child.stdin.write("\u0003")
    expect((await done).code).toBe(130)
    expectCancelled(person)
  })
})

describe("pipes", () => {
  it("gives a reader that starts late the whole of a large result", async () => {
    const { journal, start } = user()
    const { child, done } = start("call", "big", ...unruly())
    child.stdout.pause()
    await eventually(() => journal().length > 0 && child.stdout.readableLength > 0)
    child.stdout.resume()
    const { code, stdout } = await done
    expect([code, stdout.length]).toEqual([0, 4_800_000])
  })

  it("stops at Ctrl-C while its reader is stuck", async () => {
    const { start, survivors } = user()
    const { child, done } = start("call", "big", ...unruly())
    child.stdout.pause()
    await eventually(() => child.stdout.readableLength > 0)
    child.kill("SIGINT")
    expect((await done).code).toBe(130)
    expect(survivors()).toEqual([])
  })

  it.each([[["call", "big"]], [["watch", "tools"]]])("%j ends quietly when its reader leaves", async (args) => {
    const { start, survivors } = user()
    const { child, done } = start(...args, ...unruly("grows"))
    child.stdout.once("data", () => child.stdout.destroy())
    expect(await done).toMatchObject({ code: 0, stderr: "" })
    expect(survivors()).toEqual([])
  })
})

describe("watch", () => {
  it("prints changes and the log, and goes on after a crash", async () => {
    const { start, survivors } = user()
    const { child, done, seen } = start("watch", "--env", "API_KEY=sk-12345678", ...unruly("grows"))
    await eventually(() => /^tools: \+tool\d+/m.test(seen.stdout))
    process.kill(survivors()[0]!, "SIGKILL")
    await eventually(() => /^tools: .*-tool\d+/m.test(seen.stdout))
    child.kill("SIGINT")
    const { code, stderr, stdout } = await done
    expect(code).toBe(130)
    expect(stdout).toMatch(/^tools: 11 listed$/m)
    expect(stdout).toMatch(/^log info: hello .* <redacted>$/m)
    expect(stdout).not.toMatch(control)
    expect(stderr).toMatch(/^Reconnecting\. .*SIGKILL/)
    expect(survivors()).toEqual([])
  })

  it("restarts a server whose log alone is watched", async () => {
    const { start, survivors } = user()
    const { child, done, seen } = start("watch", "logs", ...unruly())
    await eventually(() => seen.stdout.includes("hello"))
    process.kill(survivors()[0]!, "SIGKILL")
    await eventually(() => seen.stdout.match(/hello/g)!.length === 2)
    child.kill("SIGINT")
    expect((await done).code).toBe(130)
  })
})
