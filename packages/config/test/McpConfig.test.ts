import { Duration, Effect, FileSystem, Inspectable, Redacted } from "#test/effect"
import { NodeServices } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import * as McpConfig from "effect-mcp-client/McpConfig"
import * as FastCheck from "fast-check"
import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { fuzz } from "../../../test/fuzz.js"
import { type Files, written } from "./machine.js"

const samples = fileURLToPath(new URL("samples/config", import.meta.url))
const env = { HOME: "/home/ann", REGION: "eu", API_TOKEN: "tok-12345" }

/** A value with its secrets opened and its durations in milliseconds. */
const open = (value: unknown): unknown => {
  if (Redacted.isRedacted(value)) return Redacted.value(value)
  if (Duration.isDuration(value)) return Duration.toMillis(value)
  if (Array.isArray(value)) return value.map(open)
  if (typeof value !== "object" || value === null || value instanceof Error) return value
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, open(item)]))
}
const byName = (config: McpConfig.McpConfig) =>
  Object.fromEntries(config.servers.map((entry) => [entry.name, open(entry)]))

const read = (file: string, options?: McpConfig.Options) =>
  McpConfig.read(join(samples, file), { env, ...options }).pipe(Effect.provide(NodeServices.layer), Effect.runPromise)
const sample = async (file: string, options?: McpConfig.Options) => byName(await read(file, options))
const parse = (content: string | Uint8Array, file?: string) =>
  Effect.runPromise(McpConfig.parse(content, { env, file }))
const failure = (content: string, file?: string) => Effect.runPromise(Effect.flip(McpConfig.parse(content, { file })))
const entry = async (value: unknown) => byName(await parse(JSON.stringify({ mcpServers: { it: value } }))).it

