/** One hub over all of a person's configs, while they change. */
import { Deferred, Effect, Fiber, FileSystem, Logger, TestClock } from "#test/effect"
import { idle } from "#test/idle"
import { NodeFileSystem, NodePath } from "#test/platform"
import { describe, expect } from "#test/vitest"
import { McpConfig, McpHub } from "effect-mcp-client"
import * as FakeProcess from "effect-mcp-client/testing/FakeProcess"
import { dirname, join } from "node:path"
import { type Files, written } from "../../config/test/machine.js"
import { listed, open, serverWith, tags, test, text } from "./servers.js"

const servers = (mcpServers: object) => ({ mcpServers })
const status = (hub: McpHub.McpHub) => Effect.map(hub.settled, tags)
const platform = [NodeFileSystem.layer, NodePath.layer] as const

const setUp = (files: Files) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const machine = yield* written(files)
    const at = (file: string) => join(dirname(machine.workspace), file)
    const server = yield* serverWith("one")
    const processes = yield* FakeProcess.make({ serve: server.transport })
    const logged: Array<unknown> = []
    const logger = Logger.layer([Logger.make(({ message }) => void logged.push(...[message].flat()))])
    const start = <E = never>(options?: McpHub.DiscoveredOptions<E>) =>
      Effect.provide(McpHub.makeDiscovered({ ...machine, ...options }), [processes.layer, logger, ...platform])
    const save = (file: string, content: string | object) =>
      Effect.andThen(
        fs.makeDirectory(dirname(at(file)), { recursive: true }),
        fs.writeFileString(at(file), typeof content === "string" ? content : JSON.stringify(content))
      )
    /** Lets the hub look at its files until something is so. Time stands still while a server starts. */
    const eventually = (hub: McpHub.McpHub, isSo: Effect.Effect<boolean>) => {
      const look = Effect.all([hub.settled, TestClock.adjust("2 seconds"), fs.exists(at("."))])
      return Effect.repeat(Effect.andThen(look, isSo), { until: (done) => done })
    }
    const has = (hub: McpHub.McpHub, name: string) => Effect.map(hub.status.get, (all) => all.has(name))
    const started = Effect.map(processes.started, (all) => all.map(({ command }) => command.command))
    return { at, eventually, fs, has, logged, processes, save, server, start, started }
  }).pipe(Effect.provide(NodeFileSystem.layer))

