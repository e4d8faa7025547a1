import { getText } from "#major/keyValueStore"
import { Context, Effect, Layer, Logger, Redacted, Schedule, TestClock } from "#test/effect"
import { FetchHttpClient, HttpClient, HttpClientResponse } from "#test/platform"
import { SqlClient } from "#test/sql"
import { describe, expect, it } from "#test/vitest"
import { McpInput, PublicAddress } from "effect-mcp-client"
import { McpUsers, SqlStore } from "effect-mcp-client/sql"
import { FakeAuthorizationServer, FakeHttpClient, FakeServer } from "effect-mcp-client/testing"
import { setTimeout } from "node:timers/promises"
import { database } from "./database.js"

const keys = [Redacted.make(Buffer.alloc(32, 1).toString("base64"))]
const test = (name, body) => it.effect(name, () => Effect.provide(body(), Logger.layer([])))

/** Two replicas. `notes` is everyone's, and `mail` wants a login, `keyed` a key and `open` nothing. `blog` is a web page. */
const setUp = (options = {}) =>
  Effect.gen(function* () {
    const issuer = yield* FakeAuthorizationServer.make()
    const tools = { whoami: (_, { user }) => Effect.succeed(user ?? "nobody") }
    const serve = (name, authorization?) =>
      FakeServer.make({ url: `https://${name}.example/mcp`, tools, authorization })
    const [notes, mail] = [yield* serve("notes", { server: issuer }), yield* serve("mail", { server: issuer })]
    const [keyed, open] = [yield* serve("keyed"), yield* serve("open")]
    const apiKeys = ["${right}-key"]
    const reply = (request, ...parts) => Effect.succeed(HttpClientResponse.fromWeb(request, new Response(...parts)))
    const web = HttpClient.transform(FakeHttpClient.make([notes, mail, keyed, open]), (send, request) => {
      if (request.url.includes("blog")) return reply(request, "<html>", { headers: { "content-type": "text/html" } })
      const isRefused = request.url === keyed.url && request.headers["x-api-key"] !== apiKeys[0]
      return isRefused ? reply(request, "", { status: 401 }) : send
    })
    const Http = Layer.provide(PublicAddress.layerBehindProxy(), Layer.succeed(HttpClient.HttpClient, web))
    const connect = yield* database
    const replica = (http = Http) =>
      Effect.gen(function* () {
        const store = yield* Effect.provideService(SqlStore.make({ keys }), SqlClient.SqlClient, yield* connect())
        const settings = {
          redirectUri: "https://app.example/callback",
          servers: { notes: { url: notes.url } },
          ...options
        }
        return yield* Effect.provide(
          McpUsers.make(settings),
          Context.add(yield* Layer.build(http), SqlStore.SqlStore, store)
        )
      })
    const [a, b] = [yield* replica(), yield* replica()]
    const sql = yield* connect()
    const rows = sql`SELECT * FROM effect_mcp_client_entries ORDER BY owner, kind, name`
    const logIn = (user, name) =>
      Effect.gen(function* () {
        const url = yield* (yield* a.get(user)).login(name)
        return yield* (yield* b.get(user)).completeLogin(yield* issuer.authorize(url, user))
      })
    return { a, b, issuer, keyed, keys: apiKeys, logIn, mail, notes, open, replica, rows }
  })

const whoami = (users, user, server) =>
  Effect.flatMap(users.get(user), ({ hub }) =>
    Effect.match(hub.callTool(`${server}__whoami`), {
      onSuccess: ({ content }) => content[0].text,
      onFailure: (error) => (error.needsLogin ? "needs a login" : error._tag)
    })
  )

const statusOf = (users, user) =>
  Effect.map(
    Effect.flatMap(users.get(user), ({ servers }) => servers),
    (all) => Object.fromEntries(all.map(({ name, status }) => [name, status.wants ?? status._tag]))
  )

const reasonOf = (effect) =>
  Effect.map(Effect.flip(effect), (error) => (error._tag === "InvalidRequest" ? error.reason : error._tag))

