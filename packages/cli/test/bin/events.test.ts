import { describe, expect, it } from "#test/vitest"
import { control, eventually, inRepo, unruly, user } from "./harness.js"

const clock = ["--", process.execPath, inRepo("test/interop/servers/events.mjs"), "--log", "log"]

const linesOf = (stdout: string) => stdout.split("\n").slice(0, -1)

/** The server has one event for each byte of its log. */
const withLog = (log: string) => {
  const person = user()
  person.write("log", log)
  return person
}

describe("events", () => {
  it("lists the types", async () => {
    const { run } = withLog("")
    expect((await run("events", ...clock)).stdout).toMatch(/^tick\(region\) \[.*push.*\]\n$/)
    expect(JSON.parse((await run("events", "--json", ...clock)).stdout)).toMatchObject({ events: [{ name: "tick" }] })
  })

  it.each(["push", "poll"])("prints them by %s from a cursor, until Ctrl-C", async (delivery) => {
    const { start, write } = withLog("..")
    const flags = ["--json", "--cursor", "1", "--delivery", delivery]
    const { child, done, seen } = start("events", "tick", "region=007", ...flags, ...clock)
    await eventually(() => linesOf(seen.stdout).length === 1)
    write("log", "...")
    await eventually(() => linesOf(seen.stdout).length === 2)
    child.kill("SIGINT")
    const { code, stderr, stdout } = await done
    expect({ code, stderr }).toEqual({ code: 130, stderr: "" })
    expect(linesOf(stdout).map((line) => JSON.parse(line))).toMatchObject([
      { event: "event", name: "tick", eventId: "e1", data: { n: 1, region: "007" } },
      { event: "event", eventId: "e2", cursor: "3" }
    ])
  })

  it("escapes a server's text, and ends when nobody reads", async () => {
    const { start, write } = withLog(".")
    const { child, done, seen } = start("events", "tick", "region=\u001b[2J\u202e", "--cursor", "0", ...clock)
    await eventually(() => seen.stdout.endsWith("\n"))
    expect(seen.stdout).toMatch(/^\S+ tick {"n":0,"region":"\\u001b\[2J\\u202e"}\n$/)
    expect(seen.stdout).not.toMatch(control)
    child.stdout.destroy()
    write("log", "..")
    expect(await done).toMatchObject({ code: 0, stderr: "" })
  })

  it("shows a gap, and notes an event that it skips", async () => {
    const { start, write } = user()
    const complete = (result: object) =>
      JSON.stringify({ resultType: "complete", ttlMs: 0, cacheScope: "private", ...result })
    const capabilities = { extensions: { "io.modelcontextprotocol/events": {} } }
    write("server.json", {
      "server/discover": complete({ supportedVersions: ["2026-07-28"], capabilities }),
      "events/list": complete({ events: [{ name: "tick", delivery: ["poll"] }] }),
      "events/poll": complete({ events: [{ eventId: "bad" }], cursor: "1", truncated: true, nextPollMs: 60_000 })
    })
    const server = ["--", process.execPath, inRepo("packages/cli/test/fixtures/canned.mjs"), "server.json"]
    for (const [flags, gap] of [
      [[], "gap: events may"],
      [["--json"], '{"event":"gap","cursor":']
    ] as const) {
      const { child, done, seen } = start("events", "tick", ...flags, ...server)
      await eventually(() => seen.stdout.includes(gap) && seen.stderr.includes('skipped the event "bad"'))
      child.kill("SIGINT")
      await done
    }
  })

  it("refuses an unknown type, arguments that do not fit, and a server with no events", async () => {
    const { run } = withLog("")
    const saying = (code: number, text: string) => ({ code, stdout: "", stderr: expect.stringContaining(text) })
    expect(await run("events", "tock", ...clock)).toEqual(saying(2, 'Did you mean "tick"?'))
    expect(await run("events", "tick", ...clock)).toEqual(saying(2, "do not fit tick(region)"))
    expect(await run("events", ...unruly())).toEqual(saying(6, "does not offer"))
  })
})
