import { getText } from "#major/keyValueStore"
import { withClock } from "#test/clock"
import { Context, Deferred, Duration, Effect, Fiber, Layer, Logger, Queue, Redacted, TestClock } from "#test/effect"
import { HttpClient, KeyValueStore } from "#test/platform"
import { major } from "#test/program"
import { SqlClient } from "#test/sql"
import { describe, expect, it } from "#test/vitest"
import * as McpClient from "effect-mcp-client/McpClient"
import * as OAuth from "effect-mcp-client/OAuth"
import type * as OAuthStore from "effect-mcp-client/OAuthStore"
import { SqlStore } from "effect-mcp-client/sql"
import { FakeAuthorizationServer, FakeHttpClient, FakeServer } from "effect-mcp-client/testing"
import { readFileSync } from "node:fs"
import { database } from "./database.js"

const keyOf = (byte: number) => Redacted.make(Buffer.alloc(32, byte).toString("base64"))
const [oldKey, newKey] = [keyOf(1), keyOf(2)]
const server = "https://notes.example/mcp?key=hunter2"

const loginOf = (accessToken: string): OAuthStore.Login => ({
  issuer: "https://auth.example",
  tokenEndpoint: "https://auth.example/token",
  scopes: [],
  client: { id: "app", source: "options", authMethod: "none" },
  accessToken,
  tokenType: "Bearer"
})

const openOn = (sql, keys = [oldKey]) => Effect.provideService(SqlStore.make({ keys }), SqlClient.SqlClient, sql)

/** `replica` opens the store on a connection of its own. */
const setup = Effect.gen(function* () {
  const connect = yield* database
  const sql = yield* connect()
  const replica = (...keys) => Effect.flatMap(connect(), (sql) => openOn(sql, keys.length > 0 ? keys : undefined))
  const rows = Effect.map(sql`SELECT * FROM effect_mcp_client_entries WHERE kind <> 'owner' ORDER BY name`, (rows) =>
    rows.map((row) => ({ ...row }))
  )
  return { connect, sql, replica, rows }
})

const put = (store, owner, token, url = server) => store.logins(owner).update(url, () => Effect.succeed(loginOf(token)))
const tokenOf = (store, owner, url = server) => Effect.map(store.logins(owner).get(url), (login) => login?.accessToken)

/** Skips the pauses of an update, each of which is under two seconds, and calls `each` with their sum so far. */
const hurried = (each = (_waited: number) => Effect.void) => {
  let waited = 0
  return withClock({
    sleep: (duration) =>
      Duration.toMillis(duration) < 2000
        ? Effect.suspend(() => each((waited += Duration.toMillis(duration))))
        : Effect.never
  })
}

/** An update that has the lease, and gives `token` once `finish` runs. By default it never renews, like a dead one. */
const hold = (store, token, sleep = () => Effect.never) =>
  Effect.gen(function* () {
    const [started, finished] = [yield* Deferred.make(), yield* Deferred.make()]
    const refresh = Effect.andThen(Deferred.succeed(started, undefined), Deferred.await(finished))
    const update = store.logins("ada").update(server, () => Effect.as(refresh, loginOf(token)))
    const fiber = yield* Effect.forkScoped(withClock({ sleep })(update))
    yield* Deferred.await(started)
    return { fiber, finish: Effect.andThen(Deferred.succeed(finished, undefined), Fiber.join(fiber)) }
  })