describe("a user's servers", () => {
  test("show a refused call on every replica, until there is a new key", () =>
    Effect.gen(function* () {
      const { a, b, keyed, keys, rows } = yield* setUp()
      const add = Effect.flatMap(a.get("ada"), (ada) =>
        ada.addServer("keyed", { url: keyed.url, headers: { "x-api-key": keys[0] } })
      )
      yield* Effect.andThen(add, whoami(a, "ada", "keyed"))
      keys[0] = "another-key"
      expect(yield* whoami(a, "ada", "keyed")).not.toBe("nobody")
      expect((yield* statusOf(b, "ada")).keyed).toBe("key")
      yield* add
      expect((yield* statusOf(b, "ada")).keyed).toBe("Idle")
      const found = yield* Effect.forEach(["ada", "bob", "bob"], (user) => b.find(user))
      expect(found.map(Boolean)).toEqual([true, false, false])
      const { hub } = yield* a.get("ada")
      yield* Effect.andThen(hub.callTool("keyed__whoami"), a.remove("ada"))
      expect((yield* Effect.flip(hub.callTool("keyed__whoami")))._tag).toBe("UnknownTool")
      expect([yield* b.find("ada"), yield* rows]).toEqual([undefined, []])
    }))

  test("leave a hub that is held for long, once another replica has removed them or their user", () =>
    Effect.gen(function* () {
      const { a, b, open } = yield* setUp()
      const ada = yield* a.get("ada")
      for (const name of ["one", "two"]) yield* ada.addServer(name, { url: open.url })
      const names = Effect.map(ada.hub.status.get, (all) => [...all.keys()])
      const leaves = (name) =>
        Effect.repeat(
          Effect.andThen(
            Effect.andThen(
              Effect.promise(() => setTimeout(1)),
              TestClock.adjust("10 seconds")
            ),
            names
          ),
          {
            until: (left) => !left.includes(name)
          }
        )
      yield* (yield* b.get("ada")).removeServer("one")
      expect(yield* leaves("one")).toEqual(["notes", "two"])
      yield* b.remove("ada")
      expect(yield* leaves("two")).toEqual([])
      expect([(yield* Effect.flip(ada.hub.callTool("two__whoami")))._tag, yield* b.find("ada")]).toEqual([
        "UnknownTool",
        undefined
      ])
    }))

  test("say what they want when they are added, and are seen by the next request on another replica", () =>
    Effect.gen(function* () {
      const { a, b, keyed, mail, open, rows } = yield* setUp()
      expect(yield* whoami(b, "ada", "open")).toBe("UnknownTool")
      const ada = yield* a.get("ada")
      expect(yield* ada.addServer("open", { url: ` ${open.url}\n` })).toMatchObject({
        wants: "nothing",
        info: { name: "fake" }
      })
      expect((yield* ada.addServer("mail", { url: mail.url })).wants).toBe("oauth")
      expect((yield* ada.addServer("keyed", { url: keyed.url })).wants).toBe("key")
      expect(yield* statusOf(b, "ada")).toEqual({ notes: "oauth", open: "Idle", mail: "oauth", keyed: "key" })
      expect(yield* statusOf(b, "bob")).toEqual({ notes: "oauth" })

      yield* ada.addServer("keyed", { url: keyed.url, headers: { "X-API-Key": Redacted.make("${right}-key") } })
      expect([yield* whoami(b, "ada", "keyed"), yield* whoami(b, "bob", "keyed")]).toEqual(["nobody", "UnknownTool"])
      expect(JSON.stringify([yield* rows, yield* ada.servers])).not.toContain("right")
      yield* ada.removeServer("keyed")
      expect(yield* whoami(b, "ada", "keyed")).toBe("UnknownTool")
    }))

  test("show no path that may be a key", () =>
    Effect.gen(function* () {
      const urls = ["https://a.example/v1/mcp?k=short", "https://b.example/s3cret/mcp"]
      const { a } = yield* setUp({ servers: { a: { url: urls[0] }, b: { url: urls[1] } } })
      const shown = (yield* (yield* a.get("ada")).servers).map(({ summary }) => summary)
      expect(shown).toEqual(["https://a.example/v1/mcp", "https://b.example/<redacted>"])
    }))

  test("stay as they are after bad input", () =>
    Effect.gen(function* () {
      const { a, keyed, open, replica, rows } = yield* setUp({ maxServers: 1 })
      const ada = yield* a.get("ada")
      const { url } = open
      yield* ada.addServer("one", { url })
      const before = yield* rows
      for (const [name, address, reason] of [
        ["two", { url }, "TooMany"],
        ["notes", { url }, "NameTaken"],
        ["a__b", { url }, "Malformed"],
        ["", { url }, "Malformed"],
        ["one", null, "Malformed"],
        ["one", { url, headers: { a: 1 } }, "Malformed"],
        ["one", { url, headers: { a: "a".repeat(20_000) } }, "TooLarge"],
        ["one", { url, headers: { a: "a\nb" } }, "InvalidEntry"],
        ["one", { url, headers: { Host: "other" } }, "InvalidEntry"],
        ["one", { url: "open.example" }, "Malformed"],
        ["one", { url: "https://localhost/mcp" }, "InvalidEntry"],
        ["one", { url: "https://nowhere.example/mcp" }, "ConnectionFailed"],
        ["one", { url: keyed.url, headers: { "x-api-key": "wrong" } }, "Unauthorized"]
      ]) {
        expect([name, address, yield* reasonOf(ada.addServer(name, address))]).toEqual([name, address, reason])
      }
      expect((yield* Effect.flip(ada.addServer("one", { url: "https://blog.example/" }))).message).toContain("MCP")
      for (const refused of [ada.removeServer("notes"), ada.login("other"), ada.logout("other")]) {
        expect(yield* reasonOf(refused)).toBe("UnknownServer")
      }
      const unchecked = yield* (yield* replica(FetchHttpClient.layer)).get("ada")
      expect((yield* Effect.flip(unchecked.addServer("one", { url }))).message).toContain("PublicHttp.layer")
      expect(yield* rows).toEqual(before)
    }))

  it.live("keep to their limit, and none is lost, when replicas add them together", () =>
    Effect.gen(function* () {
      const { a, b, open } = yield* setUp({ maxServers: 5 })
      const add = (n) => Effect.flatMap([a, b][n % 2].get("ada"), (ada) => ada.addServer(`s${n}`, { url: open.url }))
      const added = yield* Effect.filter([0, 1, 2, 3, 4, 5, 6, 7], (n) => Effect.isSuccess(add(n)), { concurrency: 8 })
      expect(added).toHaveLength(5)
      for (const users of [a, b]) {
        expect(Object.keys(yield* statusOf(users, "ada")).toSorted()).toEqual(
          ["notes", ...added.map((n) => `s${n}`)].toSorted()
        )
      }
    })
  )
})

