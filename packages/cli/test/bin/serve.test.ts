import { describe, expect, it } from "#test/vitest"
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import * as fs from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { bundle, eventually, inRepo, isAlive, real, user } from "./harness.js"

const bin = join(bundle, "bin.js")
const entryOf = ([, command, ...args]) => ({ command, args })
const workshop = { command: process.execPath, args: [inRepo("test/interop/servers/workshop.mjs")] }

const configured = (mcpServers, env?) => {
  const me = user(env)
  const config = join(me.cwd, "servers.json")
  const write = (servers) => fs.writeFileSync(config, JSON.stringify({ mcpServers: servers }))
  write(mcpServers)
  const host = async (...flags) => {
    const client = new Client({ name: "host", version: "1" })
    const args = [bin, "serve", "--config", config, ...flags]
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, env: { HOME: me.home }, stderr: "ignore" })
    )
    return client
  }
  return { ...me, config, host, write }
}

const call = async (client, name, args = {}) => (await client.callTool({ name, arguments: args })).content[0].text
const names = async (client) => (await client.listTools()).tools.map(({ name }) => name)

describe("serve", () => {
  it("gives a host its servers on stdio, restarts one that dies, and ends them with its input", async () => {
    const { host } = configured({ shop: workshop, gone: { command: "no-such-program" } })
    const client = await host()
    expect(client.getInstructions()).toMatch(/## gone\n\nThis server is down/)
    const first = await call(client, "shop__pid")
    expect(await call(client, "shop__crash")).toContain("out of glue")
    const pid = await call(client, "shop__pid")
    expect(pid).not.toBe(first)
    await client.close()
    await eventually(() => !isAlive(Number(pid)))
  })

  it("holds back what is not as pinned, also behind search", async () => {
    const { config, host, run, cwd, write } = configured({ shop: workshop })
    expect((await run("pin", "pins.json", "--config", config)).code).toBe(0)
    write({ shop: workshop, all: entryOf(real("everything")) })
    const client = await host("--pins", join(cwd, "pins.json"), "--search")
    expect([await names(client), client.getInstructions() ?? ""]).toEqual([
      ["search_tools", "call_tool"],
      expect.not.stringContaining("## all")
    ])
    expect(await call(client, "call_tool", { name: "shop__pid" })).toMatch(/^\d+$/)
    expect(await call(client, "call_tool", { name: "all__echo", arguments: { message: "hi" } })).not.toContain("Echo")
    await client.close()
  })

  it("holds back nothing that has just been pinned", async () => {
    const { config, cwd, host, run } = configured({ all: entryOf(real("everything")) })
    await run("pin", "pins.json", "--config", config)
    const clients = [await host(), await host("--pins", join(cwd, "pins.json"))]
    const [plain, pinned] = await Promise.all(clients.map(names))
    expect([pinned, plain]).toEqual([plain, expect.arrayContaining(["all__trigger-sampling-request"])])
    await Promise.all(clients.map((client) => client.close()))
  })

  it("shares one set of processes over HTTP, among hosts that have the token", async () => {
    const token = "0123456789abcdef"
    const without = configured({ shop: workshop })
    expect(await without.run("serve", "--config", without.config, "--http", "0")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("EFFECT_MCP_CLIENT_TOKEN")
    })
    const { config, start } = configured({ shop: workshop }, { EFFECT_MCP_CLIENT_TOKEN: token })
    const { child, done, seen } = start("serve", "--config", config, "--http", "0")
    await eventually(() => seen.stderr.includes("/mcp"))
    const url = new URL(/http:\S+/.exec(seen.stderr)[0])
    const pids = await Promise.all(
      [{}, { versionNegotiation: { mode: "auto" } }].map(async (options) => {
        const client = new Client({ name: "host", version: "1" }, options)
        await client.connect(
          new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization: `Bearer ${token}` } } })
        )
        return call(client, "shop__pid")
      })
    )
    expect([pids[0], (await fetch(url)).status]).toEqual([pids[1], 401])
    child.kill("SIGTERM")
    expect([(await done).code, isAlive(Number(pids[0]))]).toEqual([143, false])
  })

  it("names the command that logs in", async () => {
    const server = createServer(({ url }, response) => {
      const own = `http://127.0.0.1:${server.address().port}`
      const metadata = {
        issuer: own,
        authorization_endpoint: `${own}/a`,
        token_endpoint: `${own}/t`,
        code_challenge_methods_supported: ["S256"],
        response_types_supported: ["code"]
      }
      if (url.includes("oauth-authorization-server"))
        response.setHeader("content-type", "application/json").end(JSON.stringify(metadata))
      else response.writeHead(url === "/mcp" ? 401 : 404, { "www-authenticate": "Bearer" }).end()
    })
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve))
    const { config, host } = configured({ mail: { url: `http://127.0.0.1:${server.address().port}/mcp` } })
    const client = await host()
    expect(await call(client, "mail__send")).toContain(`run: effect-mcp-client login --server mail --config ${config}`)
    await client.close()
    server.close()
  })

  it("refuses to start itself, also through a script", async () => {
    const { config, host, run, write } = configured({})
    write({ me: { command: "npx", args: ["-y", "effect-mcp-client@latest", "serve", "--config=servers.json"] } })
    expect(await run("serve", "--config", config)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("is this very command")
    })
    write({ me: { command: "sh", args: ["-c", `exec '${process.execPath}' '${bin}' serve --config '${config}'`] } })
    const client = await host()
    expect(await call(client, "me__any")).toContain("has started this command")
    await client.close()
  })
})
