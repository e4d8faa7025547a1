import { Effect, FileSystem, Layer } from "#test/effect"
import { nodeClient } from "#test/httpClients"
import { FetchHttpClient, NodeHttpServer, NodeServices } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import * as McpClient from "effect-mcp-client/McpClient"
import * as OAuth from "effect-mcp-client/OAuth"
import * as OAuthLogin from "effect-mcp-client/OAuthLogin"
import * as OAuthStore from "effect-mcp-client/OAuthStore"
import { execFile } from "node:child_process"
import { createServer } from "node:http"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import { beforeAll, vi } from "vitest"
import { robotKeys, servers } from "./oauth/provider.js"
import { spawnProgram } from "./stdio.js"

const browser = [process.execPath, fileURLToPath(new URL("servers/oauth-browser.mjs", import.meta.url))] as const

// The provider warns about each of its development defaults, and each login prints its URL.
beforeAll(() => {
  for (const level of ["info", "warn", "error"] as const) vi.spyOn(console, level).mockImplementation(() => {})
})

const tokenFile = Effect.map(
  Effect.flatMap(FileSystem.FileSystem, (fs) => fs.makeTempDirectoryScoped()),
  (folder) => `${folder}/logins.json`
)

const Desktop = Layer.unwrap(Effect.map(tokenFile, (file) => OAuthStore.layerFile(file))).pipe(
  Layer.merge(
    OAuthLogin.layerLoopback(NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: 0 }), { browser })
  ),
  Layer.provideMerge(NodeServices.layer)
)

const call = (mcp: McpClient.McpClient, tool: string) =>
  Effect.map(mcp.callTool(tool), ({ content: [block] }) => (block?.type === "text" ? block.text : block))

const stored = (url: string) =>
  Effect.flatMap(OAuthStore.OAuthStore, (store) => Effect.flatMap(store.get(url), Effect.fromNullishOr))

describe.each([
  { name: "Node's client", http: nodeClient, dpop: false, scheme: "Bearer" },
  { name: "fetch, with DPoP", http: FetchHttpClient.layer, dpop: true, scheme: "DPoP" }
])("oidc-provider over $name", ({ dpop, http, scheme }) => {
  const provide = Effect.provide(Layer.merge(Desktop, http))

  it.live("logs in, refreshes, logs in again after a revocation, steps up and logs out", () =>
    Effect.gen(function* () {
      const { dropAccessToken, grants, isActive, revokeGrant, url } = yield* servers
      const connect = McpClient.makeHttp(url, { auth: OAuth.authorizationCode({ dpop }) })
      expect(yield* Effect.scoped(Effect.flatMap(connect, (mcp) => call(mcp, "read")))).toBe(`read by ada (${scheme})`)
      expect(grants.splice(0)).toEqual(["authorization_code"])

      // The provider ends the whole grant if a refresh token is used twice.
      const clients = [yield* connect, yield* connect]
      yield* dropAccessToken((yield* stored(url)).accessToken)
      yield* Effect.forEach([...clients, ...clients], (mcp) => call(mcp, "read"), { concurrency: 4 })
      expect(grants.splice(0)).toEqual(["refresh_token"])

      yield* revokeGrant((yield* stored(url)).refreshToken!)
      for (const mcp of clients) expect(yield* call(mcp, "read")).toBe(`read by ada (${scheme})`)
      expect(grants.splice(0)).toEqual(["authorization_code"])

      for (const mcp of clients) expect(yield* call(mcp, "write")).toBe(`write by ada (${scheme})`)
      expect(grants.splice(0)).toEqual(["authorization_code"])

      const { accessToken, refreshToken, scopes } = yield* stored(url)
      expect(scopes).toEqual(["notes:read", "notes:write"])
      const live = Effect.forEach([accessToken, refreshToken!], isActive)
      expect(yield* live).toEqual([true, true])
      expect(yield* OAuth.logout(url)).toEqual({ _tag: "Revoked" })
      expect(yield* live).toEqual([false, false])
    }).pipe(provide)
  )

  it.live("takes client credentials, as a secret and as a signed JWT", () =>
    Effect.gen(function* () {
      const { url } = yield* servers
      const privateKey = robotKeys.privateKey.export({ type: "pkcs8", format: "pem" }).toString()
      for (const client of [
        { clientId: "cron-job", clientSecret: "s3cret: +%~&" },
        { clientId: "robot", privateKey }
      ]) {
        const mcp = yield* McpClient.makeHttp(url, { auth: OAuth.clientCredentials({ ...client, dpop }) })
        expect(yield* call(mcp, "write")).toBe(`write by ${client.clientId} (${scheme})`)
      }
      const wrong = OAuth.clientCredentials({ clientId: "cron-job", clientSecret: "wrong" })
      const error = yield* Effect.flip(McpClient.makeHttp(url, { auth: wrong }))
      expect(error).toMatchObject({ _tag: "Unauthorized", reason: expect.stringContaining("invalid_client") })
    }).pipe(provide)
  )
})

it.live("oidc-provider approves a device code, while the connect timeout stands still", () =>
  Effect.gen(function* () {
    const { grants, url } = yield* servers
    const auth = OAuth.deviceCode({
      onCode: (prompt) =>
        Effect.callback<void>(
          (resume) => void execFile(browser[0], [...browser.slice(1), prompt.url.href], () => resume(Effect.void))
        )
    })
    // The first poll comes after five seconds.
    const mcp = yield* McpClient.makeHttp(url, { auth, connectTimeout: "4900 millis" })
    expect(yield* call(mcp, "read")).toBe("read by ada (Bearer)")
    expect(grants).toEqual(["urn:ietf:params:oauth:grant-type:device_code"])
  }).pipe(Effect.provide([NodeServices.layer, nodeClient]))
)

/** Starts the program, and gives the Effect that has it make one call. */
const startSharer = (...args: Array<string>) =>
  Effect.gen(function* () {
    const child = yield* Effect.acquireRelease(
      Effect.sync(() => spawnProgram("oauth/sharer.ts", ...args)),
      (child) => Effect.sync(() => child.kill("SIGKILL"))
    )
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
    const line = Effect.promise(async () => (await lines.next()).value)
    expect(yield* line).toBe("connected")
    return Effect.andThen(
      Effect.sync(() => child.stdin.write("\n")),
      line
    )
  })

it.live("two processes that share a token file refresh once between them", () =>
  Effect.gen(function* () {
    const { dropAccessToken, grants, url } = yield* servers
    const file = yield* tokenFile
    const inFile = Effect.provide(OAuthStore.layerFile(file))
    yield* inFile(Effect.scoped(McpClient.makeHttp(url, { auth: OAuth.authorizationCode() })))
    const calls = yield* Effect.replicateEffect(startSharer(url, file), 2, { concurrency: 2 })
    expect(grants.splice(0)).toEqual(["authorization_code"])

    // The provider ends the whole grant if a refresh token is used twice, and neither process can log in again.
    for (let round = 0; round < 5; round++) {
      yield* dropAccessToken((yield* inFile(stored(url))).accessToken)
      expect(yield* Effect.all(calls, { concurrency: 2 })).toEqual(["ok", "ok"])
      expect(grants.splice(0)).toEqual(["refresh_token"])
    }
  }).pipe(Effect.provide([Desktop, nodeClient]))
)