describe("dialects", () => {
  it.each([
    ["goose", { cmd: "notes", timeout: 30 }, { command: "notes", timeout: 30_000 }],
    ["continue", { command: "notes", args: ["${{ secrets.REGION }}"] }, { args: ["eu"] }],
    ["mcporter", { command: "notes", allowedTools: ["read"] }, { allow: ["read"] }]
  ] as const)("follows %s when it is named, in a file that does not show it", async (dialect, it, expected) => {
    const text = JSON.stringify({ mcpServers: { it } })
    expect(byName(await Effect.runPromise(McpConfig.parse(text, { env, dialect }))).it).toMatchObject(expected)
    expect(await entry(it)).not.toMatchObject(expected)
  })

  it("reads Claude Desktop, where a dollar sign is only text", async () => {
    expect((await sample("claude_desktop_config.json")).files).toMatchObject({
      _tag: "Stdio",
      command: "npx",
      args: ["-y", "files-server", "C:\\Users\\Zoë\\My Notes"],
      env: { DB_PASSWORD: "pa$$word${x}", PORT: "5432", VERBOSE: "true" },
      cwd: undefined,
      disabled: false
    })
  })

  it("reads Claude Code's project file", async () => {
    expect(await sample(".mcp.json")).toMatchObject({
      local: { command: "node", args: ["server.js", "eu"], timeout: 90_000, cwd: samples },
      api: { transport: "http", url: "https://api.example.com/eu/mcp", headers: { Authorization: "Bearer tok-12345" } },
      events: { transport: "sse" },
      live: { transport: "ws", url: "wss://live.example.com/mcp" }
    })
  })

  it("takes from Claude Code's user file the servers of this project alone", async () => {
    const servers = await sample("claude.json", { workspace: "/code/shop/" })
    expect(Object.keys(servers)).toEqual(["notes", "search"])
    expect(servers).toMatchObject({ notes: { command: "shop-notes" }, search: { disabled: true } })
  })

  it("reads Cursor, with an env file under the entry's own variables", async () => {
    expect(await sample(".cursor/mcp.json")).toMatchObject({
      db: {
        command: "/home/ann/bin/db",
        args: [`${samples}/data.db`],
        env: { DB_USER: "shop", DB_PASSWORD: "a#b $c", REGION: "eu" }
      },
      docs: { transport: "auto" }
    })
  })

  it("reads VS Code, with inputs from the caller or their defaults", async () => {
    const config = await read(".vscode/mcp.json", { inputs: { pin: "987" } })
    expect(byName(config).tickets).toMatchObject({ args: ["core", "987"], summary: "tickets core <redacted>" })
    expect(config.inputs[0]).toEqual({ id: "pin", description: "Your PIN", password: true, default: undefined })
    expect(await sample(".vscode/mcp.json")).toMatchObject({
      tickets: { _tag: "Broken", error: { reason: "MissingInput", missing: "pin" } },
      wiki: { _tag: "Remote" }
    })
    expect(await sample(".vscode/settings.json")).toMatchObject({ lint: { args: ["config"] } })
    expect(byName(await parse('{ "mcp.servers": { "a": { "command": "a" } } }'))).toHaveProperty("a._tag", "Stdio")
  })

  it("reads Windsurf", async () => {
    expect(await sample("mcp_config.json")).toMatchObject({
      design: { url: "https://design.example.com/mcp", headers: { "X-Key": "tok-12345" }, deny: ["delete_file"] },
      old: { disabled: true }
    })
  })

  it("reads Gemini CLI, the one dialect with variables outside braces", async () => {
    const servers = await sample(".gemini/settings.json")
    expect(Object.keys(servers)).toEqual(["py", "web", "feed"])
    expect(servers).toMatchObject({
      py: { cwd: join(samples, "tools"), env: { A: "eu", B: "eu-1" }, allow: ["read", "write"], deny: ["write"] },
      web: { transport: "http" },
      feed: { transport: "auto", disabled: true }
    })
    expect(await entry({ command: "a", env: { A: "$REGION" } })).toMatchObject({ env: { A: "$REGION" } })
  })

  it("reads Codex", async () => {
    const servers = await sample(".codex/config.toml")
    expect(servers).toMatchObject({
      build: { args: ["--fast", "${REGION}"], connectTimeout: 20_000, timeout: 1500, allow: ["run", "clean"] },
      "cloud.eu": { disabled: true, headers: { Authorization: "Bearer tok-12345", "X-Team": "core", "X-Region": "eu" } }
    })
    expect(servers).toHaveProperty("build.env", { REGION: "eu", JOBS: "4" })
  })

  it("reads both versions of opencode", async () => {
    expect(await sample("opencode.jsonc")).toMatchObject({
      shell: { command: "bun", args: ["x", "shell"], env: { REGION: "eu" } },
      maps: { transport: "auto", disabled: true }
    })
    expect(await sample("opencode-2.json")).toMatchObject({ shell: { args: ["eu"], disabled: true } })
  })

  it("reads Zed, old and new", async () => {
    expect(await sample(".zed/settings.json")).toMatchObject({
      new: { command: "new", args: ["-v"] },
      old: { command: "old", args: ["-q"], env: { A: "1" } },
      extension: { error: { reason: "Unsupported" } }
    })
  })

  it("reads Goose, without its built-in parts", async () => {
    const servers = await sample("goose/config.yaml")
    expect(Object.keys(servers)).toEqual(["notes", "maps", "vault"])
    expect(servers).toMatchObject({
      notes: { command: "notes", args: ["--region", "$REGION"], disabled: true, timeout: 300_000, allow: undefined },
      maps: {
        url: "https://maps.example.com/north/$REGION",
        headers: { Authorization: "Bearer tok-12345" },
        allow: ["route"]
      },
      vault: { error: { missing: "IN_KEYRING" } }
    })
    expect(servers).toHaveProperty("notes.env", { API_TOKEN: "tok-12345", MODE: "fast" })
    expect(servers).toHaveProperty("notes.warnings", [expect.stringContaining("NODE_OPTIONS")])
  })

  it("reads Continue", async () => {
    expect(await sample("continue.yaml")).toMatchObject({
      issues: {
        headers: { Authorization: "Bearer tok-12345", "X-Team": "${REGION}" },
        connectTimeout: 5000,
        warnings: [expect.stringContaining("verifySsl")]
      },
      "someone/search": { error: { reason: "Unsupported" } }
    })
  })

  it("reads mcporter, whose servers start beside the file", async () => {
    expect(await sample("mcporter.json")).toMatchObject({
      docs: { url: "https://docs.example.com/mcp", headers: { "X-Key": "tok-12345" }, allow: [] },
      chat: { _tag: "Remote", headers: { Authorization: "Bearer tok-12345" } },
      local: { command: "node", env: { A: "b" }, cwd: samples, deny: ["drop"] }
    })
    expect(await entry({ command: "a", allowedTools: ["b"] })).toMatchObject({ allow: undefined })
  })

  it("reads an extension of Gemini's", async () => {
    expect(await sample("weather/gemini-extension.json", { workspace: samples })).toMatchObject({
      weather: { args: [join(samples, "weather/main.js"), samples], deny: ["reset"] }
    })
  })

  const url = "https://example.com/mcp"
  const local = { command: "a" }
  const gemini = (it: object) => [".gemini/settings.json", { mcpServers: { it } }] as const
  const codex = (it: object) => ["a.json", { mcp_servers: { it } }] as const
  const standard = (it: object) => ["a.json", { mcpServers: { it } }] as const
  const opencode = (root: object) => ["a.json", { mcp: { it: { type: "local", command: ["a"] } }, ...root }] as const
  const unsupported = (word: string) => ({
    error: { reason: "Unsupported", description: expect.stringContaining(word) }
  })
  const warns = (word: string) => ({ _tag: "Remote", warnings: [expect.stringContaining(word)] })

  it.each<readonly [string, object, object]>([
    [
      ...gemini({ ...local, args: ["/$metadata", "${NOPE}", "$userHome"] }),
      { args: ["/$metadata", "${NOPE}", "$userHome"] }
    ],
    [...gemini({ ...local, env: { A: "$NOPE" } }), { error: { missing: "NOPE" } }],
    [...gemini({ ...local, includeTools: ["run(command)"] }), { allow: ["run"] }],
    [...gemini({ ...local, url }), { transport: "auto" }],
    [...gemini({ type: "sse", httpUrl: url }), { transport: "http" }],
    [...gemini({ url, authProviderType: "google_credentials" }), warns("authProviderType")],
    [...gemini({ url, oauth: { enabled: false } }), { oauth: false }],
    [
      ...gemini({ url, oauth: { clientId: "$REGION", audiences: ["api"], redirectUri: "http://localhost:7777/a" } }),
      { oauth: { clientId: "eu", parameters: { audience: "api" }, callbackPort: 7777 }, ...warns("redirectUri") }
    ],
    [...codex({ ...local, env_vars: [{ name: "REGION", source: "local" }] }), { env: { REGION: "eu" } }],
    [...codex({ ...local, env_vars: [{ name: "REGION", source: "remote" }] }), unsupported("env_vars")],
    [...codex({ ...local, environment_id: "box" }), unsupported("another environment")],
    [...codex({ url, http_headers_helper: "token" }), { headersHelper: expect.anything() }],
    [
      ...codex({ url, scopes: ["a"], oauth_resource: url, oauth: { client_id: "id" } }),
      { oauth: { scopes: ["a"], resource: url, clientId: "id" } }
    ],
    [...standard({ ...local, sandboxEnabled: true }), { sandbox: { filesystem: { allowWrite: ["~/.npm"] } } }],
    [
      ...standard({ ...local, sandboxEnabled: true, sandbox: { filesystem: { denyread: [] } } }),
      unsupported("denyread")
    ],
    [...standard({ ...local, sandboxEnabled: false, sandbox: {} }), { _tag: "Stdio" }],
    [...standard({ url: "unix:///run/a.sock" }), unsupported("socket")],
    [...standard({ url, headersHelper: "token" }), { headersHelper: expect.anything() }],
    [
      ...standard({ url, oauth: { scopes: "a b", callbackPort: 80 } }),
      { oauth: { scopes: ["a", "b"], callbackPort: 80 } }
    ],
    [...standard({ url, auth: { CLIENT_SECRET: "${env:API_TOKEN}" } }), { oauth: { clientSecret: "tok-12345" } }],
    [...standard({ url, oauth: { clientId: "${NOPE}" } }), warns("NOPE is not set")],
    ["a.json", { context_servers: { it: { ...local, timeout: 120 } } }, { timeout: 120_000 }],
    ["a.json", { context_server_timeout: 90, context_servers: { it: { url } } }, { timeout: 90_000 }],
    [
      "a.json",
      {
        mcp: { timeout: { startup: 1, request: 2 }, servers: { it: { type: "remote", url, timeout: { request: 3 } } } }
      },
      { connectTimeout: 1, timeout: 3 }
    ],
    [...opencode({ tools: { "i*": false } }), { allow: [] }],
    [...opencode({ tools: { "it_*": false, it_read: true, other_write: true } }), { allow: ["read"] }],
    [
      ...opencode({ tools: { bash: false }, permission: { it_drop: "deny", it_add: "ask" } }),
      { allow: undefined, deny: ["drop"] }
    ],
    [...opencode({ permission: { "*_drop": "deny" } }), { deny: expect.arrayContaining(["*_drop", "drop"]) }]
  ])("reads as its own program does: %s %j", async (file, root, expected) => {
    expect(byName(await parse(JSON.stringify(root), file)).it).toMatchObject(expected)
  })

  it("reads YAML, a list of named servers, and servers with no key above them", async () => {
    expect(await sample("config.yaml")).toMatchObject({
      sqlite: { command: "uvx", args: ["sqlite-server", "shop.db"] }
    })
    expect(byName(await parse('{ "a": { "command": "b" } }'))).toMatchObject({ a: { command: "b" } })
  })
})

