/** Holds each cell of the README's comparison to what the real clients do, with their default settings. */
import { Effect, Layer } from "#test/effect"
import { ChildProcess, NodeServices } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Client as SdkClient } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport as SdkTransport } from "@modelcontextprotocol/sdk/client/stdio.js"
import { McpClient } from "effect-mcp-client"
import { McpClient as EffectClient, McpProtocol } from "effect/ai"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { inspect } from "node:util"

const read = (path: string) => readFileSync(new URL(path, import.meta.url), "utf8")

const readme = read("../../../README.md")

const [[, ...columns], , ...rows] = /^\| When a local server .*?(?=\n\n)/ms
  .exec(readme)[0]
  .split("\n")
  .map((row) => Array.from(row.matchAll(/\| (.+?) +(?=\|)/g), ([, cell]) => cell))

const server = fileURLToPath(new URL("comparedServer.mjs", import.meta.url))

const official = (Client, Transport) => async (args) => {
  const client = new Client({ name: "test", version: "1" })
  await client.connect(new Transport({ command: process.execPath, args }))
  return {
    list: async () => (await client.listTools()).tools,
    call: (name) => client.callTool({ name, arguments: {} }),
    close: () => client.close()
  }
}

const onEffect = (tag, layerOf, call) => async (args) => {
  const runtime = ManagedRuntime.make(
    Layer.provide(layerOf(ChildProcess.make(process.execPath, args)), NodeServices.layer)
  )
  const use = (f) => runtime.runPromise(Effect.flatMap(tag, f))
  await use(Effect.succeed)
  return {
    list: () => use((mcp) => mcp.listTools()),
    call: (name) => use((mcp) => call(mcp, name)),
    close: () => runtime.dispose()
  }
}

/** The clients that each column speaks of. */
const clients = {
  "This client": { ours: onEffect(McpClient.McpClient, McpClient.layerStdio, (mcp, name) => mcp.callTool(name)) },
  "Official client and SDK": { client: official(Client, StdioClientTransport), sdk: official(SdkClient, SdkTransport) },
  "Effect 4's `McpClient`": {
    effect: onEffect(
      EffectClient.McpClient,
      (command) => EffectClient.layerStdio({ name: "test", version: "1", protocol: McpProtocol.v2025_11_25, command }),
      (mcp, name) => mcp.callTool({ tool: { name, inputSchema: { type: "object" } }, arguments: {} })
    )
  }
}

const using = async (connect, oddity: string, use) => {
  const client = await connect([server, oddity])
  try {
    return await use(client)
  } finally {
    await client.close()
  }
}

/** A zombie has ended, though a signal still finds it. */
const isRunning = (pid: string) => /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid]).stdout.toString().trim())

/** Each tries what its row says, and puts what happened in the README's words. */
const trials = {
  crashes: (connect) =>
    using(connect, "none", async ({ call, list }) => {
      await list()
      await expect(call("exit")).rejects.toThrow()
      await setTimeout(500)
      return list().then(
        () => "restarts it",
        () => "stays disconnected"
      )
    }),
  "exits during a call": (connect) =>
    using(connect, "none", async ({ call }) => {
      const error = await call("exit").catch((error) => error)
      expect(error).toBeInstanceOf(Error)
      if (/code 37.*out of cheese/s.test(error.message)) return "gives its exit code and stderr"
      if (inspect(error, { depth: 10 }).includes("out of cheese")) return error.message
      return error.message.endsWith("Connection closed") ? 'says "Connection closed"' : "discards its stderr"
    }),
  "lists one invalid tool": (connect) =>
    using(connect, "invalid", ({ list }) =>
      list().then(
        (tools) => (tools.map(({ name }) => name).join() === "ok,exit" ? "gives the other tools" : tools),
        () => "fails the whole list"
      )
    ),
  "prints a banner on stdout": (connect) =>
    connect([server, "banner"]).then(
      ({ close, list }) =>
        list()
          .then(() => "skips the banner")
          .finally(close),
      () => "fails to connect"
    ),
  "has started a child process": async (connect) => {
    const pid = await using(connect, "child", async ({ call }) => {
      const [{ text }] = (await call("ok")).content
      expect(isRunning(text)).toBe(true)
      return text
    })
    for (let tries = 0; tries < 20 && isRunning(pid); tries++) await setTimeout(50)
    if (!isRunning(pid)) return "ends the child on close"
    process.kill(Number(pid))
    return "leaves the child running"
  }
}

describe.each(rows)("when a local server %s", (row, ...cells) => {
  for (const [index, column] of columns.entries()) {
    for (const [name, connect] of Object.entries(clients[column])) {
      it(`${name} ${cells[index]}`, async () => expect(await trials[row](connect)).toBe(cells[index]))
    }
  }
})

it("the README has each row, and names the versions that were tried", () => {
  const versionOf = (folder: string) => JSON.parse(read(`${folder}/package.json`)).version
  const [client, sdk] = ["client", "sdk"].map((name) =>
    versionOf(`../../../node_modules/@modelcontextprotocol/${name}`)
  )
  expect(rows.map(([row]) => row)).toEqual(Object.keys(trials))
  expect(columns).toEqual(Object.keys(clients))
  expect(readme.replace(/\s+/g, " ")).toContain(
    `client\` ${client}, \`@modelcontextprotocol/sdk\` ${sdk} and Effect ${versionOf("../node_modules/effect")},`
  )
})
