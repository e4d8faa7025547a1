import { find, parse, print } from "#oauth/stores/stored"
import { Clock, Deferred, Effect, Fiber, Layer, TestClock } from "#test/effect"
import { KeyValueStore, NodeServices } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import * as OAuth from "effect-mcp-client/OAuth"
import * as OAuthStore from "effect-mcp-client/OAuthStore"
import * as FastCheck from "fast-check"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fuzz } from "../../../test/fuzz.js"
import { deepArray } from "../../../test/hostile.js"
import { claimsOf, FakeProvider, issuer, serverUrl, skippingSleeps } from "./FakeProvider.js"

const sample = fs.readFileSync(new URL("samples/oauth-store-v1.json", import.meta.url), "utf8")
const login: OAuthStore.Login = JSON.parse(sample).servers[serverUrl]
const auth = OAuth.authorizationCode()

const tempFile = Effect.acquireRelease(
  Effect.sync(() => fs.mkdtempSync(join(tmpdir(), "oauth-store-"))),
  (folder) => Effect.sync(() => fs.rmSync(folder, { recursive: true }))
).pipe(Effect.map((folder) => join(folder, "logins.json")))

/** Each use builds a store of its own, which shares nothing but the file: to the others it is another process. */
const onFile = (path: string) => Effect.provide(Layer.provide(OAuthStore.layerFile(path), NodeServices.layer))
const open = (path: string) => onFile(path)(OAuthStore.OAuthStore)