describe("entries", () => {
  const url = "https://example.com/mcp"

  it.each([
    [{ transport: "streamableHttp", url }, { transport: "http" }],
    [{ transportType: "streamable_http", url }, { transport: "http" }],
    [
      { type: "websocket", url },
      { transport: "ws", url: "wss://example.com/mcp" }
    ],
    [{ transport: { type: "sse", url } }, { transport: "sse", url }],
    [{ command: "a", disabledTools: [" b "] }, { deny: ["b"] }],
    [{ url: "ws://localhost:1" }, { transport: "ws" }],
    [{ command: 'npx -y "my server"' }, { command: "npx", args: ["-y", "my server"] }],
    [{ command: "C:\\Program Files\\a.exe" }, { command: "C:\\Program Files\\a.exe", args: [] }],
    [
      { command: "~/bin/a", args: null, env: { A: null } },
      { command: "/home/ann/bin/a", args: [] }
    ],
    [{ command: "a", timeout: 60, autoApprove: [] }, { timeout: 60_000 }],
    [
      { command: "a", disabled: "true", timeout: "500" },
      { disabled: true, timeout: 500 }
    ],
    [{ command: "a", args: ["X:${KEY}"], env: { KEY: "k" } }, { args: ["X:${KEY}"] }],
    [{ command: "a", args: ["${constructor:-no}", "${#}", "$&"] }, { args: ["no", "${#}", "$&"] }]
  ])("reads %j", async (value, expected) => {
    expect(await entry(value)).toMatchObject(expected)
  })

  it.each([
    [null, "must be an object"],
    [{}, 'needs a "command" or a "url"'],
    [{ type: "stdio", url }, 'needs a "command"'],
    [{ type: "http", command: "a" }, 'needs a "url"'],
    [{ type: "grpc", url }, '"grpc" is unknown'],
    [{ command: "a", args: "-y b" }, '"args" must be a list'],
    [{ command: "a", args: [["b"]] }, '"args[0]" must be a string'],
    [{ command: "a", env: { A: {} } }, '"env.A" must be a string'],
    [{ command: "a", timeout: "30s" }, '"timeout" must be a number of milliseconds'],
    [{ command: "a", disabled: "maybe" }, '"disabled" must be true or false'],
    [{ command: "a", args: ["${NOPE}"] }, "NOPE is not set"],
    [{ command: "a", args: ["${command:pick}"] }, "only its own program"],
    [{ command: "a", envFile: "nope.env" }, "nope.env cannot be read"],
    [{ url, headers: { A: "Bearer\u00a0b" } }, "HTTP cannot carry"],
    [{ url: "example.com/mcp" }, "start with https://"],
    [{ url, headers: { A: "b\r\nC: d" } }, "HTTP cannot carry"]
  ])("fails %j alone", async (bad, message) => {
    const [broken, good] = (await parse(JSON.stringify({ mcpServers: { bad, good: { command: "a" } } }))).servers
    expect(broken?._tag === "Broken" && broken.error.message).toContain(message)
    expect(good?._tag).toBe("Stdio")
  })

  it("never expands what a variable holds", async () => {
    const text = '{ "mcpServers": { "a": { "command": "a", "args": ["${A}"] } } }'
    const config = await Effect.runPromise(McpConfig.parse(text, { env: { A: "${B}", B: "b" } }))
    expect(byName(config).a).toMatchObject({ args: ["${B}"] })
  })

  it("treats __proto__ as any other name", async () => {
    const config = await parse('{ "mcpServers": { "__proto__": { "command": "a", "env": { "__proto__": "b" } } } }')
    const [only] = config.servers
    expect(only?.name).toBe("__proto__")
    expect(only?._tag === "Stdio" && Object.keys(only.env)).toEqual(["__proto__"])
  })

  it("takes a long, opaque value for a secret, whatever its variable is called", async () => {
    const mcpServers = {
      a: { command: "a", args: ["-k", "${FIGMA}", "${DIR}"] },
      b: { url: "https://b.test/${FIGMA}" }
    }
    const variables = { FIGMA: "figd.0123456789.abc", DIR: "/home/ann/a/long/path" }
    const config = await Effect.runPromise(McpConfig.parse(JSON.stringify({ mcpServers }), { env: variables }))
    expect(byName(config)).toMatchObject({
      a: { args: ["-k", variables.FIGMA, variables.DIR], summary: "a -k <redacted> /home/ann/a/long/path" },
      b: { summary: "https://b.test/<redacted>" }
    })
    expect(Inspectable.toStringUnknown(config)).not.toContain("figd")
  })

  it("shows no secret when it is logged", async () => {
    const args = ["--api-key", "hush1", "${API_TOKEN}", "pg://u:hush2@db/x", "Authorization: Bearer hush3hush3"]
    const mcpServers = {
      a: { command: "a", args: [...args, "https://x.example/?token=hush4"], env: { ANY: "hush5" } },
      c: { command: "sh", args: ["-c", "cd x && API_KEY='hush11' srv --token=hush12 --api-key hush13; echo $A_TOKEN"] },
      d: { command: "a", args: ["--config", '{"zone": "eu", "apiKey": "hush14"}', "${UNSET_TOKEN:-hush15}"] },
      b: {
        url: "https://u:hush6@example.com/hush7hush7hush7hush7hush7/${API_TOKEN}?k=hush8",
        headers: { A: "hush9" },
        oauth: { clientSecret: "hush10" }
      }
    }
    const config = await parse(JSON.stringify({ mcpServers }))
    expect(config.servers.map((server) => server._tag)).toEqual(["Stdio", "Stdio", "Stdio", "Remote"])
    expect(config.servers[1]).toMatchObject({ summary: expect.stringMatching(/cd x && .* srv .*; echo \$A_TOKEN/) })
    expect(Inspectable.toStringUnknown(config)).not.toMatch(/hush|tok-/)
  })
})

