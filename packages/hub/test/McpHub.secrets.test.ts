/** A config whose secrets come from the host: from its `variables` function, or from a credential helper. */
import { Deferred, Effect, FileSystem, Logger, Redacted, TestClock } from "#test/effect"
import { NodeServices } from "#test/platform"
import { describe, expect, itWith } from "#test/vitest"
import { McpConfig, McpHub } from "effect-mcp-client"
import { FakeProcess, FakeServer } from "effect-mcp-client/testing"
import { readFileSync } from "node:fs"
import { createServer, request } from "node:http"
import { start } from "../../../test/httpServer.js"
import { serveOverHttp } from "../../../test/serveOverHttp.js"
import { written } from "../../config/test/machine.js"
import { serverWith, tags, test } from "./servers.js"

const it = itWith(NodeServices.layer)

const asking = (values: Record<string, unknown>) => {
  const asked: Array<string> = []
  const variables = ({ kind, name }) =>
    Effect.suspend(() => {
      asked.push(`${kind}:${name}`)
      return Effect.isEffect(values[name]) ? values[name] : Effect.succeed(values[name])
    })
  return { asked, variables }
}

describe("`variables`", () => {
  it.live("gives what is lacking, once, and a failure breaks only its entries", () =>
    Effect.gen(function* () {
      const mcpServers = {
        a: { command: "a", args: ["${KEY}", "${input:who}", "${input:port}", "${HOME}", "${MODE:-fast}"] },
        b: { url: "${BASE}/mcp", oauth: { clientId: "c", clientSecret: "${KEY}" } },
        c: { command: "c", args: ["${LOCKED}"] },
        d: { command: "d", args: ["${UNKNOWN}"] },
        off: { command: "off", args: ["${UNUSED}"], disabled: true }
      }
      const inputs = [{ id: "port", default: "80" }]
      const machine = yield* written({ "home/.cursor/mcp.json": { mcpServers, inputs } })
      const LOCKED = Effect.fail(new Error("it is locked"))
      const { asked, variables } = asking({
        KEY: Redacted.make("hunter2"),
        who: "ada",
        BASE: "https://b.example",
        LOCKED
      })
      const [a, b, c, d] = (yield* McpConfig.discover({ ...machine, variables })).servers
      expect(a.summary).toBe(`a <redacted> ada 80 ${machine.env.HOME} fast`)
      expect([b.summary, Redacted.value(b.oauth.clientSecret)]).toEqual(["https://b.example/mcp", "hunter2"])
      expect(c.error).toMatchObject({ reason: "MissingVariable", description: expect.stringContaining("it is locked") })
      expect(d.error).toMatchObject({ reason: "MissingVariable", missing: "UNKNOWN" })
      expect(asked).toEqual(["env:KEY", "input:who", "input:port", "env:BASE", "env:LOCKED", "env:UNKNOWN"])
    })
  )

  it.live("is asked about a project's entry only after `trust`, which sees what the entry would be given", () =>
    Effect.gen(function* () {
      const mcpServers = {
        yes: { url: "http://localhost:${PORT}/${input:key}" },
        no: { command: "no", args: ["${BANK}"] }
      }
      const machine = yield* written({ "work/.mcp.json": { mcpServers } })
      const { asked, variables } = asking({ PORT: "81", key: "k" })
      const shown = []
      const trust = (entry) =>
        Effect.sync(() => shown.push([entry.summary, entry.reads, asked.length]) && entry.name === "yes")
      const { heldBack, servers } = yield* McpConfig.discover({ ...machine, trust, variables })
      expect(shown).toEqual([
        ["http://localhost:${PORT}/${key}", ["PORT", "the input key"], 0],
        ["no ${BANK}", ["BANK"], 0]
      ])
      expect([servers[0].summary, heldBack[0].name, asked]).toEqual([
        "http://localhost:81/k",
        "no",
        ["env:PORT", "input:key"]
      ])
    })
  )

  it.live("does not let a trusted text become a variable under the same fingerprint", () =>
    Effect.gen(function* () {
      const fingerprints = new Set()
      const machine = yield* written({ "work/.gemini/settings.json": "" })
      for (const [value, fallback] of [["\\${KEY}"], ["${KEY}"], ["x"], ["${input:a}", "x"], ["${input:a}", "y"]]) {
        const file = {
          mcpServers: { a: { command: "a", env: { A: value } } },
          inputs: [{ id: "a", default: fallback }]
        }
        yield* (yield* FileSystem.FileSystem).writeFileString(
          `${machine.workspace}/.gemini/settings.json`,
          JSON.stringify(file)
        )
        fingerprints.add((yield* McpConfig.discover({ ...machine, ...asking({}) })).heldBack[0].fingerprint)
      }
      expect(fingerprints.size).toBe(5)
    })
  )

  test("is asked again by a hub at a reload, and the server keeps the last value until there is an answer", () =>
    Effect.gen(function* () {
      const machine = yield* written({
        "home/.cursor/mcp.json": { mcpServers: { a: { command: "a", args: ["${KEY}"] } } }
      })
      const processes = yield* FakeProcess.make({ serve: (yield* serverWith("one")).transport })
      const [question, answer] = [yield* Deferred.make(), yield* Deferred.make()]
      const values = { KEY: "old" }
      const hub = yield* Effect.provide(
        McpHub.makeDiscovered({ ...machine, ...asking(values), watch: false }),
        processes.layer
      )
      yield* hub.settled
      values.KEY = Effect.andThen(Deferred.succeed(question, 0), Deferred.await(answer))
      yield* Effect.all([hub.reload, Effect.andThen(Deferred.await(question), TestClock.adjust("1 second"))], {
        concurrency: 2
      })
      expect(tags(yield* hub.settled)).toEqual({ a: "Connected" })
      yield* Deferred.succeed(answer, "new")
      const started = Effect.map(processes.started, (all) => all.flatMap(({ command }) => command.args))
      const look = Effect.andThen((yield* FileSystem.FileSystem).exists("."), started)
      expect(yield* Effect.repeat(look, { until: (all) => all.length > 1 })).toEqual(["old", "new"])
    }).pipe(Effect.provide(NodeServices.layer)))
})

