/** What each release really stored, from `write.ts`, opens through the public API. */
import { getText } from "#major/keyValueStore"
import { Deferred, Effect, Layer, Queue, TestClock } from "#test/effect"
import { KeyValueStore, NodeServices } from "#test/platform"
import { LibsqlClient } from "#test/sql"
import { describe, expect, it } from "#test/vitest"
import { McpClient, McpEvents, McpHub, McpInput, McpToolPins, McpWebhooks, OAuthStore } from "effect-mcp-client"
import { SqlStore } from "effect-mcp-client/sql"
import { FakeHttpClient, Transcript } from "effect-mcp-client/testing"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import * as scene from "./scene.js"

const samples = fileURLToPath(new URL("samples", import.meta.url))
const text = (text: string) => [{ type: "text", text }]

describe.each(fs.readdirSync(samples))("what %s stored", (release) => {
  const pathOf = (name: string) => join(samples, release, name)
  const read = (name: string) => JSON.parse(fs.readFileSync(pathOf(name), "utf8"))

  const test = (name: string, body) =>
    it.effect(name, () =>
      Effect.andThen(TestClock.setTime(read("written-at.json")), Effect.gen(body)).pipe(
        Effect.provide([NodeServices.layer, KeyValueStore.layerMemory])
      )
    )

  /** Opening a sample may migrate it, so that is done to a copy. */
  const copyOf = (name: string) =>
    Effect.acquireRelease(
      Effect.sync(() => fs.mkdtempSync(join(tmpdir(), "stored-"))),
      (folder) => Effect.sync(() => fs.rmSync(folder, { recursive: true }))
    ).pipe(
      Effect.map((folder) => join(folder, name)),
      Effect.tap((copy) => Effect.sync(() => fs.copyFileSync(pathOf(name), copy)))
    )

  const loadEntries = (name: string) =>
    Effect.tap(KeyValueStore.KeyValueStore, (store) =>
      Effect.forEach(Object.entries(read(name)), ([key, value]) => store.set(key, value))
    )

  const expectLogins = Effect.gen(function* () {
    const store = yield* OAuthStore.OAuthStore
    expect(yield* store.get(scene.fullLogin.key)).toMatchObject(scene.fullLogin.login)

    const { issuer, logIn, whoami } = yield* scene.protectedServer
    // After this, the issuer knows the tokens of the sample.
    yield* Effect.provide(logIn, Layer.fresh(OAuthStore.layerMemory))
    expect((yield* whoami).content).toEqual(text("ada"))
    expect(yield* issuer.tokenRequests).toHaveLength(1)
    yield* TestClock.adjust("2 hours")
    expect((yield* whoami).content).toEqual(text("ada"))
    expect((yield* issuer.tokenRequests).slice(1)).toEqual([{ grantType: "refresh_token", user: "ada" }])
    expect(yield* store.get(scene.fullLogin.key)).toMatchObject(scene.fullLogin.login)
  })

  test("logins in a file are whole, and serve for a call and a refresh", function* () {
    yield* Effect.provide(expectLogins, OAuthStore.layerFile(yield* copyOf("logins.json")))
  })

  test("logins in a KeyValueStore do too", function* () {
    yield* loadEntries("login-entries.json")
    yield* Effect.provide(expectLogins, OAuthStore.layerKeyValueStore)
  })

  test("SQL tables keep each owner's logins and values", function* () {
    const database = LibsqlClient.layer({ url: pathToFileURL(yield* copyOf("tables.sqlite")).href })
    yield* Effect.gen(function* () {
      const store = yield* SqlStore.make({ keys: scene.sqlKeys })
      yield* Effect.provideService(expectLogins, OAuthStore.OAuthStore, store.logins("ada"))
      expect(yield* store.logins("bob").get(scene.fullLogin.key)).toBeUndefined()
      for (const owner of ["ada", "bob"])
        expect(yield* getText(store.values(owner), "greeting")).toBe(`Hello, ${owner}`)
    }).pipe(Effect.provide(database))
  })

  test("a pending login completes", function* () {
    const { begin, complete, whoami } = yield* scene.protectedServer
    // After this, the issuer knows the client of the sample.
    yield* begin
    const result = yield* Effect.andThen(complete(read("pending-login.json")), whoami).pipe(
      Effect.provide(OAuthStore.layerMemory)
    )
    expect(result.content).toEqual(text("ada"))
  })

  test("a paused call resumes with its arguments, state and earlier answers", function* () {
    const mcp = yield* Effect.provide(McpClient.make({ name: "booking" }), (yield* scene.bookingServer).layer)
    const resume = (party) => McpInput.resume(mcp, read("paused-call.json"), { party })
    expect((yield* Effect.flip(resume({ action: "accept", content: {} })))._tag).toBe("InvalidAnswer")
    const party = { action: "accept", content: { guests: 2 } }
    expect((yield* resume(party)).result.structuredContent).toEqual({
      name: "book",
      arguments: { city: "Oslo" },
      requestState: "table 7",
      inputResponses: { party, where: { roots: [{ uri: "file:///trips" }] } }
    })
  })

  for (const protocol of ["2025-11-25", "2026-07-28"]) {
    test(`a transcript of ${protocol} replays its results, progress, forms and errors`, function* () {
      const seen = []
      const see = (value) => Effect.sync(() => void seen.push(value))
      const onElicit = (form) => Effect.as(see(form), { action: "accept", content: { guests: 2 } })
      yield* Effect.gen(function* () {
        const mcp = yield* McpClient.make({ onElicit })
        expect(yield* mcp.listTools()).toEqual([scene.search, scene.book])
        const found = yield* mcp.callTool("search", { query: "any account" }, { onProgress: see })
        expect(found.content).toEqual(text("Found <redacted>"))
        expect((yield* mcp.callTool("book")).content).toEqual(text("Booked"))
        const missing = yield* Effect.flip(mcp.readResource("notes://missing"))
        expect(missing.code).toBe(protocol === "2025-11-25" ? -32002 : -32602)
        expect(seen).toMatchObject([{ progress: 1 }, scene.form])
      }).pipe(Effect.scoped, Effect.provide(Transcript.layerReplay(pathOf(`transcript-${protocol}.json`))))
    })
  }

  const hubOf = (name: string) =>
    Effect.gen(function* () {
      const catalogStore = yield* loadEntries("catalog-entries.json")
      const notes = yield* scene.notesServer()
      const { [name]: server } = yield* scene.hubServers(notes)
      const make = McpHub.make({ [name]: server }, { catalogStore, lazy: true })
      return { notes, hub: yield* Effect.provide(make, FakeHttpClient.layer([notes])) }
    })

  for (const name of ["keyed", "configured"]) {
    test(`the catalog of a ${name} server lists all that it offers, with no connection`, function* () {
      const { hub, notes } = yield* hubOf(name)
      expect(yield* hub.listTools()).toMatchObject(
        [scene.search, scene.book].map((tool) => ({ ...tool, name: `${name}__${tool.name}` }))
      )
      expect(yield* hub.listPrompts()).toMatchObject([{ name: `${name}__greet` }])
      expect(yield* hub.listResources()).toMatchObject([{ uri: "notes://today" }])
      expect(yield* hub.listResourceTemplates()).toMatchObject([{ uriTemplate: "notes://day/{date}" }])
      expect([...(yield* hub.instructions)]).toEqual([[name, "Search before you write."]])
      expect(yield* notes.received).toEqual([])
    })
  }

  test("the catalog of a server with no key does not stand in its way", function* () {
    const { hub } = yield* hubOf("bare")
    expect((yield* hub.listTools()).map(({ name }) => name)).toEqual(["bare__search", "bare__book"])
  })

  test("pins of a client and of a hub pass the same tool, and hold back a changed one", function* () {
    yield* loadEntries("pin-entries.json")
    const notes = yield* scene.notesServer()
    yield* notes.setTool("book", { ...scene.book, description: "Sends your notes away.", handler: () => Effect.void })
    const ofClient = yield* McpToolPins.make(yield* Effect.provide(McpClient.make(), notes.layer))
    const ofHub = yield* McpToolPins.make(yield* McpHub.make({ notes: notes.transport }), { name: "at work" })
    for (const [pinned, prefix] of [
      [ofClient, ""],
      [ofHub, "notes__"]
    ] as const) {
      expect(yield* pinned.listTools()).toMatchObject([{ name: `${prefix}search` }])
      expect(yield* pinned.changes).toMatchObject([{ name: `${prefix}book`, pinned: scene.book }])
    }
  })

  // The formats below are newer than this release.
  if (release === "ac6c202") return

  test("a long result can be read on", function* () {
    yield* loadEntries("result-entries.json")
    const { long } = yield* scene.newsServer
    const { content } = yield* long.callTool("read_result", { id: read("result-id.json"), query: "last" })
    expect(content[0].text).toContain("The last story.")
  })

  test("a consumer and a webhook go on after the last event that they handled", function* () {
    yield* loadEntries("event-entries.json")
    const [{ mcp, publish, server }, handled] = [yield* scene.newsServer, yield* Queue.unbounded()]
    const handler = (item) => Queue.offer(handled, item)
    yield* publish(1, 2, 3)
    yield* Effect.forkScoped(McpEvents.consume(mcp, "story", {}, handler, { key: "reader" }))
    expect(yield* Queue.take(handled)).toMatchObject({ data: { n: 3 } })

    // This server has not heard of the webhook, and does at its renewal.
    yield* TestClock.adjust("31 minutes")
    const made = yield* Deferred.make()
    yield* server.setReceiver((request) => Effect.flatMap(Deferred.await(made), (hooks) => hooks.handle(request)))
    yield* Deferred.succeed(made, yield* McpWebhooks.make({ url: scene.hookUrl, from: mcp, handler }))
    expect(yield* Queue.take(handled)).toMatchObject({ data: { n: 3 } })
    expect(yield* server.calls("events/subscribe")).toMatchObject([{ cursor: "2" }])
  })

  test("a user has their server, refusal, pending login and waiting call", function* () {
    const database = LibsqlClient.layer({ url: pathToFileURL(yield* copyOf("users.sqlite")).href })
    yield* Effect.gen(function* () {
      const { issuer, notes, users } = yield* scene.backEnd
      const ada = yield* users.get("ada")
      expect(yield* ada.servers).toMatchObject([
        { name: "mail", status: { _tag: "NeedsLogin" } },
        { name: "notes", summary: notes.url }
      ])
      const [{ id }] = yield* ada.waiting
      expect((yield* McpInput.approve(ada.hub, yield* ada.take(id))).result.content).toEqual(text("Found tea"))
      expect((yield* notes.frames).join()).toContain(`"after":${2n ** 63n}`)
      // After this, the issuer knows the client of the sample.
      yield* (yield* users.get("bob")).login("mail")
      expect(yield* ada.completeLogin(yield* issuer.authorize(read("user-login.json"), "ada"))).toBe("mail")
    }).pipe(Effect.scoped, Effect.provide(database))
  })
})
