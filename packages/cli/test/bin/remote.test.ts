import { describe, expect, it } from "#test/vitest"
import { Effect } from "#test/effect"
import { FakeServer } from "effect-mcp-client/testing"
import { execFile, execFileSync } from "node:child_process"
import { readFileSync, statSync } from "node:fs"
import { type AddressInfo, connect, createServer, type Server } from "node:net"
import { pipeline } from "node:stream"
import { createServer as createTlsServer } from "node:tls"
import { promisify } from "node:util"
import { listen, listenForSockets, start } from "../../../../test/httpServer.js"
import { servers } from "../../../../test/interop/oauth/provider.js"
import { serveOverHttp } from "../../../../test/serveOverHttp.js"
import { eventually, inRepo, user } from "./harness.js"

/** Plays the person who opens the URL that the command has printed. */
const visit = async (screen: () => string) => {
  const link = () => /(?:browser:\s+|, open )(http:\S+)\s/.exec(screen())?.[1]
  await eventually(link)
  await promisify(execFile)(process.execPath, [inRepo("test/interop/servers/oauth-browser.mjs"), link()!])
}

const logIn = (person: ReturnType<typeof user>, ...args: Array<string>) => {
  const { done, seen } = person.start("login", "--no-browser", ...args)
  return visit(() => seen.stderr).then(() => done)
}

const withServers = (test: (world: Effect.Success<typeof servers>) => Promise<void>) => () =>
  Effect.flatMap(servers, (world) => Effect.promise(() => test(world)))

