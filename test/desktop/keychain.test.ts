import { Effect, Fiber, Redacted } from "#test/effect"
import { describe, expect, it } from "#test/vitest"
import { AsyncEntry, findCredentials } from "@napi-rs/keyring"
import { OAuthStore } from "effect-mcp-client"
import { Keychain } from "effect-mcp-client/node"
import { execFile } from "node:child_process"
import * as fs from "node:fs"
import { promisify } from "node:util"
import { folderWith, inRepo } from "./machine.js"

const server = "https://mcp.example/key-in-the-path"
const loginOf = (accessToken) => ({
  issuer: "https://issuer.example",
  tokenEndpoint: "https://issuer.example/token",
  scopes: [],
  client: { id: "client", source: "options", authMethod: "none" },
  tokenType: "Bearer",
  accessToken
})
const storeOf = (service) => Effect.provide(OAuthStore.OAuthStore, Keychain.layer(service))
const run = (args, env) =>
  promisify(execFile)(process.execPath, args, { cwd: inRepo(""), env: { ...process.env, ...env } })

describe("the keychain", () => {
  it.live("keeps a login of any size in items that Windows could hold, and leaves nothing after a logout", () =>
    Effect.gen(function* () {
      const service = crypto.randomUUID()
      const store = yield* storeOf(service)
      for (const login of [{ ...loginOf("a".repeat(20_000)), settings: "é🙂" }, loginOf("short")]) {
        yield* store.update(server, () => Effect.succeed(login))
        expect(yield* (yield* storeOf(service)).get(server)).toEqual(login)
        const items = findCredentials(service)
        expect(Math.max(...items.map(({ password }) => password.length * 2))).toBeLessThanOrEqual(2560)
        expect(items.map(({ account }) => account).join()).not.toContain("key-in-the-path")
      }
      expect(findCredentials(service)).toHaveLength(2)
      expect(yield* (yield* storeOf("another")).get(server)).toBeUndefined()
      yield* store.update(server, () => Effect.succeed(undefined))
      expect(findCredentials(service)).toEqual([])
    })
  )

  it.live("opens the items that 0.3.0 stored", () =>
    Effect.gen(function* () {
      const service = crypto.randomUUID()
      const items = JSON.parse(fs.readFileSync(inRepo("test/desktop/items-0.3.0.json"), "utf8"))
      for (const [account, text] of Object.entries(items))
        yield* Effect.promise(() => new AsyncEntry(service, account).setPassword(text))
      expect(yield* (yield* storeOf(service)).get(server)).toEqual({
        ...loginOf("made-up-".repeat(150)),
        settings: "é"
      })
      expect(Redacted.value(yield* Keychain.make(service).get("key"))).toBe("made-up-key")
    })
  )

  it.live("takes turns between processes, while a reader finds only whole logins", () =>
    Effect.gen(function* () {
      const service = crypto.randomUUID()
      const store = yield* storeOf(service)
      yield* store.update(server, () => Effect.succeed(loginOf("x".repeat(2000))))
      const program = `
        import { Effect } from "effect"
        import { OAuthStore } from "effect-mcp-client"
        import { Keychain } from "effect-mcp-client/node"
        const grow = (login) => Effect.succeed({ ...login, accessToken: login.accessToken + "y" })
        await Effect.flatMap(OAuthStore.OAuthStore, (store) => store.update("${server}", grow)).pipe(
          Effect.repeatN(3), Effect.provide(Keychain.layer("${service}")), Effect.runPromise)`
      const read = Effect.map(store.get(server), ({ accessToken }) => expect(accessToken).toMatch(/^x{2000}y*$/))
      const reader = yield* Effect.forkChild(Effect.forever(Effect.delay(read, 5)))
      const writers = Effect.promise(() => Promise.all([1, 2].map(() => run(["--input-type=module", "-e", program]))))
      yield* Effect.raceFirst(writers, Fiber.join(reader))
      expect((yield* store.get(server)).accessToken).toBe("x".repeat(2000) + "y".repeat(8))
    })
  )

  it("asks again when the keyring crashes before it answers", async () => {
    const program = `
      import { Effect, Redacted } from "effect"
      import { Keychain } from "effect-mcp-client/node"
      import { execSync, spawn } from "node:child_process"
      const keychain = Keychain.make("crash")
      await Effect.runPromise(keychain.set("key", Redacted.make("kept")))
      const keyring = () => Number(String(execSync(
        "dbus-send --print-reply=literal --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetConnectionUnixProcessID string:org.freedesktop.secrets"
      )).trim().split(" ").at(-1))
      const first = keyring()
      process.kill(first, "SIGSTOP")
      spawn("sh", ["-c", "sleep 0.5; kill -KILL " + first])
      console.log(Redacted.value(await Effect.runPromise(keychain.get("key"))), keyring() !== first)`
    const command = ["test/desktop/withKeyring.sh", process.execPath, "--input-type=module", "-e", program]
    expect((await promisify(execFile)("bash", command, { cwd: inRepo("") })).stdout).toBe("kept true\n")
  })

  it.live("keeps a host's own secrets, and reports one that is damaged", () =>
    Effect.gen(function* () {
      const service = crypto.randomUUID()
      const keychain = Keychain.make(service)
      const secrets = { key: "k".repeat(3000), "key/a0": "", é: "🙂\n" }
      for (const [name, secret] of Object.entries(secrets)) yield* keychain.set(name, Redacted.make(secret))
      for (const [name, secret] of Object.entries(secrets))
        expect(Redacted.value(yield* keychain.get(name))).toBe(secret)
      yield* Effect.promise(() => new AsyncEntry(service, "secret/key/a1").setPassword("changed"))
      expect(yield* Effect.flip(Keychain.make(service).get("key"))).toMatchObject({
        _tag: "KeychainFailed",
        reason: "Damaged"
      })
      for (const name of Object.keys(secrets)) yield* keychain.remove(name)
      expect([yield* keychain.get("key"), findCredentials(service)]).toEqual([undefined, []])
    })
  )

  it.live("takes over the command line's logins when asked, and only if it works", () =>
    Effect.gen(function* () {
      const url = `http://127.0.0.1:1/${crypto.randomUUID()}`
      const logins = { version: 1, servers: { [url]: loginOf("plain-token") } }
      const home = folderWith({ "effect-mcp-client/logins.json": logins })
      const file = () => fs.readFileSync(`${home}/effect-mcp-client/logins.json`, "utf8")
      const cli = (args, env?) =>
        Effect.promise(() =>
          run([inRepo("packages/cli/dist/bundle/bin.js"), ...args], { XDG_STATE_HOME: home, ...env }).catch(
            (error) => error
          )
        )
      const noBus = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${home}/none` }
      expect(yield* cli(["keychain"], noBus)).toMatchObject({
        code: 7,
        stderr: expect.stringContaining("Secret Service")
      })
      expect(JSON.parse(file())).toEqual(logins)

      expect((yield* cli(["keychain"])).stdout).toBe("Moved 1 login to the keychain.\n")
      expect(file()).not.toContain("plain-token")
      const store = yield* storeOf("effect-mcp-client")
      expect(yield* store.get(url)).toEqual(loginOf("plain-token"))
      expect((yield* cli(["logout", "--url", url], noBus)).code).toBe(7)
      expect((yield* cli(["logout", "--url", url])).stdout).toContain("Logged out")
      expect(yield* store.get(url)).toBeUndefined()
    })
  )
})