describe("files", () => {
  const utf16 = (text: string) => Buffer.from(text, "utf16le")
  const savings: Record<string, (text: string) => Uint8Array> = {
    "a byte-order mark": (text) => Buffer.from(`\ufeff${text}`),
    CRLF: (text) => Buffer.from(text.replaceAll("\n", "\r\n")),
    "UTF-16": (text) => utf16(`\ufeff${text}`),
    "big-endian UTF-16": (text) => utf16(`\ufeff${text}`).swap16()
  }

  it.each(Object.entries(savings))("reads a file with %s like the clean one", async (_, save) => {
    for (const file of ["claude_desktop_config.json", ".zed/settings.json", ".codex/config.toml", "config.yaml"]) {
      const text = readFileSync(join(samples, file), "utf8")
      expect(byName(await parse(save(text), file))).toEqual(byName(await parse(text, file)))
    }
  })

  it("reads Windows-1252 as far as it is ASCII, and names the encoding where it is not", async () => {
    const text = '{ /* café */ "mcpServers": { "a": { "command": "a" }, "b": { "command": "b", "args": ["José"] } } }'
    expect(byName(await parse(Buffer.from(text, "latin1")))).toMatchObject({
      a: { command: "a" },
      b: { error: { message: expect.stringMatching(/"args\[0\]" .* Windows-1252 .* Save the file as UTF-8/) } }
    })
    const error = await Effect.runPromise(Effect.flip(McpConfig.parse(utf16(text))))
    expect(error.message).toContain("UTF-16 without a byte-order mark")
  })

  it.each([
    ["a.yaml", "a: *hush", "a.yaml:1:9: not valid YAML: unidentified alias."],
    ["a.json", '{\r\n  "a": "hush"\r\n  "b": 1 }', "a.json:3:3: not valid JSON: comma expected."],
    ["a.json", '{ "hush": "C:\\mcp" }', "a.json:1:11: not valid JSON: invalid escape character (write each backslash"],
    ["a.json", "{ “hush”: 1 }", "a.json:1:3: not valid JSON: invalid symbol (use straight double quotes)."],
    ["a.json", "```json\n{}\n```", "a.json:1:1: not valid JSON: invalid symbol (remove the Markdown fence"],
    ["a.json", '{ "a": hush }', "a.json:1:8: not valid JSON: invalid symbol (text needs double quotes)."],
    ["a.toml", 'a =\u00a0"hush"', "has an unusual space"],
    ["a.yaml", "a:\u00a0hush\nb: 1", "has an unusual space"],
    ["a.toml", '[mcp_servers.a]\nkey = hush"', "a.toml:2:7: not valid TOML"],
    ["a.yaml", "a: hush\na: hush", "a.yaml:2:1: not valid YAML: duplicated mapping key."],
    ["a.json", "[".repeat(100_000), "a.json: not valid JSON: it nests"]
  ])("says where the syntax of %s is wrong, without quoting it (%#)", async (file, text, message) => {
    const error = await failure(text, file)
    expect(error.reason).toBe("Syntax")
    expect(error.message).toContain(message)
    expect(error.message).not.toContain("hush")
  })

  it("tells a file with no servers from one that is not about servers", async () => {
    expect((await parse('{ "mcpServers": {} }')).servers).toEqual([])
    for (const text of ["", "[]", '{ "theme": "dark" }', '{ "mcp": { "allowed": [] } }']) {
      expect((await failure(text)).reason).toBe("NoServers")
    }
  })

  it.effect("says why a file cannot be read", () =>
    Effect.gen(function* () {
      expect((yield* Effect.flip(McpConfig.read(join(samples, "nope.json")))).reason).toBe("NotFound")
      expect((yield* Effect.flip(McpConfig.read(samples))).reason).toBe("Unreadable")
    }).pipe(Effect.provide(NodeServices.layer))
  )

  it.effect("discovers the usual places, where a trusted project wins and a damaged file spoils nothing", () =>
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      const root = yield* fs.makeTempDirectoryScoped()
      const files = {
        "work/.mcp.json": '{ "mcpServers": { "a": { "command": "project" } } }',
        "work/.vscode/settings.json": '{ "editor.tabSize": 2 }',
        "home/.codex/config.toml": "[",
        "home/.cursor/mcp.json": '{ "mcpServers": { "a": { "command": "user" }, "b": { "command": "user" } } }'
      }
      for (const [file, text] of Object.entries(files)) {
        yield* fs.makeDirectory(dirname(join(root, file)), { recursive: true })
        yield* fs.writeFileString(join(root, file), text)
      }
      const workspace = join(root, "work")
      const found = yield* McpConfig.discover({ workspace, env: { HOME: join(root, "home") }, trust: true })
      expect(byName(found)).toMatchObject({ a: { command: "project" }, b: { command: "user", cwd: workspace } })
      expect(found.files).toEqual([join(workspace, ".mcp.json"), join(root, "home/.cursor/mcp.json")])
      expect(found.errors.map((error) => error.file)).toEqual([join(root, "home/.codex/config.toml")])
    }).pipe(Effect.provide(NodeServices.layer))
  )
})

