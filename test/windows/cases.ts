/** What only Windows can show. `run.ts` bundles this, and runs it in a folder that holds the `.cjs` files. */
import { Effect } from "#test/effect"
import { ChildProcess, NodeServices } from "#test/platform"
import { McpClient, OAuthStore } from "effect-mcp-client"
import assert from "node:assert/strict"
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { test } from "node:test"
import { commandLine } from "../../packages/jsonrpc/src/internal/process/windows.js"

assert.equal(process.platform, "win32")

const server = resolve("server.cjs")
const folder = mkdtempSync(resolve("a (folder) "))

const write = (path, text) => {
  mkdirSync(dirname(join(folder, path)), { recursive: true })
  writeFileSync(join(folder, path), text)
  return join(folder, path)
}

const launcher = write("bin/launch.cmd", `@"${process.execPath}" "${server}" %*\r\n`)

const run = (effect) => effect.pipe(Effect.scoped, Effect.provide(NodeServices.layer), Effect.runPromise)

const ask = (command, options?) =>
  McpClient.makeStdio(command, options).pipe(
    Effect.flatMap((mcp) => mcp.callTool("self")),
    Effect.map((result) => result.structuredContent)
  )

const isRunning = (pid) => {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

test("a bare name is found along PATH, and its arguments arrive whole", async () => {
  const args = ["a b", "", 'say "hi"', "end\\", "%OS%", "a&b", "line\nbreak", "世界"]
  const self = await run(ask(ChildProcess.make("node", [server, ...args], { cwd: folder })))
  assert.deepEqual([self.args, self.cwd], [args, folder])
})

test("npx runs a package, and not an npx.cmd in the working directory", async () => {
  write("project/npx.cmd", "@exit 7\r\n")
  write("project/package.json", JSON.stringify({ name: "project" }))
  write("project/node_modules/.bin/self", "")
  copyFileSync(launcher, join(folder, "project/node_modules/.bin/self.cmd"))
  const command = ChildProcess.make("npx", ["--offline", "self", "a b"], { cwd: join(folder, "project") })
  assert.deepEqual((await run(ask(command))).args, ["a b"])
})

test("a batch file passes its arguments on as text", async () => {
  const args = ["a b", "", 'say "hi"', "end\\", 'a\\"b', "a&b|c<d>e^f(g)", '"&echo x>injected&"', "!OS!", "世界"]
  assert.deepEqual((await run(ask(ChildProcess.make(launcher, args)))).args, args)
  assert.ok(!existsSync("injected"))
})

// Unlike Windows, Wine expands a batch file's `%*` a second time, so this case goes through cmd.exe alone.
test("cmd.exe leaves percent signs as they are", async () => {
  const args = ["%OS%", "100%", "%%", "a%20b%20c"]
  const line = commandLine(process.execPath, [server, ...args])
  assert.deepEqual((await run(ask(ChildProcess.make(line, [], { shell: "cmd.exe" })))).args, args)
})

test("a bare name that is only in the working directory is not found", async () => {
  const cwd = dirname(write("planted/script.cmd", "@exit 7\r\n"))
  copyFileSync(process.env.COMSPEC, join(cwd, "program.exe"))
  for (const name of ["script", "script.cmd", "program", "program.exe"]) {
    assert.equal(
      (await run(Effect.flip(ask(ChildProcess.make(name, ["/c", "exit"], { cwd }))))).reason,
      "NotFound",
      name
    )
  }
})

test("a command that cannot start says why", async () => {
  const reasonOf = async (...command) => (await run(Effect.flip(ask(ChildProcess.make(...command))))).reason
  assert.equal(await reasonOf("no-such-server"), "NotFound")
  assert.equal(await reasonOf(join(folder, "missing.cmd")), "NotFound")
  assert.equal(await reasonOf(launcher, ["a\nb"]), "InvalidCommand")
  assert.equal(await reasonOf("node", [], { cwd: join(folder, "missing") }), "BadWorkingDirectory")
  assert.equal(await reasonOf("node", [], { cwd: server }), "BadWorkingDirectory")
  assert.equal(await reasonOf(server), "NotExecutable")
})

test("a crash gives its exit code and stderr", async () => {
  const error = await run(Effect.flip(ask(ChildProcess.make(write("crash.cmd", "@echo no key>&2\r\n@exit 3\r\n")))))
  assert.deepEqual([error._tag, error.exitCode, error.stderr.trim()], ["ProcessExited", 3, "no key"])
})

test("a server gets the system's variables and those named, in any letter case, and no other", async () => {
  Object.assign(process.env, { HOST_SECRET: "hunter2", Wanted: "yes" })
  const { env } = await run(ask(ChildProcess.make("node", [server]), { inheritEnv: ["WANTED"], env: { temp: folder } }))
  const named = (name) => Object.keys(env).flatMap((key) => (key.toUpperCase() === name ? [env[key]] : []))
  assert.deepEqual(["HOST_SECRET", "WANTED", "TEMP"].map(named), [[], ["yes"], [folder]])
  for (const name of ["PATH", "SYSTEMROOT", "APPDATA", "COMSPEC"]) assert.deepEqual(named(name), [process.env[name]])
})

const stay = { env: { STAY: "1" }, shutdown: { stdinGrace: 50, termGrace: "30 seconds" } }

test("closing ends a server that outlasts its input", async () => {
  assert.ok(!isRunning((await run(ask(ChildProcess.make("node", [server]), stay))).pid))
})

test("closing ends the server behind a batch file", async (t) => {
  // Windows finds a program in the working directory first. Servers do not inherit NODE_OPTIONS.
  copyFileSync(process.execPath, "taskkill.exe")
  process.env.NODE_OPTIONS = "--require ./taskkill.cjs"
  t.after(() => rmSync("taskkill.exe", { maxRetries: 10 }))
  assert.ok(!isRunning((await run(ask(ChildProcess.make(launcher), stay))).pid))
})

test("the token file is shared, replaced whole, and left without a lock or a draft", async () => {
  const path = join(folder, "state", "tokens.json")
  const url = "https://example.test/mcp"
  const client = { id: "app", source: "options", authMethod: "none" }
  const login = { issuer: url, tokenEndpoint: url, scopes: [], client, tokenType: "Bearer" }
  const withStore = (use) => Effect.provide(Effect.flatMap(OAuthStore.OAuthStore, use), OAuthStore.layerFile(path))
  const increment = withStore((store) =>
    store.update(url, (last) => Effect.succeed({ ...login, accessToken: `${Number(last?.accessToken ?? 0) + 1}` }))
  )
  const read = withStore((store) => store.get(url))
  const writers = Effect.all(Array(8).fill(increment), { concurrency: "unbounded" })
  // Windows refuses to replace a file while another handle has it open.
  await run(Effect.raceFirst(writers, Effect.forever(Effect.delay(read, 1))))
  assert.equal((await run(read)).accessToken, "8")
  assert.deepEqual(readdirSync(dirname(path)), ["tokens.json"])
})
