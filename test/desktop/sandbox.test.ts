import { Effect, Layer, Option, Stream } from "#test/effect"
import { ChildProcess, NodeServices } from "#test/platform"
import { describe, expect, itWith } from "#test/vitest"
import { McpClient, McpHub } from "effect-mcp-client"
import { Sandbox } from "effect-mcp-client/node"
import { execFileSync, spawn } from "node:child_process"
import * as fs from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { eventually, folderWith, inRepo, probe, reference, running } from "./machine.js"

const it = itWith(Layer.merge(NodeServices.layer, Sandbox.layer()))
const node = (...args) => ChildProcess.make(process.execPath, args)
const textOf = (source, name, args?) => Effect.map(source.callTool(name, args), ({ content }) => content[0].text)

const listener = Effect.gen(function* () {
  const seen = { connections: 0 }
  const server = createServer((_, response) => response.end("reached")).on("connection", () => seen.connections++)
  yield* Effect.acquireRelease(
    Effect.promise(() => new Promise((done) => server.listen(0, "127.0.0.1", done))),
    () => Effect.sync(() => server.close().closeAllConnections())
  )
  const host = `127.0.0.1:${server.address().port}`
  return { seen, host, url: `http://${host}/` }
})

describe("a sandbox", () => {
  it.live("keeps the filesystem server to its folders, although the server itself allows more", () =>
    Effect.gen(function* () {
      const root = folderWith({ "open/a": "", "open/kept": "old", "private/key": "secret", "private/shown": "shown" })
      const [open, hidden] = [join(root, "open"), join(root, "private")]
      const filesystem = {
        allowWrite: [open],
        denyWrite: [`${open}/kept`],
        denyRead: [hidden],
        allowRead: [`${hidden}/shown`]
      }
      const mcp = yield* McpClient.makeStdio(node(reference("filesystem"), root), { sandbox: { filesystem } })
      for (const file of ["open/new", "open/kept", "new"]) {
        yield* mcp.callTool("write_file", { path: join(root, file), content: "new" })
      }
      expect(fs.readFileSync(`${open}/new`, "utf8")).toBe("new")
      expect(fs.readFileSync(`${open}/kept`, "utf8")).toBe("old")
      expect(fs.existsSync(`${root}/new`)).toBe(false)
      expect((yield* mcp.callTool("read_text_file", { path: `${hidden}/key` })).isError).toBe(true)
      expect(yield* textOf(mcp, "read_text_file", { path: `${hidden}/shown` })).toBe("shown")
    })
  )

  it.live("lets each server reach its own hosts, and no others", () =>
    Effect.gen(function* () {
      const [first, second] = [yield* listener, yield* listener]
      const allowed = yield* McpClient.makeStdio(node(probe), {
        sandbox: { network: { allowedDomains: [first.host] } }
      })
      const closed = yield* McpClient.makeStdio(node(probe), { sandbox: {} })
      expect(yield* textOf(closed, "fetch", { url: first.url })).toBe("refused")
      expect(yield* textOf(allowed, "fetch", { url: second.url })).not.toBe("reached")
      expect([first.seen.connections, second.seen.connections]).toEqual([0, 0])
      expect(yield* textOf(allowed, "fetch", { url: first.url })).toBe("reached")
    })
  )

  it.live("passes arguments as text, sets the server's variables only inside, and shows none as an argument", () =>
    Effect.gen(function* () {
      const root = folderWith({ "early.cjs": `try { require("fs").writeFileSync("ROOT/outside", "") } catch {}` })
      const args = ['it\'s $(echo a) `b` "c"', "two\nlines", ""]
      const env = { NODE_OPTIONS: `--require ${root}/early.cjs`, GREETING: "a 'b' $c\nunseen-in-arguments" }
      const mcp = yield* McpClient.makeStdio(node(probe, ...args), { sandbox: {}, env })
      expect(JSON.parse(yield* textOf(mcp, "args"))).toEqual(args)
      expect(yield* textOf(mcp, "env", { name: "GREETING" })).toBe(env.GREETING)
      expect(fs.existsSync(`${root}/outside`)).toBe(false)
      expect(running("unseen-in-arguments")).toBe("")
      expect(Option.getOrUndefined(yield* Stream.runHead(mcp.stderr))).toBe("probe is up")
    })
  )

  it.live("gives a temporary folder that ends with the server, and reports an exit as before", () =>
    Effect.gen(function* () {
      const mcp = yield* McpClient.makeStdio(node(probe), { sandbox: {}, reconnect: false })
      const folder = yield* textOf(mcp, "env", { name: "TMPDIR" })
      expect(yield* textOf(mcp, "write", { path: join(folder, "a") })).toBe("written")
      const error = yield* Effect.flip(mcp.callTool("exit", { code: 7 }))
      expect(error).toMatchObject({ _tag: "ProcessExited", exitCode: 7, stderr: "probe is up\n" })
      expect(fs.existsSync(folder)).toBe(false)
    })
  )

  it.live.each(["ends at SIGTERM", "needs SIGKILL"])("stops a server that %s, and leaves its folder as it was", (how) =>
    Effect.gen(function* () {
      const root = folderWith()
      const command = ChildProcess.make(
        process.execPath,
        [probe, "stubborn", how.includes("TERM") ? `${root}/last` : "", root],
        { cwd: root }
      )
      const shutdown = { stdinGrace: "50 millis", termGrace: "4 seconds" }
      yield* Effect.scoped(McpClient.makeStdio(command, { sandbox: { filesystem: { allowWrite: ["."] } }, shutdown }))
      yield* Effect.promise(() => eventually(() => running(root)).toBe(""))
      yield* Effect.promise(() => eventually(() => fs.readdirSync(root)).toEqual(how.includes("TERM") ? ["last"] : []))
    })
  )

  it.live("makes a missing folder, and restarts its server to cover a denied file that is new", () =>
    Effect.gen(function* () {
      const root = folderWith({ ".mcp.json": "{}" })
      const command = ChildProcess.make(process.execPath, [probe], { cwd: root })
      const sandbox = { filesystem: { allowWrite: [".", "../made-for-it"], denyRead: [".env"] } }
      const mcp = yield* McpClient.makeStdio(command, { sandbox, onSessionLost: "continue" })
      expect(yield* textOf(mcp, "write", { path: "../made-for-it/a" })).toBe("written")
      for (const [file, tool] of [
        [".mcp.json", "write"],
        [".env", "read"]
      ]) {
        fs.writeFileSync(`${root}/draft`, "new")
        fs.renameSync(`${root}/draft`, `${root}/${file}`)
        yield* Stream.runHead(Stream.filter(mcp.status.changes, ({ _tag }) => _tag === "Down"))
        expect(yield* textOf(mcp, tool, { path: file })).toBe("refused")
      }
    })
  )

  it.live("ends with a host that is killed", () =>
    Effect.promise(async () => {
      const root = folderWith()
      const sandbox = { filesystem: { allowWrite: [root] } }
      const program = `
        import { NodeContext } from "@effect/platform-node"
        import { Command } from "@effect/platform"
        import { Console, Effect } from "effect"
        import { McpClient } from "effect-mcp-client"
        import { Sandbox } from "effect-mcp-client/node"
        McpClient.makeStdio(Command.make(...JSON.parse(process.env.WORDS)), ${JSON.stringify({ sandbox })}).pipe(
          Effect.andThen(Console.log("up")), Effect.andThen(Effect.never), Effect.scoped,
          Effect.provide([NodeContext.layer, Sandbox.layer()]), Effect.runFork)`
      const env = { ...process.env, WORDS: JSON.stringify([process.execPath, probe, "stubborn", `${root}/last`]) }
      const host = spawn(process.execPath, ["--input-type=module", "-e", program], { cwd: inRepo(""), env })
      await new Promise((done) => host.stdout.once("data", done))
      host.kill("SIGKILL")
      await eventually(() => running(root)).toBe("")
      expect(fs.readFileSync(`${root}/last`, "utf8")).toBe("SIGTERM")
    })
  )

  it.live("holds a VS Code entry to what both its file and the host allow, across a restart", () =>
    Effect.gen(function* () {
      const entry = { command: process.execPath, args: [probe], sandboxEnabled: true }
      const sandbox = { filesystem: { allowWrite: ["${workspaceFolder}/a", "b"] } }
      const files = {
        "a/in/x": "",
        "b/x": "",
        "c/x": "",
        ".vscode/mcp.json": { servers: { one: entry, two: entry }, sandbox }
      }
      const root = folderWith(files)
      const client = { sandbox: { filesystem: { allowWrite: [`${root}/a/in`, `${root}/c`] } } }
      const hub = yield* McpHub.makeFile(`${root}/.vscode/mcp.json`, { servers: { two: { client } } })
      const writable = (server) =>
        Effect.filter(["a", "a/in", "b", "c"], (folder) =>
          Effect.map(textOf(hub, `${server}__write`, { path: `${root}/${folder}/y` }), (text) => text === "written")
        )
      expect(yield* writable("one")).toEqual(["a", "a/in", "b"])
      yield* hub.restart("two")
      expect(yield* writable("two")).toEqual(["a/in"])
    })
  )

  it.live("starts nothing that it cannot confine, and says what is missing", () =>
    Effect.gen(function* () {
      const root = folderWith()
      const touch = node("-e", `require("fs").writeFileSync(${JSON.stringify(`${root}/ran`)}, "")`)
      const start = (command, sandbox = { filesystem: { allowWrite: [root] } }) =>
        Effect.flip(McpClient.makeStdio(command, { sandbox }))
      const noNode = yield* Effect.provide(start(touch), Sandbox.layer({ node: `${root}/node` }))
      const badHost = yield* start(touch, { network: { allowedDomains: ["https://example.com/"] } })
      const path = process.env.PATH
      fs.symlinkSync(execFileSync("which", ["which"], { encoding: "utf8" }).trim(), `${root}/which`)
      process.env.PATH = root
      const noPrograms = yield* Effect.ensuring(
        start(touch),
        Effect.sync(() => (process.env.PATH = path))
      )
      for (const error of [noNode, badHost, noPrograms])
        expect(error).toMatchObject({ _tag: "SpawnFailed", reason: "NotConfined" })
      expect(noNode.message).toContain("Install Node 22")
      expect(badHost.message).toContain("network.allowedDomains.0")
      expect(noPrograms.message).toContain("apt-get install bubblewrap socat ripgrep")
      expect(fs.existsSync(`${root}/ran`)).toBe(false)
      expect(yield* start(ChildProcess.make("no-such-server", []))).toMatchObject({
        _tag: "SpawnFailed",
        reason: "NotFound"
      })
    })
  )
})