describe("a user's logins", () => {
  test("can be pending together, and each works once and for that user alone", () =>
    Effect.gen(function* () {
      const { a, b, issuer, mail } = yield* setUp()
      const [ada, there, bob] = [yield* a.get("ada"), yield* b.get("ada"), yield* b.get("bob")]
      yield* ada.addServer("mail", { url: mail.url })
      const urls = [yield* there.login("mail"), yield* ada.login("notes")]
      const [first, second] = yield* Effect.forEach(urls, (url) => issuer.authorize(url, "ada"))
      expect(yield* reasonOf(bob.completeLogin(first))).toBe("UnknownLogin")
      expect(yield* reasonOf(ada.completeLogin("/callback"))).toBe("UnknownLogin")
      expect(yield* reasonOf(ada.completeLogin(first.href.replace("auth.example", "other.example")))).toBe(
        "Unauthorized"
      )
      const both = [ada, there].map((user) => Effect.isSuccess(user.completeLogin(second)))
      expect((yield* Effect.all(both, { concurrency: 2 })).filter(Boolean)).toHaveLength(1)
      expect(yield* ada.completeLogin(first.pathname + first.search)).toBe("mail")
      expect(yield* reasonOf(ada.completeLogin(first))).toBe("UnknownLogin")
      expect([yield* whoami(b, "ada", "mail"), yield* whoami(a, "ada", "notes")]).toEqual(["ada", "ada"])
      expect(yield* whoami(a, "bob", "notes")).toBe("needs a login")
    }))

  test("show in the status on every replica, whether the server is connected, down or idle", () =>
    Effect.gen(function* () {
      const { a, b, logIn, replica } = yield* setUp()
      expect(yield* whoami(a, "ada", "notes")).toBe("needs a login")
      yield* logIn("ada", "notes")
      expect([yield* statusOf(a, "ada"), yield* statusOf(b, "ada")]).toEqual([
        { notes: "Connected" },
        { notes: "Idle" }
      ])
      expect(yield* (yield* b.get("ada")).logout("notes")).toEqual({ _tag: "Revoked" })
      for (const users of [a, b, yield* replica()]) {
        expect(yield* statusOf(users, "ada")).toEqual({ notes: "oauth" })
        expect(yield* (yield* users.get("ada")).hub.listTools()).toEqual([])
      }
    }))

  test("that are pending end with a logout, or with their server even if it comes back", () =>
    Effect.gen(function* () {
      const { a, b, issuer, mail } = yield* setUp()
      const [ada, there] = [yield* a.get("ada"), yield* b.get("ada")]
      const begin = (name) => Effect.flatMap(ada.login(name), (url) => issuer.authorize(url, "ada"))
      const add = ada.addServer("mail", { url: mail.url })
      yield* add
      const [ofNotes, ofMail, late] = yield* Effect.forEach(["notes", "mail", "mail"], begin)
      yield* there.logout("notes")
      expect([yield* reasonOf(ada.completeLogin(ofNotes)), yield* ada.completeLogin(ofMail)]).toEqual([
        "UnknownLogin",
        "mail"
      ])
      yield* Effect.andThen(there.removeServer("mail"), add)
      expect(yield* reasonOf(ada.completeLogin(late))).toBe("UnknownLogin")
      expect(yield* statusOf(b, "ada")).toEqual({ notes: "oauth", mail: "oauth" })
    }))

  test("do not outlast a logout that comes while their code is redeemed", () =>
    Effect.gen(function* () {
      const { b, issuer, notes, replica } = yield* setUp()
      const logOut = Effect.scoped(Effect.flatMap(b.get("ada"), (ada) => ada.logout("notes")))
      const web = HttpClient.transform(FakeHttpClient.make([notes]), (send, { url }) =>
        url.endsWith("/token") ? Effect.andThen(logOut, send) : send
      )
      const ada = yield* (yield* replica(Layer.succeed(HttpClient.HttpClient, web))).get("ada")
      const callback = yield* issuer.authorize(yield* ada.login("notes"), "ada")
      expect([yield* reasonOf(ada.completeLogin(callback)), yield* issuer.tokenRequests]).toMatchObject([
        "UnknownLogin",
        [{}]
      ])
      expect(yield* whoami(b, "ada", "notes")).toBe("needs a login")
    }))

  test("end with their server, and are not those of another server at the same URL", () =>
    Effect.gen(function* () {
      const { a, b, issuer, logIn, mail, notes } = yield* setUp()
      const ada = yield* a.get("ada")
      yield* logIn("ada", "notes")
      yield* ada.addServer("mine", { url: notes.url })
      expect(yield* whoami(b, "ada", "mine")).toBe("needs a login")
      yield* logIn("ada", "mine")
      const late = yield* issuer.authorize(yield* ada.login("mine"), "ada")
      yield* ada.addServer("mine", { url: mail.url })
      expect(yield* reasonOf(ada.completeLogin(late))).toBe("UnknownLogin")
      yield* ada.addServer("mine", { url: notes.url })
      expect([yield* whoami(b, "ada", "mine"), yield* whoami(b, "ada", "notes")]).toEqual(["needs a login", "ada"])
    }))
})

