import { Effect } from "#test/effect"
import { expect, it } from "#test/vitest"
import { FileSystem } from "#effect/FileSystem"
import { fileURLToPath } from "node:url"
import * as Hub from "../src/across/hub.js"
import * as Platform from "../src/platform.js"

const canned = fileURLToPath(new URL("fixtures/canned.mjs", import.meta.url))

it.live("gives the hub of the selected entries while a server is still starting", () =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const folder = yield* fs.makeTempDirectoryScoped()
    const [config, answers] = [`${folder}/mcp.json`, `${folder}/answers.json`]
    const tools = [{ name: "add", inputSchema: { type: "object" } }]
    yield* fs.writeFileString(answers, JSON.stringify({ "tools/list": JSON.stringify({ tools }) }))
    const quick = { command: process.execPath, args: [canned, answers], env: { API_KEY: "hunter2hunter2" } }
    const silent = { command: process.execPath, args: ["-e", "process.stdin.resume()"] }
    yield* fs.writeFileString(config, JSON.stringify({ mcpServers: { quick, silent, left: quick } }))
    const unset = { account: undefined, protocol: undefined, timeout: undefined }
    const flags = { ...unset, config, input: [], all: false, noBrowser: true, runHelper: false, verbose: false }

    const { hub, mask } = yield* Hub.open(flags, {
      select: (entries) => Effect.succeed(entries.filter(({ name }) => name !== "left")),
      hub: { startupWait: 0 }
    })
    yield* hub.use("quick", () => Effect.void)
    expect(Object.fromEntries(yield* hub.status.get)).toEqual({
      quick: { _tag: "Connected" },
      silent: { _tag: "Starting" }
    })
    expect(yield* hub.listTools()).toMatchObject([{ name: "quick__add" }])
    expect(mask("quick", "a hunter2hunter2")).toBe("a <redacted>")
  }).pipe(Effect.provide(Platform.layer))
)