describe("the tables", () => {
  it.live("are made once by replicas that start together", () =>
    Effect.gen(function* () {
      const { connect } = yield* setup
      const clients = yield* Effect.forEach(Array.from({ length: 6 }), () => connect())
      const stores = yield* Effect.forEach(clients, (sql) => openOn(sql), { concurrency: "unbounded" })
      yield* put(stores[0], "ada", "a")
      expect(yield* Effect.forEach(stores, (store) => tokenOf(store, "ada"))).toEqual(Array(6).fill("a"))
    })
  )

  it.live("are refused in a later version", () =>
    Effect.gen(function* () {
      const { replica, sql } = yield* setup
      yield* replica()
      yield* sql`UPDATE effect_mcp_client_store SET version = 99`
      const error = yield* Effect.flip(replica())
      expect(error).toMatchObject({ _tag: "SqlStoreFailed", reason: "UnknownVersion" })
      expect(error.message).toContain("version 99, and this program reads up to version 2")
    })
  )

  it.live("open as version 1 wrote them, whatever the client does to names", () =>
    Effect.gen(function* () {
      const { connect, sql } = yield* setup
      const dump = readFileSync(new URL("samples/version-1.sql", import.meta.url), "utf8")
      for (const statement of dump.trim().split("\n")) yield* sql.unsafe(statement)
      const store = yield* openOn(yield* connect({ transformResultNames: (name) => name.toUpperCase() }))
      expect(yield* store.logins("ada").get(server)).toEqual(loginOf("a"))
      expect(yield* getText(store.values("ada"), "colour")).toBe("green")
    })
  )

  it.live("give the database's own words when they cannot be reached", () =>
    Effect.gen(function* () {
      const { replica, sql } = yield* setup
      const store = yield* replica()
      yield* sql`DROP TABLE effect_mcp_client_entries`
      const error = yield* Effect.flip(tokenOf(store, "ada"))
      expect(error).toMatchObject({ _tag: "OAuthStoreFailed", reason: "Unavailable" })
      expect(error.message).toMatch(/no such table|does not exist/)
      expect(error.message).not.toContain("hunter2")
      expect((yield* Effect.flip(store.values("ada").get("k"))).cause).toMatchObject({ reason: "Unavailable" })
    })
  )
})

describe("an owner", () => {
  it.live("has logins and values that no other sees, counts or removes", () =>
    Effect.gen(function* () {
      const { replica, rows } = yield* setup
      const store = yield* replica()
      const owners = ["ada", "ADA", "", "a\0", "\ud800", "\ud801", "' OR 1=1 --"]
      for (const [index, owner] of owners.entries()) {
        yield* put(store, owner, `t${index}`)
        yield* store.values(owner).set(server, owner)
      }
      yield* store.values("ada").clear
      expect([yield* store.values("ada").size, yield* tokenOf(store, "ada")]).toEqual([0, "t0"])
      yield* store.remove("ada")
      expect(yield* tokenOf(store, "ada")).toBeUndefined()
      for (const [index, owner] of [...owners.entries()].slice(1)) {
        const values = store.values(owner)
        expect([yield* tokenOf(store, owner), yield* getText(values, server), yield* values.size]).toEqual([
          `t${index}`,
          owner,
          1
        ])
        if (major === 4) expect(yield* values.keys).toEqual([server])
        yield* values.remove(server)
        yield* store.logins(owner).update(server, () => Effect.succeed(undefined))
      }
      expect(yield* rows).toEqual([])
    })
  )

  it.live("logs in on one replica and calls on another, with Layers that are built together", () =>
    Effect.gen(function* () {
      const { replica } = yield* setup
      const [one, two] = [yield* replica(), yield* replica()]
      const auth = yield* FakeAuthorizationServer.make()
      const notes = yield* FakeServer.make({
        authorization: { server: auth },
        tools: { whoami: (_, { user }) => Effect.succeed(user) }
      })
      const [memo, scope] = [yield* Layer.makeMemoMap, yield* Effect.scope]
      const servicesOf = (store, user) =>
        Layer.buildWithMemoMap(
          Layer.merge(
            Layer.provide(SqlStore.layerOwner(user), Layer.succeed(SqlStore.SqlStore, store)),
            FakeHttpClient.layer([notes])
          ),
          memo,
          scope
        )
      for (const user of ["ada", "bob"]) {
        const [first, second] = [yield* servicesOf(one, user), yield* servicesOf(two, user)]
        const begun = yield* Effect.provide(OAuth.begin(notes.url, { redirectUri: "https://app.example/back" }), first)
        yield* Context.get(first, KeyValueStore.KeyValueStore).set("pending", Redacted.value(begun.pending))
        const pending = yield* getText(Context.get(second, KeyValueStore.KeyValueStore), "pending")
        yield* Effect.provide(OAuth.complete(pending, yield* auth.authorize(begun.url, user)), second)
      }
      for (const user of ["ada", "bob"]) {
        const mcp = yield* Effect.provide(
          McpClient.makeHttp(notes.url, { auth: OAuth.stored() }),
          yield* servicesOf(one, user)
        )
        expect((yield* mcp.callTool("whoami")).content).toEqual([{ type: "text", text: user }])
      }
    })
  )
})