describe("a file store", () => {
  it.effect("carries a login to the next run, in a file and folder that only their owner can read", () =>
    Effect.gen(function* () {
      const provider = new FakeProvider()
      const path = join(dirname(yield* tempFile), "new", "logins.json")
      const confidential = OAuth.authorizationCode({ issuer, clientId: "mine", clientSecret: "hunter2" })
      yield* onFile(path)(provider.call(confidential))
      yield* onFile(path)(provider.call(confidential))
      expect(provider.visits).toHaveLength(1)
      expect([path, dirname(path)].map((name) => fs.statSync(name).mode & 0o777)).toEqual([0o600, 0o700])
      expect(fs.readdirSync(dirname(path))).toEqual(["logins.json"])
      expect(fs.readFileSync(path, "utf8")).not.toContain("hunter2")
    })
  )

  it.effect("opens a version 1 file, and can use and refresh its login", () =>
    Effect.gen(function* () {
      const provider = new FakeProvider()
      const path = yield* tempFile
      fs.writeFileSync(path, sample)
      provider.accessTokens.set("sample-access", "")
      provider.refreshTokens.set("sample-refresh", "")
      const client = yield* onFile(path)(provider.connect(auth))
      expect(yield* client.call()).toBe(200)
      expect(claimsOf(provider.seen[0]!.headers.dpop, 0).jwk.x).toBe(login.dpopKey!.x)
      yield* TestClock.adjust("1 hour")
      expect(yield* client.call()).toBe(200)
      expect(provider.seen[1]!.form).toMatchObject({ refresh_token: "sample-refresh", client_secret: "sample-secret" })
      expect(provider.visits).toEqual([])
    })
  )

  it.live("lets processes that are refused together spend the refresh token once", () =>
    Effect.gen(function* () {
      const provider = new FakeProvider()
      const path = yield* tempFile
      const connected = Effect.tap(onFile(path)(provider.connect(auth)), (client) => client.call())
      const clients = yield* Effect.replicateEffect(connected, 3)
      for (const _ of [1, 2]) {
        provider.accessTokens.clear()
        expect(yield* Effect.forEach(clients, (client) => client.call(), { concurrency: 3 })).toEqual([200, 200, 200])
      }
      expect(provider.grants()).toEqual(["authorization_code", "refresh_token", "refresh_token"])
      expect(JSON.parse(fs.readFileSync(path, "utf8")).servers[serverUrl].refreshToken).toBe("refresh-3")
    })
  )

  it.live("loses no server's login when processes write at once", () =>
    Effect.gen(function* () {
      const path = yield* tempFile
      const servers = ["a", "b", "c", "__proto__"]
      const write = (server: string) =>
        Effect.flatMap(open(path), (store) => store.update(server, () => Effect.succeed(login)))
      yield* Effect.forEach(servers, write, { concurrency: 4 })
      expect(Object.keys(JSON.parse(fs.readFileSync(path, "utf8")).servers).toSorted()).toEqual(servers.toSorted())
    })
  )

  it.effect("takes over the lock of a process that died, once it expires", () =>
    Effect.gen(function* () {
      const path = yield* tempFile
      fs.writeFileSync(`${path}.lock`, "someone")
      const store = yield* open(path)
      const at = yield* Deferred.make<number>()
      const write = Effect.as(Deferred.into(Clock.currentTimeMillis, at), login)
      yield* skippingSleeps(
        store.update(serverUrl, () => write),
        1001
      )
      expect(yield* Deferred.await(at)).toSatisfy((time: number) => time >= 10_000 && time <= 12_000)
      expect(fs.readdirSync(dirname(path))).toEqual(["logins.json"])
    })
  )

  it.effect("leaves the lock to a process that is slow but alive, and gives up in the end", () =>
    Effect.gen(function* () {
      const path = yield* tempFile
      const [slow, waiter] = [yield* open(path), yield* open(path)]
      const held = yield* Deferred.make<void>()
      const holder = yield* Effect.forkChild(
        slow.update(serverUrl, () => Effect.andThen(Deferred.succeed(held, undefined), Effect.never))
      )
      yield* Deferred.await(held)
      const error = yield* Effect.flip(
        skippingSleeps(
          waiter.update(serverUrl, () => Effect.succeed(login)),
          1001
        )
      )
      expect(error.reason).toBe("Locked")
      yield* Fiber.interrupt(holder)
      expect(fs.readdirSync(dirname(path))).toEqual([])
    })
  )

  it.effect("keeps a newer login that was written while its own lock had expired", () =>
    Effect.gen(function* () {
      const path = yield* tempFile
      const overtake = Effect.sync(() => {
        fs.writeFileSync(path, sample)
        fs.writeFileSync(`${path}.lock`, "the next holder")
      })
      const store = yield* open(path)
      expect(yield* store.update(serverUrl, () => Effect.as(overtake, { ...login, accessToken: "late" }))).toEqual(
        login
      )
      expect([fs.readFileSync(path, "utf8"), fs.existsSync(`${path}.lock`)]).toEqual([sample, true])
    })
  )

  it.effect.each([{ accessToken: "größe" }, { renewAt: Infinity }, { settings: 1n }])(
    "keeps its login when it is given one that it could not read back (%#)",
    (fault) =>
      Effect.gen(function* () {
        const path = yield* tempFile
        fs.writeFileSync(path, sample)
        const store = yield* open(path)
        const error = yield* Effect.flip(store.update(serverUrl, () => Effect.succeed({ ...login, ...fault })))
        expect([error.reason, error.message.includes("größe")]).toEqual(["Invalid", false])
        expect(fs.readFileSync(path, "utf8")).toBe(sample)
      })
  )

  it.effect("does not undo a logout that was made while its own lock had expired", () =>
    Effect.gen(function* () {
      const path = yield* tempFile
      fs.writeFileSync(path, sample)
      const logout = Effect.provide(onFile(path)(OAuth.logout(serverUrl)), new FakeProvider().layer)
      const overtake = Effect.andThen(
        Effect.sync(() => fs.rmSync(`${path}.lock`)),
        logout
      )
      const store = yield* open(path)
      const after = yield* store.update(serverUrl, () => Effect.as(overtake, { ...login, accessToken: "late" }))
      expect([after, yield* store.get(serverUrl)]).toEqual([undefined, undefined])
    })
  )

  it.effect.each([
    { reason: "Damaged", says: "not JSON", text: sample.replace('"sample-access"', "sample-access") },
    { reason: "Damaged", says: "no version", text: "[]" },
    { reason: "Damaged", says: "no table", text: `{"version":1,"servers":{"a":${deepArray}}}` },
    { reason: "Damaged", says: "not a login", text: sample.replace('"DPoP"', '"sample-access"') },
    { reason: "UnknownVersion", says: "has version 99", text: sample.replace('"version": 1', '"version": 99') }
  ])("reports a file ($says) without quoting or overwriting it", ({ reason, says, text }) =>
    Effect.gen(function* () {
      const path = yield* tempFile
      fs.writeFileSync(path, text)
      const error = yield* Effect.flip(onFile(path)(new FakeProvider().call(auth)))
      expect(error.cause).toMatchObject({ _tag: "OAuthStoreFailed", reason, location: path })
      expect(error.message).toMatch(new RegExp(`${path}.*${says}.*left as it is`))
      expect(error.message).not.toContain("sample-")
      yield* Effect.flip((yield* open(path)).update(serverUrl, () => Effect.succeed(login)))
      expect(fs.readFileSync(path, "utf8")).toBe(text)
    })
  )

  it.effect("writes where a symbolic link leads, and leaves the link", () =>
    Effect.gen(function* () {
      const link = yield* tempFile
      fs.symlinkSync("private/real.json", link)
      yield* (yield* open(link)).update(serverUrl, () => Effect.succeed(login))
      expect(fs.readlinkSync(link)).toBe("private/real.json")
      expect(yield* (yield* open(join(dirname(link), "private/real.json"))).get(serverUrl)).toEqual(login)
    })
  )

  it.effect("reports a path that cannot be a file", () =>
    Effect.gen(function* () {
      const store = yield* open(dirname(yield* tempFile))
      expect((yield* Effect.flip(store.get(serverUrl))).reason).toBe("Unavailable")
    })
  )
})