describe("a call that waits", () => {
  const asking = {
    hub: (user) => ({ approve: () => Effect.succeed(user === "ada" ? "ask" : true) }),
    keepFor: "1 hour"
  }
  const pause = (ada) => Effect.map(McpInput.start(ada.hub, "notes__whoami", { n: 1 }), ({ paused }) => paused)

  test("is given to one caller, and shows no state", () =>
    Effect.gen(function* () {
      const { a, b, logIn, notes } = yield* setUp(asking)
      yield* logIn("ada", "notes")
      const [ada, there, bob] = [yield* a.get("ada"), yield* b.get("ada"), yield* b.get("bob")]
      const id = yield* ada.keep(yield* pause(ada))
      const shown = { _tag: "ApprovalRequired", id, server: "notes", tool: "whoami", args: { n: 1 }, forms: {} }
      expect([yield* there.waiting, yield* bob.waiting]).toEqual([[shown], []])
      expect([yield* reasonOf(bob.take(id)), yield* reasonOf(ada.keep({}))]).toEqual(["UnknownCall", "Malformed"])
      const approve = (user) =>
        Effect.isSuccess(Effect.flatMap(user.take(id), (paused) => McpInput.approve(user.hub, paused)))
      const outcomes = yield* Effect.forEach([ada, there, ada, there], approve, { concurrency: 4 })
      expect([outcomes.filter(Boolean).length, (yield* notes.toolCalls).length, yield* ada.waiting]).toEqual([1, 1, []])
    }))

  test("has limits, expires, and is swept with the logins that nobody finished", () =>
    Effect.gen(function* () {
      const { a, logIn, rows } = yield* setUp(asking)
      yield* logIn("ada", "notes")
      const ada = yield* a.get("ada")
      const paused = yield* pause(ada)
      const kinds = Effect.map(rows, (all) =>
        all.map(({ kind }) => kind).filter((kind) => /pending|waiting/.test(kind))
      )
      expect(yield* reasonOf(ada.keep({ ...paused, args: { text: "a".repeat(2 ** 20) } }))).toBe("TooLarge")
      const [id] = yield* Effect.forEach(Array(100).fill(paused), ada.keep)
      expect(yield* reasonOf(ada.keep(paused))).toBe("TooMany")
      yield* Effect.forEach(Array(12).fill("notes"), (name) => ada.login(name))
      expect(yield* kinds).toHaveLength(110)
      yield* TestClock.adjust("1 hour")
      expect([yield* reasonOf(ada.take(id)), yield* ada.waiting]).toEqual(["UnknownCall", []])
      yield* Effect.repeat(Effect.andThen(TestClock.adjust("10 minutes"), kinds), {
        until: (left) => left.length === 0
      })
    }))
})