describe("encryption", () => {
  it.live("leaves no owner, URL, key, token or value to be read", () =>
    Effect.gen(function* () {
      const { replica, rows } = yield* setup
      const store = yield* replica()
      yield* put(store, "ada@example", "the-token")
      yield* store.values("ada@example").set("the-key", "the-value")
      const cells = (yield* rows).flatMap(Object.values).filter((cell) => cell !== null)
      expect(cells).toHaveLength(10)
      const decoded = cells.map((cell) => `${cell} ${Buffer.from(cell, "base64").toString()}`).join()
      expect(decoded).not.toMatch(/example|hunter2|the-/)
    })
  )

  it.live.each([
    ["another owner", "bob", server],
    ["another server", "ada", "https://mail.example/mcp"]
  ])("refuses a login that was copied to %s, and leaves it", ([, owner, url]) =>
    Effect.gen(function* () {
      const { replica, rows, sql } = yield* setup
      const store = yield* replica()
      yield* put(store, "ada", "a")
      const [{ ciphertext }] = yield* rows
      yield* put(store, owner, "b", url)
      yield* sql`UPDATE effect_mcp_client_entries SET ciphertext = ${ciphertext}`
      const before = yield* rows
      expect(yield* Effect.flip(tokenOf(store, owner, url))).toMatchObject({ reason: "Damaged" })
      expect(yield* Effect.flip(put(store, owner, "c", url))).toMatchObject({ reason: "Damaged" })
      expect(yield* rows).toEqual(before)
    })
  )

  it.live("refuses to start with a key that is malformed or wrong", () =>
    Effect.gen(function* () {
      const { replica, sql } = yield* setup
      for (const keys of [[], [Redacted.make("hunter2")], [oldKey, Redacted.make("aHVudGVyMg==")]]) {
        const error = yield* Effect.flip(openOn(sql, keys))
        expect(error.reason).toBe("InvalidKey")
        expect(error.message).not.toMatch(/hunter2|aHVud/)
      }
      yield* put(yield* replica(oldKey), "ada", "a")
      expect(yield* Effect.flip(replica(newKey))).toMatchObject({ reason: "WrongKey" })
      expect(yield* tokenOf(yield* replica(oldKey), "ada")).toBe("a")
    })
  )

  it.live("overwrites nothing that is under a key which a running replica lacks", () =>
    Effect.gen(function* () {
      const { replica, rows } = yield* setup
      const [behind, ahead] = [yield* replica(oldKey), yield* replica(newKey, oldKey)]
      yield* put(ahead, "ada", "a")
      yield* ahead.values("ada").set("k", "v")
      const before = yield* rows
      expect((yield* Effect.flip(put(behind, "ada", "b"))).message).toContain("under a key that it was not given")
      expect((yield* Effect.flip(behind.values("ada").set("k", "w"))).cause).toMatchObject({ reason: "WrongKey" })
      expect(yield* behind.reencrypt).toEqual({ rewritten: 0, unreadable: 2 })
      expect(yield* rows).toEqual(before)
    })
  )

  it.live("moves to a new key in the middle of a refresh, after which the old one can go", () =>
    Effect.gen(function* () {
      const { replica } = yield* setup
      const before = yield* replica(oldKey)
      const owners = Array.from({ length: 60 }, (_, index) => `user${index}`)
      yield* Effect.forEach(owners, (owner) => before.values(owner).set("k", owner))
      yield* put(before, "ada", "a")
      const during = yield* replica(newKey, oldKey)
      expect(yield* tokenOf(during, "ada")).toBe("a")
      const refresh = yield* hold(during, "b")
      expect(yield* during.reencrypt).toEqual({ rewritten: 61, unreadable: 0 })
      yield* refresh.finish
      expect(yield* during.reencrypt).toEqual({ rewritten: 0, unreadable: 0 })
      const after = yield* replica(newKey)
      expect(yield* tokenOf(after, "ada")).toBe("b")
      expect(yield* Effect.forEach(owners, (owner) => getText(after.values(owner), "k"))).toEqual(owners)
    })
  )
})