describe("a key-value store", () => {
  it.effect("takes over a login of version 1, and leaves nothing after a logout", () =>
    Effect.gen(function* () {
      const provider = new FakeProvider()
      const values = yield* KeyValueStore.KeyValueStore
      yield* values.set(`effect-mcp-client/oauth/${serverUrl}`, sample)
      provider.refreshTokens.set("sample-refresh", "")
      yield* Effect.provide(provider.call(auth), OAuthStore.layerKeyValueStore)
      yield* Effect.provide(provider.call(auth), OAuthStore.layerKeyValueStore)
      expect(provider.grants()).toEqual(["refresh_token"])
      yield* Effect.provide(OAuth.logout(serverUrl), [OAuthStore.layerKeyValueStore, provider.layer])
      expect(yield* values.size).toBe(0)
    }).pipe(Effect.provide(KeyValueStore.layerMemory))
  )

  it.effect.each(["https://mcp.example/mcp?api_key=hunter2%2Fx", "https://mcp.example/hunter2hunter2hunter2/mcp"])(
    "that fails, and quotes the key, shows no secret of %s",
    (server) =>
      Effect.gen(function* () {
        const folder = yield* tempFile
        const values = Layer.provide(KeyValueStore.layerFileSystem(folder), NodeServices.layer)
        const store = yield* Effect.provide(OAuthStore.OAuthStore, Layer.provide(OAuthStore.layerKeyValueStore, values))
        fs.mkdirSync(join(folder, encodeURIComponent(`effect-mcp-client/oauth/${server}`)))
        const { message, reason } = yield* Effect.flip(store.get(server))
        expect([reason, message]).toEqual(["Unavailable", expect.not.stringContaining("hunter2")])
      })
  )
})

describe("a stored login", () => {
  it.effect.each([
    { options: {}, url: "https://mcp.example/other" },
    { options: { clientId: "another" }, url: serverUrl },
    { options: { issuer: "https://another.example" }, url: serverUrl },
    { options: { resource: "api://another" }, url: serverUrl }
  ])("is not presented to $url with $options", ({ options, url }) =>
    Effect.gen(function* () {
      const provider = new FakeProvider()
      yield* (yield* OAuthStore.OAuthStore).update(serverUrl, () => Effect.succeed(login))
      yield* Effect.result(provider.call(OAuth.authorizationCode(options), url))
      expect(provider.seen[0]!.url).toBe(url)
      expect(JSON.stringify(provider.seen)).not.toContain("sample-")
    }).pipe(Effect.provide(OAuthStore.layerMemory))
  )

  it("is read back under any name, beside entries that are left as they were", () => {
    FastCheck.assert(
      FastCheck.property(FastCheck.fullUnicodeString(), FastCheck.json(), (server, other) => {
        const text = print(new Map([[`${server}!`, JSON.parse(other)]]), server, login)
        const logins = Effect.runSync(parse("file", text))
        expect(Effect.runSync(find("file", text, server))).toEqual(login)
        expect(JSON.stringify(logins.get(`${server}!`))).toBe(JSON.stringify(JSON.parse(other)))
      }),
      fuzz(100)
    )
  })
})