describe("a remote server", () => {
  it.live("is reached over a WebSocket, in the revision that is asked for", () =>
    Effect.gen(function* () {
      const url = yield* listenForSockets((socket) =>
        socket.on("message", (data: Buffer) => {
          const { id, params } = JSON.parse(data.toString())
          const result = { ...params, serverInfo: { name: "socket", version: "1" } }
          if (id !== undefined) socket.send(JSON.stringify({ jsonrpc: "2.0", id, result }))
        })
      )
      const result = yield* Effect.promise(() => user().run("doctor", "--url", url, "--protocol", "2025-03-26"))
      expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("socket 1 speaks 2025-03-26") })
    })
  )

  it.live(
    "is logged in to as the client that is named, and not on a port that is taken",
    withServers(async ({ url }) => {
      const person = user()
      const { child, done, seen } = person.start("login", "--no-browser", "--url", url, "--client-id", "mine")
      await eventually(() => seen.stderr.includes("client_id=mine&"))
      child.kill("SIGINT")
      await done
      const taken = await person.run("login", "--no-browser", "--url", url, "--callback-port", new URL(url).port)
      expect(taken).toMatchObject({ code: 4, stderr: expect.stringMatching(/EADDRINUSE|in use/) })
    })
  )

  it.live("gets the headers, which errors and doctor never show", () =>
    Effect.gen(function* () {
      const origin = yield* listen(({ headers }, response) =>
        response.writeHead(500).end(`saw ${headers.authorization} and ${String(headers["x-team"])}`)
      )
      const server = ["--url", `${origin}/mcp?token=inTheQuery`, "--header", "Authorization: Bearer t0ps3cret"]
      const run = (command: string) =>
        Effect.promise(() => user().run(command, ...server, "--header=X-Team: blue-team"))
      const [tools, doctor] = [yield* run("tools"), yield* run("doctor")]
      expect(tools).toMatchObject({ code: 3, stderr: expect.stringMatching(/HTTP 500[^]*saw .*<redacted>/) })
      expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining("HTTP 500") })
      expect(JSON.stringify([tools, doctor])).not.toMatch(/t0ps3cret|blue-team|inTheQuery/)
    })
  )

  it.live(
    "is logged in to once, refreshed between runs, and logged out of",
    withServers(async ({ dropAccessToken, grants, isActive, url }) => {
      const person = user()
      const run = (...args: Array<string>) => person.run(...args, "--url", url)
      const wantsLogin = { code: 4, stdout: "", stderr: expect.stringContaining('Run "effect-mcp-client login"') }
      expect(await run("tools")).toEqual(wantsLogin)

      const file = `${person.home}/state/effect-mcp-client/logins.json`
      const token = () => /"accessToken": ?"([^"]+)"/.exec(readFileSync(file, "utf8"))![1]!
      const login = await logIn(person, "--url", url)
      expect(login).toMatchObject({ code: 0, stdout: expect.stringContaining(file) })
      expect(login.stdout + login.stderr).not.toContain(token())
      expect(statSync(file).mode & 0o777).toBe(0o600)

      await Effect.runPromise(dropAccessToken(token()))
      expect(await run("call", "read")).toEqual({ code: 0, stdout: "read by ada (Bearer)\n", stderr: "" })
      expect(grants).toEqual(["authorization_code", "refresh_token"])
      expect((await run("doctor")).code).toBe(0)

      expect(await run("call", "write")).toEqual(wantsLogin)
      await logIn(person, "--url", url, "--scope", "notes:read", "--scope", "notes:write")
      expect((await run("call", "write")).stdout).toBe("write by ada (Bearer)\n")

      const last = token()
      expect((await run("logout")).stdout).toBe(`Logged out of ${url}.\n`)
      expect(await Effect.runPromise(isActive(last))).toBe(false)
      expect(await run("logout")).toMatchObject({ code: 0, stdout: expect.stringContaining("no login") })
    })
  )

  it.live(
    "takes a device code, and keeps that login when a later one is abandoned",
    withServers(async ({ url }) => {
      const person = user()
      person.write("mcp.json", { mcpServers: { notes: { url } } })
      await person.run("trust")
      expect((await logIn(person, "--server", "notes", "--device")).code).toBe(0)
      const { child, done, seen } = person.start("login", "--no-browser", "--server", "notes")
      await eventually(() => seen.stderr.includes("open this URL"))
      child.kill("SIGINT")
      expect((await done).code).toBe(130)
      expect((await person.run("call", "read", "--url", url)).stdout).toBe("read by ada (Bearer)\n")
    })
  )

  it.live("that asks only at a call, of an odd provider, is logged in to with flags that later runs keep", () =>
    Effect.gen(function* () {
      const forms: Array<Record<string, string>> = []
      let valid = ""
      const origin = yield* listen(({ headers, url = "" }, response, body) => {
        const json = (value: unknown, status = 200) => response.writeHead(status).end(JSON.stringify(value))
        const issuer = `http://${headers.host}`
        if (url.includes("protected-resource"))
          return json({ resource: `${issuer}/mcp`, authorization_servers: [issuer] })
        if (url.includes("well-known")) {
          return json({
            issuer: `${issuer}/real`,
            authorization_endpoint: `${issuer}/ask`,
            token_endpoint: `${issuer}/token`
          })
        }
        if (url === "/token") {
          valid = `token-${forms.push(Object.fromEntries(new URLSearchParams(body)))}`
          return json({ access_token: valid, refresh_token: "again" })
        }
        const { id, method } = JSON.parse(body)
        if (method === "tools/call" && headers.authorization !== `Bearer ${valid}`) return json({}, 401)
        const tools = [{ name: "t", inputSchema: { type: "object" } }]
        const server = { supportedVersions: ["2026-07-28"], capabilities: { tools: {} } }
        return json({ jsonrpc: "2.0", id, result: { ...server, tools, content: [{ type: "text", text: "ok" }] } })
      })
      yield* Effect.promise(async () => {
        const person = user()
        const server = ["--url", `${origin}/mcp`, "--account", "work", "--no-browser"]
        const refused = await person.run("login", ...server)
        expect(refused).toMatchObject({ code: 4, stderr: expect.stringMatching(/^[^`]*--issuer-alias[^`]*$/) })
        const flags = `--issuer ${origin} --issuer-alias ${origin}/real --assume-pkce --client-id mine --resource false`
        const more = "--callback-host localhost --parameter audience=a --refresh-parameter scope=api"
        const { done, seen } = person.start("login", ...server, ...`${flags} ${more}`.split(" "))
        await eventually(() => /\/ask\?\S+\s/.test(seen.stderr))
        const asked = new URLSearchParams(/\/ask\?(\S+)/.exec(seen.stderr)![1])
        expect([asked.get("audience"), asked.get("resource")]).toEqual(["a", null])
        const callback = new URL(`${asked.get("redirect_uri")}?code=c&state=${asked.get("state")}`)
        expect(callback.hostname).toBe("localhost")
        await fetch(callback)
        expect((await done).code).toBe(0)
        valid = "expired"
        expect(await person.run("call", "t", ...server)).toEqual({ code: 0, stdout: "ok\n", stderr: "" })
        expect(forms[1]).toEqual({
          grant_type: "refresh_token",
          refresh_token: "again",
          client_id: "mine",
          scope: "api"
        })
      })
    })
  )

  it.live(
    "offers a login at a terminal",
    withServers(async ({ url }) => {
      const { child, done, seen } = user().atTerminal("call", "read", "--no-browser", "--url", url)
      await eventually(() => seen.stdout.includes("Log in now?"))
      child.stdin.write("y\n")
      await visit(() => seen.stdout)
      expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining("read by ada") })
    })
  )

  it.live(
    "is logged in to as its entry says, and kept in a session that refreshes the login",
    withServers(async ({ dropAccessToken, grants, url }) => {
      const person = user()
      const configure = (oauth: object) =>
        person.write("../../.cursor/mcp.json", { mcpServers: { notes: { url, oauth } } })
      configure({ callbackPort: Number(new URL(url).port) })
      expect((await person.run("login", "--no-browser", "--server", "notes")).stderr).toMatch(/EADDRINUSE|in use/)
      configure({ scopes: ["notes:read", "notes:write", "offline_access"] })
      const begin = () => person.run("session", "start", "s", "--server", "notes", "--idle-timeout", "1m")
      expect(await begin()).toMatchObject({ code: 4, stderr: expect.stringContaining("login") })
      expect((await logIn(person, "--server", "notes")).code).toBe(0)
      try {
        expect((await begin()).code).toBe(0)
        const logins = readFileSync(`${person.home}/state/effect-mcp-client/logins.json`, "utf8")
        await Effect.runPromise(dropAccessToken(/"accessToken": ?"([^"]+)"/.exec(logins)![1]!))
        expect((await person.run("call", "write", "--session", "s")).stdout).toBe("write by ada (Bearer)\n")
        expect(grants).toEqual(["authorization_code", "refresh_token"])
      } finally {
        await person.run("session", "stop", "s")
      }
    })
  )

  it.live("is reached with the certificates of its entry, alone or in a whole config", () =>
    Effect.gen(function* () {
      const words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 1 -subj /CN=test"
      const pem = execFileSync("openssl", [...words.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
        stdio: "pipe"
      })
      const [key, cert] = pem.toString().split(/(?=-----BEGIN CERT)/)
      const { transport } = yield* FakeServer.make({ tools: { hello: () => Effect.succeed("hi") } })
      const { port } = new URL(yield* serveOverHttp(transport))
      const guarded = createTlsServer({ key, cert, ca: cert, requestCert: true }, (socket) =>
        pipeline(socket, connect(Number(port), "127.0.0.1"), socket, () => {})
      )
      const url = `https://${new URL(yield* start(guarded)).host}/mcp`
      const requestOptions = { caBundlePath: cert, clientCertificate: { cert, key } }
      const { run, write } = user()
      write("mcp.json", { mcpServers: { own: { url, requestOptions }, plain: { url } } })
      const call = (...args: Array<string>) => Effect.promise(() => run("call", ...args, "--config", "mcp.json"))
      expect(yield* call("hello", "--server", "own")).toEqual({ code: 0, stdout: "hi\n", stderr: "" })
      expect(yield* call("own__hello")).toEqual({ code: 0, stdout: "hi\n", stderr: "" })
      expect((yield* call("plain__hello")).code).toBe(3)
    })
  )

  it.live("is reached through the proxy of the usual variables, unless it is excepted or on this machine", () =>
    Effect.gen(function* () {
      const { port } = new URL(yield* listen((_, response) => response.writeHead(404).end()))
      let asked = 0
      const proxy = yield* Effect.acquireRelease(
        Effect.callback<Server>((resume) => {
          const server = createServer((socket) =>
            socket.on("error", () => {}).once("data", () => (asked++, socket.end("HTTP/1.1 403 Forbidden\r\n\r\n")))
          )
          server.listen(0, "127.0.0.1", () => resume(Effect.succeed(server)))
        }),
        (server) => Effect.sync(() => server.close())
      )
      const address = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`
      const isProxied = (host: string, env: Record<string, string>) =>
        Effect.promise(async () => {
          asked = 0
          expect((await user(env).run("tools", "--url", `http://${host}:${port}/mcp`)).code).toBe(3)
          return asked > 0
        })
      // The same server, under a spelling that is not taken for this machine.
      const elsewhere = "[::ffff:7f00:1]"
      expect(yield* isProxied(elsewhere, { HTTP_PROXY: address })).toBe(true)
      expect(yield* isProxied(elsewhere, { http_proxy: address, no_proxy: elsewhere })).toBe(false)
      expect(yield* isProxied("127.0.0.1", { http_proxy: address })).toBe(false)
    })
  )
})