describe("an update", () => {
  it.live("sees the result of the one before it, on whichever replica", () =>
    Effect.gen(function* () {
      const { replica } = yield* setup
      const stores = [yield* replica(), yield* replica(), yield* replica()]
      const append = (login) => Effect.as(Effect.sleep(1), loginOf(`${login?.accessToken ?? ""}x`))
      yield* Effect.forEach([...stores, ...stores, ...stores], (store) => store.logins("ada").update(server, append), {
        concurrency: "unbounded"
      })
      expect(yield* tokenOf(stores[0], "ada")).toBe("x".repeat(9))
    })
  )

  it.live("keeps the login when it is given one that could not be read back", () =>
    Effect.gen(function* () {
      const store = yield* (yield* setup).replica()
      yield* put(store, "ada", "a")
      expect(yield* Effect.flip(put(store, "ada", "größe"))).toMatchObject({ reason: "Invalid" })
      expect(yield* tokenOf(store, "ada")).toBe("a")
    })
  )

  it.live("holds up no read and no other login, and lets go when it is interrupted or fails", () =>
    Effect.gen(function* () {
      const { replica, rows } = yield* setup
      const store = yield* replica()
      const refresh = yield* hold(store, "a")
      expect(yield* tokenOf(store, "ada")).toBeUndefined()
      yield* put(store, "bob", "b")
      yield* Fiber.interrupt(refresh.fiber)
      expect(yield* Effect.flip(store.logins("bob").update(server, () => Effect.fail("no")))).toBe("no")
      expect(yield* rows).toMatchObject([{ holder: null, pulse: null }])
    })
  )

  it.live("takes over from a replica that is silent for ten seconds, which can then write nothing", () =>
    Effect.gen(function* () {
      const { replica } = yield* setup
      const [one, two] = [yield* replica(), yield* replica()]
      const silent = yield* hold(one, "late")
      let waited = 0
      yield* hurried((sum) => Effect.sync(() => void (waited = sum)))(put(two, "ada", "b"))
      expect(Math.floor(waited / 1000)).toBe(10)
      expect(yield* Effect.flip(silent.finish)).toMatchObject({ _tag: "OAuthStoreFailed", reason: "Locked" })
      expect(yield* tokenOf(one, "ada")).toBe("b")
    })
  )

  it.live("does not undo a logout that took its lease", () =>
    Effect.gen(function* () {
      const { replica, rows } = yield* setup
      const [one, two] = [yield* replica(), yield* replica()]
      yield* put(one, "ada", "a")
      const silent = yield* hold(one, "late")
      yield* hurried()(two.logins("ada").update(server, () => Effect.succeed(undefined)))
      expect(yield* Effect.flip(silent.finish)).toMatchObject({ reason: "Locked" })
      expect(yield* rows).toEqual([])
    })
  )

  it.live("never takes over from a replica that is alive, and gives up after two minutes", () =>
    Effect.gen(function* () {
      const { replica } = yield* setup
      const [one, two] = [yield* replica(), yield* replica()]
      const sleepers = yield* Queue.unbounded()
      const sleep = () =>
        Effect.flatMap(Deferred.make(), (woken) => Effect.andThen(Queue.offer(sleepers, woken), Deferred.await(woken)))
      const slow = yield* hold(one, "a", sleep)
      const wake = () => Effect.flatMap(Queue.take(sleepers), (woken) => Deferred.succeed(woken, undefined))
      expect(yield* Effect.flip(hurried(wake)(put(two, "ada", "b")))).toMatchObject({ reason: "Locked" })
      yield* slow.finish
      expect(yield* tokenOf(two, "ada")).toBe("a")
    })
  )

  it.live("keeps its lease and writes again when the database fails for a moment", () =>
    Effect.gen(function* () {
      const { replica, sql } = yield* setup
      const store = yield* replica()
      const away = sql`ALTER TABLE effect_mcp_client_entries RENAME TO away`
      const back = () => Effect.orDie(sql`ALTER TABLE away RENAME TO effect_mcp_client_entries`)
      yield* hurried(back)(store.logins("ada").update(server, () => Effect.as(away, loginOf("a"))))
      expect(yield* tokenOf(store, "ada")).toBe("a")
    })
  )
})