describe("a discovered hub", () => {
  test("merges the user's files, and holds back the project's with a warning", () =>
    Effect.gen(function* () {
      const { logged, start, started } = yield* setUp({
        "home/.claude.json": servers({ a: { command: "a" } }),
        "home/.codex/config.toml": '[mcp_servers.b]\ncommand = "b"',
        "home/.cursor/mcp.json": "{",
        "work/.mcp.json": servers({ a: { command: "other" } })
      })
      expect(yield* listed(yield* start())).toEqual(["a__one", "b__one"])
      expect((yield* started).toSorted()).toEqual(["a", "b"])
      expect(logged).toEqual([expect.stringMatching(/left out.*\.cursor/), expect.stringMatching(/"a" is held back/)])
    }))

  test("asks about an entry once, whatever the answer, and again when it changes", () =>
    Effect.gen(function* () {
      const project = { yes: { command: "yes" }, no: { command: "no" } }
      const { eventually, has, save, start, started } = yield* setUp({ "work/.mcp.json": servers(project) })
      const asked: Array<string> = []
      const trust = (entry: McpConfig.Entry) =>
        Effect.sync(() => {
          asked.push(entry.name)
          return entry._tag === "Stdio" && entry.command === "yes"
        })
      const hub = yield* start({ trust })
      yield* hub.reload
      yield* save("home/.cursor/mcp.json", servers({ mine: { command: "mine" } }))
      yield* eventually(hub, has(hub, "mine"))
      expect([asked, yield* status(hub)]).toEqual([["yes", "no"], { yes: "Connected", mine: "Connected" }])
      yield* save("work/.mcp.json", servers({ ...project, yes: { command: "changed" } }))
      yield* eventually(
        hub,
        Effect.map(has(hub, "yes"), (isThere) => !isThere)
      )
      expect(asked).toEqual(["yes", "no", "yes"])
      expect(yield* started).toEqual(["yes", "mine"])
    }))

  test("fails with a first question, and outlasts a later one that fails", () =>
    Effect.gen(function* () {
      const { save, start } = yield* setUp({})
      const trust = () => Effect.fail("quit")
      const hub = yield* start({ trust, watch: false })
      yield* save("work/.mcp.json", servers({ theirs: { command: "theirs" } }))
      yield* save("home/.claude.json", servers({ mine: { command: "mine" } }))
      yield* hub.reload
      expect(yield* status(hub)).toEqual({ mine: "Connected" })
      expect(yield* Effect.flip(start({ trust }))).toBe("quit")
    }))

  test("follows other changes while a question is open, and takes up its entry with the answer", () =>
    Effect.gen(function* () {
      const { eventually, has, logged, save, start, started } = yield* setUp({})
      const answer = yield* Deferred.make<boolean>()
      const asked: Array<unknown> = []
      const trust = (entry: McpConfig.Entry) =>
        Effect.andThen(
          Effect.sync(() => asked.push(entry._tag === "Stdio" && entry.command)),
          Deferred.await(answer)
        )
      const hub = yield* start({ trust })
      for (const command of ["old", "new"]) {
        yield* save("work/.mcp.json", servers({ theirs: { command } }))
        yield* save("home/.claude.json", servers({ [command]: { command: "mine" } }))
        yield* eventually(hub, has(hub, command))
      }
      yield* hub.reload
      expect(yield* status(hub)).toEqual({ new: "Connected" })
      yield* Deferred.succeed(answer, true)
      yield* eventually(hub, has(hub, "theirs"))
      yield* hub.settled
      expect([asked, yield* started, logged]).toEqual([["old", "new"], ["mine", "mine", "new"], []])
    }))

  test("runs no server that a broken file may switch off", () =>
    Effect.gen(function* () {
      const { logged, start, started } = yield* setUp({
        "home/.gemini/settings.json": servers({ a: { command: "a" } }),
        "home/.gemini/mcp-server-enablement.json": "{"
      })
      expect([yield* status(yield* start()), yield* started]).toEqual([{ a: "Down" }, []])
      expect(logged.at(-1)).toMatch(/may switch it off.*mcp-server-enablement/)
    }))

  test("follows an env file and a folder of extensions, and leaves a failed server alone", () =>
    Effect.gen(function* () {
      const { eventually, has, processes, save, start } = yield* setUp({
        "home/.cursor/mcp.json": servers({ a: { command: "a", envFile: "ROOT/home/a.env" }, bad: { command: 1 } })
      })
      const hub = yield* start({ include: ["gemini-extensions"] })
      const before = yield* hub.settled
      expect(tags(before)).toEqual({ a: "Down", bad: "Down" })
      yield* save("home/a.env", "V=1")
      yield* eventually(
        hub,
        Effect.map(processes.started, (all) => all.length > 0)
      )
      yield* save("home/.gemini/extensions/x/gemini-extension.json", servers({ x: { command: "x" } }))
      yield* eventually(hub, has(hub, "x"))
      expect(yield* status(hub)).toEqual({ a: "Connected", bad: "Down", x: "Connected" })
      expect((yield* hub.settled).get("bad")).toBe(before.get("bad"))
    }))

  test("keeps what a broken file last held, and drops what a deleted one did", () =>
    Effect.gen(function* () {
      const { at, eventually, fs, has, logged, save, start, started } = yield* setUp({
        "home/.cursor/mcp.json": servers({ a: { command: "a" } }),
        "work/.mcp.json": servers({ off: { command: "off" } }),
        "work/.claude/settings.json": { disabledMcpjsonServers: ["off"] }
      })
      const hub = yield* start({ trust: true })
      yield* save("home/.cursor/mcp.json", "{")
      yield* save("work/.claude/settings.json", "{")
      yield* save("home/.claude.json", servers({ b: { command: "b" } }))
      yield* eventually(hub, has(hub, "b"))
      yield* hub.reload
      expect(yield* status(hub)).toEqual({ off: "Disabled", a: "Connected", b: "Connected" })
      expect(yield* started).toEqual(["a", "b"])
      expect(logged).toEqual(Array(2).fill(expect.stringContaining("as it last was")))
      yield* fs.remove(at("home/.cursor/mcp.json"))
      yield* eventually(
        hub,
        Effect.map(has(hub, "a"), (isThere) => !isThere)
      )
    }))

  test("gives a server its own client options, over those for all", () =>
    Effect.gen(function* () {
      const { server, start } = yield* setUp({
        "home/.claude.json": servers({ a: { command: "a" }, b: { command: "b" } })
      })
      yield* server.setTool("one", () => Effect.delay(Effect.succeed("late"), "30 seconds"))
      const hub = yield* start({ client: { timeout: "10 seconds" }, servers: { a: { client: { timeout: "1 hour" } } } })
      const calls = yield* Effect.forkChild(
        Effect.all([text(hub, "a__one"), Effect.flip(text(hub, "b__one"))], { concurrency: 2 })
      )
      yield* server.awaitCall("tools/call", 2)
      yield* idle
      yield* TestClock.adjust("30 seconds")
      expect(yield* Fiber.join(calls)).toMatchObject(["late", { _tag: expect.stringContaining("Time") }])
    }))

  test("takes up what `McpConfig.add` and `remove` write, and keeps a server off through that", () =>
    Effect.gen(function* () {
      const { at, start, started } = yield* setUp({})
      const hub = yield* start({ watch: false })
      const file = at("home/.cursor/mcp.json")
      const edit = <E, R>(change: Effect.Effect<void, E, R>) => Effect.andThen(change, hub.reload)
      yield* edit(McpConfig.add(file, "a", { command: "first" }))
      expect(yield* text(hub, "a__one")).toBe("one")
      yield* hub.disable("a")
      yield* edit(McpConfig.remove(file, "a"))
      expect(yield* status(hub)).toEqual({})
      yield* edit(McpConfig.add(file, "a", { command: "second" }))
      expect(yield* status(hub)).toEqual({ a: "Disabled" })
      yield* hub.enable("a")
      expect([yield* listed(hub), yield* started]).toEqual([["a__one"], ["first", "second"]])
      yield* hub.disable("a")
      yield* edit(McpConfig.remove(file, "a"))
      yield* hub.enable("a")
      yield* edit(McpConfig.add(file, "a", { command: "third" }))
      expect(yield* status(hub)).toEqual({ a: "Connected" })
    }).pipe(Effect.provide(platform)))
})