describe("places", () => {
  const machine = (files: Files) => Effect.map(written(files), (options) => ({ ...options, trust: true }))
  const servers = (command: string, ...names: Array<string>) => ({
    mcpServers: Object.fromEntries(names.map((name) => [name, { command }]))
  })
  const off = (config: McpConfig.McpConfig) => config.servers.flatMap((it) => (it.disabled ? [it.name] : []))

  it.effect("follow Claude Code's scopes and switches", () =>
    Effect.gen(function* () {
      const project = { ...servers("local", "a"), disabledMcpjsonServers: ["c"] }
      const options = yield* machine({
        "work/.mcp.json": servers("project", "a", "b", "c", "d"),
        "work/.claude/settings.local.json": { disabledMcpjsonServers: ["d"] },
        "home/.claude.json": { ...servers("user", "a", "b"), projects: { "ROOT/work": project } }
      })
      const found = yield* McpConfig.discover(options)
      expect(byName(found)).toMatchObject({ a: { command: "local" }, b: { command: "project" } })
      expect(off(found)).toEqual(["c", "d"])
      expect(off(yield* McpConfig.read(join(options.workspace, ".mcp.json"), options))).toEqual(["c", "d"])
    }).pipe(Effect.provide(NodeServices.layer))
  )

  it.effect("follow Gemini's switches and env files", () =>
    Effect.gen(function* () {
      const keyed = { mcpServers: { keyed: { command: "a", args: ["$ZONE"] } } }
      const options = yield* machine({
        "work/.gemini/settings.json": { mcp: { excluded: ["a"] } },
        "work/.env": "ZONE=north",
        "home/.gemini/settings.json": servers("user", "a", "B", "c"),
        "home/.gemini/mcp-server-enablement.json": { b: { enabled: false } },
        "home/.gemini/extensions/on/gemini-extension.json": { name: "on", ...keyed },
        "home/.gemini/extensions/on/.env": "KEY=k",
        "home/.gemini/extensions/off/gemini-extension.json": { name: "off", ...servers("extension", "c", "d") },
        "home/.gemini/extensions/extension-enablement.json": {
          on: { overrides: ["!ROOT/*", "ROOT/work/"] },
          off: { overrides: ["!ROOT/*"] }
        }
      })
      const found = yield* McpConfig.discover({ ...options, include: ["gemini-extensions"] })
      expect([off(found), found.errors]).toEqual([["a", "B", "d"], []])
      expect(byName(found)).toMatchObject({ c: { command: "user" }, keyed: { args: ["north"], env: { KEY: "k" } } })
    }).pipe(Effect.provide(NodeServices.layer))
  )

  it.effect("let a project of Codex or opencode change part of the user's entry", () =>
    Effect.gen(function* () {
      const b = {
        type: "local",
        command: ["b"],
        environment: { KEY: "{file:key}", ALSO: "{file:~/key}" },
        enabled: false
      }
      const options = yield* machine({
        "work/.codex/config.toml": '[mcp_servers.a]\nenabled = false\nenv = { B = "2" }',
        "home/.codex/config.toml": '[mcp_servers.a]\ncommand = "a"\nenv = { A = "1" }',
        "work/opencode.json": { mcp: { b: { enabled: true } } },
        "home/.config/opencode/opencode.json": { mcp: { b } },
        "home/.config/opencode/key": "hush\n",
        "home/key": "too"
      })
      expect(byName(yield* McpConfig.discover(options))).toMatchObject({
        a: { command: "a", disabled: true, env: { A: "1", B: "2" } },
        b: { command: "b", disabled: false, env: { KEY: "hush", ALSO: "too" } }
      })
    }).pipe(Effect.provide(NodeServices.layer))
  )

  it.effect("of Goose, Continue and mcporter are looked in only when asked", () =>
    Effect.gen(function* () {
      const options = yield* machine({
        "home/.config/goose/config.yaml": "extensions:\n  a: { type: stdio, cmd: a }",
        "home/.continue/.env": "KEY=k",
        "work/.continue/mcpServers/c.yaml": "mcpServers:\n  - name: c\n    command: ${{ secrets.KEY }}",
        "work/config/mcporter.json": servers("b", "b")
      })
      expect((yield* McpConfig.discover(options)).files).toEqual([])
      const found = yield* McpConfig.discover({ ...options, include: ["goose", "continue", "mcporter"] })
      expect(byName(found)).toMatchObject({ a: { command: "a" }, b: { command: "b" }, c: { command: "k" } })
    }).pipe(Effect.provide(NodeServices.layer))
  )
})