test("a removed user leaves no row, has no valid token, and cannot be written back", () =>
  Effect.gen(function* () {
    const { a, b, logIn, mail, rows } = yield* setUp({
      hub: { approve: () => Effect.succeed("ask"), retry: Schedule.recurs(0) }
    })
    yield* logIn("bob", "notes")
    const others = yield* rows
    const ada = yield* b.get("ada")
    yield* ada.addServer("mail", { url: mail.url })
    for (const name of ["notes", "mail"]) yield* logIn("ada", name)
    const { paused } = yield* McpInput.start(ada.hub, "mail__whoami")
    yield* Effect.all([ada.keep(paused), ada.login("mail"), ada.values.set("theme", "dark")])

    yield* a.remove("ada")
    for (const write of [
      ada.keep(paused),
      ada.login("notes"),
      ada.addServer("mail", { url: mail.url }),
      ada.values.set("a", "b")
    ]) {
      expect(yield* Effect.isSuccess(write)).toBe(false)
    }
    expect(yield* Effect.isSuccess(McpInput.approve(ada.hub, paused))).toBe(false)
    expect([yield* mail.toolCalls, yield* rows]).toEqual([[], others])

    const again = yield* b.get("ada")
    expect([yield* statusOf(b, "ada"), yield* again.waiting, yield* getText(again.values, "theme")]).toEqual([
      { notes: "oauth" },
      [],
      undefined
    ])
    expect(yield* logIn("ada", "notes")).toBe("notes")
  }))