describe("`disable` and `enable`", () => {
  test("stop and start a server from code, and `remove` forgets the choice", () =>
    Effect.gen(function* () {
      const server = yield* serverWith("one")
      const hub = yield* McpHub.make({ a: { connect: server.transport, disabled: true } })
      yield* hub.enable("a")
      expect(yield* listed(hub)).toEqual(["a__one"])
      const running = (yield* hub.settled).get("a")
      yield* hub.enable("a")
      expect((yield* hub.status.get).get("a")).toBe(running)
      yield* hub.disable("a")
      yield* hub.add("a", server.transport)
      expect([yield* open(server), yield* listed(hub)]).toEqual([0, []])
      expect(yield* Effect.flip(hub.restart("a"))).toMatchObject({ reason: "Disabled" })
      yield* hub.remove("a")
      expect(yield* Effect.flip(hub.disable("a"))).toMatchObject({ _tag: "ServerUnavailable", reason: "Unknown" })
      yield* hub.add("a", server.transport)
      expect(yield* listed(hub)).toEqual(["a__one"])
    }))

  test("leave off what a file disables, until the file allows it", () =>
    Effect.gen(function* () {
      const { save, start } = yield* setUp({ "home/.claude.json": servers({ a: { command: "a", disabled: true } }) })
      const hub = yield* start({ watch: false, servers: { a: { disabled: true } } })
      expect(yield* Effect.flip(hub.enable("a"))).toMatchObject({ reason: "Disabled" })
      expect(yield* status(hub)).toEqual({ a: "Disabled" })
      yield* save("home/.claude.json", servers({ a: { command: "a" } }))
      yield* hub.reload
      expect(yield* status(hub)).toEqual({ a: "Connected" })
    }))
})