describe("any input", () => {
  const keys = `command args env environment envFile cwd url httpUrl serverUrl type transport headers timeout disabled
    enabled env_vars bearer_token_env_var includeTools disabledTools settings autoApprove path toString
    oauth auth scopes requestOptions sandboxEnabled`.split(/\s+/)
  const words = ["${A}", "${env:", "{env:B}", "${input:c}", "$D", "sse", "stdio", "ws://a", "https://a/%", "a 'b", ""]
  const field = FastCheck.oneof(FastCheck.constantFrom(...words), FastCheck.jsonValue({ maxDepth: 2 }))
  const anyEntry = FastCheck.dictionary(FastCheck.constantFrom(...keys), field, { maxKeys: 4 })
  const place = FastCheck.constantFrom("mcpServers", "servers", "mcp", "mcp_servers", "context_servers")

  it("gives one entry for each server, whatever it holds", () =>
    FastCheck.assert(
      FastCheck.asyncProperty(place, anyEntry, async (key, value) => {
        const config = await parse(JSON.stringify({ [key]: { a: value, b: { command: "b" } } }))
        expect(config.servers.map((server) => server.name)).toEqual(["a", "b"])
        expect(config.servers[1]?._tag).toBe("Stdio")
      }),
      fuzz(400)
    ))

  it("reads a damaged file or fails with InvalidConfig", () =>
    FastCheck.assert(
      FastCheck.asyncProperty(
        FastCheck.constantFrom(".vscode/mcp.json", ".codex/config.toml", "config.yaml"),
        FastCheck.nat(),
        FastCheck.uint8Array({ maxLength: 4 }),
        async (file, seed, noise) => {
          const bytes = readFileSync(join(samples, file))
          const at = seed % bytes.length
          const damaged = Buffer.concat([bytes.subarray(0, at), noise, bytes.subarray(at + 1)])
          const outcome = await Effect.runPromise(Effect.catch(McpConfig.parse(damaged, { file }), Effect.succeed))
          expect(outcome instanceof McpConfig.InvalidConfig || Array.isArray(outcome.servers)).toBe(true)
        }
      ),
      fuzz(300)
    ))
})