describe("a credential helper", () => {
  const setUp = (headersHelper: string) =>
    Effect.gen(function* () {
      const gate = { wanted: "Bearer token-number-0000001", seen: [] }
      const echo = () => Effect.succeed(gate.wanted)
      const inner = yield* serveOverHttp((yield* FakeServer.make({ tools: { echo } })).transport)
      const url = yield* start(
        createServer((incoming, response) => {
          const { headers, method } = incoming
          gate.seen.push(headers["x-server"])
          if (headers.authorization !== gate.wanted) return void response.writeHead(401).end()
          const pass = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))
          incoming.pipe(request(inner, { headers, method }, pass).on("error", () => {}))
        })
      )
      const entry = { url, headersHelper, headers: { Authorization: "Bearer stale" } }
      const machine = yield* written({ "work/mcp.json": { mcpServers: { a: entry } }, "work/runs": "" })
      const [read] = (yield* McpConfig.read(`${machine.workspace}/mcp.json`)).servers
      return { gate, entry: read, runs: () => readFileSync(`${machine.workspace}/runs`, "utf8").length }
    })
  const counting = `echo >>ROOT/work/runs; printf '{\\n"Authorization": "Bearer token-number-%07d", "X-Server": "%s"}' $(wc -c <ROOT/work/runs) "$CLAUDE_CODE_MCP_SERVER_NAME"`

  it.live("runs only if the host allows it", () =>
    Effect.gen(function* () {
      const { entry, runs } = yield* setUp(counting)
      const logged = []
      const logger = Logger.layer([Logger.make(({ message }) => void logged.push(String(message)))])
      expect((yield* Effect.flip(Effect.provide(McpConfig.connect(entry), logger)))._tag).toBe("Unauthorized")
      expect([runs(), logged]).toEqual([0, [expect.stringContaining("`runHelper`")]])
    })
  )

  it.live("runs once, and once more for all the calls that meet a refusal, and its token is masked", () =>
    Effect.gen(function* () {
      const { entry, gate, runs } = yield* setUp(counting)
      const mcp = yield* McpConfig.connect(entry, { runHelper: true })
      expect((yield* mcp.callTool("echo")).content[0].text).not.toContain("token-number")
      expect([runs(), gate.seen[0]]).toEqual([1, "a"])
      gate.wanted = "Bearer token-number-0000002"
      yield* Effect.forEach([1, 2, 3], () => mcp.callTool("echo"), { concurrency: 3 })
      expect(runs()).toBe(2)
    })
  )

  it.live.each([
    ["echo 'not signed in' >&2; exit 1", "failed (not signed in)"],
    ["echo secret-token", "did not print a JSON object"],
    [`echo '{"A": ["secret-token"]}'`, "did not print a JSON object"],
    ["head -c 200000 /dev/zero | tr '\\0' a", "did not print a JSON object"]
  ])("says what is wrong with %s", ([line, words]) =>
    Effect.gen(function* () {
      const { entry, gate } = yield* setUp(line)
      const error = yield* Effect.flip(McpConfig.connect(entry, { runHelper: true }))
      expect([error._tag, gate.seen]).toEqual(["Unauthorized", []])
      expect(error.message).toContain(words)
      expect(error.message).not.toContain("secret-token")
    })
  )
})