describe("tokens that the database cannot take", () => {
  /** The table goes away during a refresh of Ada's login. Each request builds its owner's Layer anew. */
  const outage = Effect.gen(function* () {
    const { replica, sql } = yield* setup
    const store = yield* replica()
    const auth = yield* FakeAuthorizationServer.make()
    const notes = yield* FakeServer.make({ authorization: { server: auth }, tools: { go: () => Effect.succeed("ok") } })
    const request = (owner, effect) =>
      Effect.scoped(effect).pipe(
        Effect.provide([SqlStore.layerOwner(owner), FakeHttpClient.layer([notes]), Logger.layer([])]),
        Effect.provideService(SqlStore.SqlStore, store)
      )
    const go = Effect.flatMap(McpClient.makeHttp(notes.url, { auth: OAuth.stored() }), (mcp) => mcp.callTool("go"))
    const begun = yield* request("ada", OAuth.begin(notes.url, { redirectUri: "https://app.example/back" }))
    yield* request("ada", OAuth.complete(begun.pending, yield* auth.authorize(begun.url, "ada")))
    const stored = tokenOf(store, "ada", String(notes.url))
    const first = yield* stored
    const away = Effect.orDie(sql`ALTER TABLE effect_mcp_client_entries RENAME TO away`)
    const back = Effect.andThen(
      sql`ALTER TABLE away RENAME TO effect_mcp_client_entries`,
      sql`UPDATE effect_mcp_client_entries SET holder = NULL, pulse = NULL WHERE kind = 'login'`
    )
    const failing = HttpClient.tap(({ request }) => (request.url.endsWith("/token") ? away : Effect.void))
    // The ten seconds that a write has are over as soon as it pauses to try again.
    const paused = yield* Deferred.make()
    const sleep = (duration) =>
      Duration.toMillis(duration) === 10_000
        ? Deferred.await(paused)
        : Effect.andThen(Duration.toMillis(duration) === 500 ? Deferred.succeed(paused, 1) : Effect.void, Effect.never)
    yield* TestClock.adjust("1 hour")
    yield* withClock({ now: () => 3_600_000, sleep })(
      request("ada", Effect.updateService(go, HttpClient.HttpClient, failing))
    )
    return { auth, away, back, call: (owner) => request(owner, go), first, store, stored }
  })

  it.effect("serve all requests of their owner and no other, are refreshed once, and are saved later", () =>
    Effect.gen(function* () {
      const { auth, back, call, first, stored } = yield* outage
      yield* call("ada")
      expect(yield* Effect.flip(call("bob"))).toMatchObject({ _tag: "Unauthorized" })
      yield* TestClock.adjust("1 hour")
      yield* Effect.forEach(["ada", "ada", "ada"], call, { concurrency: 3 })
      expect(yield* auth.tokenRequests).toMatchObject([
        { grantType: "authorization_code" },
        { grantType: "refresh_token", error: undefined },
        { grantType: "refresh_token", error: undefined }
      ])
      yield* Effect.andThen(back, call("ada"))
      expect([first, undefined]).not.toContain(yield* stored)
    })
  )

  it.effect("go when their owner is removed", () =>
    Effect.gen(function* () {
      const { away, back, call, store } = yield* outage
      yield* Effect.all([back, store.remove("ada", { revoke: false }), away])
      expect(yield* Effect.flip(call("ada"))).toMatchObject({ _tag: "Unauthorized", cause: { reason: "Unavailable" } })
    })
  )
})
