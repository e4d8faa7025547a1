/** Has the build of this checkout write a sample of each stored format into the folder that the argument names. */
import { Effect, Redacted } from "#test/effect"
import { KeyValueStore, NodeServices } from "#test/platform"
import { LibsqlClient, SqlClient } from "#test/sql"
import { McpClient, McpEvents, McpHub, McpInput, McpToolPins, McpWebhooks, OAuthStore } from "effect-mcp-client"
import { Transport } from "effect-mcp-client/jsonrpc"
import { SqlStore } from "effect-mcp-client/sql"
import { FakeHttpClient, Transcript } from "effect-mcp-client/testing"
import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import * as scene from "./scene.js"

const folder = resolve(process.argv[2])
// This fails if the folder is there, because a release's samples never change.
mkdirSync(folder)
const save = (name: string, value: unknown) => writeFileSync(join(folder, name), `${JSON.stringify(value, null, 2)}\n`)

/** Saves, by key, the texts that a program puts in a `KeyValueStore`. */
const saveEntries = (name: string, program) =>
  Effect.gen(function* () {
    const memory = yield* Effect.provide(KeyValueStore.KeyValueStore, KeyValueStore.layerMemory)
    const entries = {}
    const set = (key: string, text: string) => Effect.map(memory.set(key, text), () => void (entries[key] = text))
    const remove = (key: string) => Effect.map(memory.remove(key), () => delete entries[key])
    const modify = (key: string, f) =>
      Effect.suspend(() => (key in entries ? Effect.as(set(key, f(entries[key])), entries[key]) : Effect.void))
    yield* Effect.provideService(Effect.scoped(program), KeyValueStore.KeyValueStore, {
      ...memory,
      set,
      remove,
      modify
    })
    save(name, entries)
  })

const logins = Effect.gen(function* () {
  yield* (yield* scene.protectedServer).logIn
  yield* (yield* OAuthStore.OAuthStore).update(scene.fullLogin.key, () => Effect.succeed(scene.fullLogin.login))
})

const pendingLogin = Effect.gen(function* () {
  const { pending, url } = yield* (yield* scene.protectedServer).begin
  save("pending-login.json", { url, pending: Redacted.value(pending) })
})

const pausedCall = Effect.gen(function* () {
  const connect = McpClient.make({ name: "booking", roots: [{ uri: "file:///trips" }] })
  const mcp = yield* Effect.provide(connect, (yield* scene.bookingServer).layer)
  save("paused-call.json", (yield* McpInput.start(mcp, "book", { city: "Oslo" })).paused)
})

const transcript = (protocol) =>
  Effect.gen(function* () {
    const { transport } = yield* scene.notesServer({ protocol })
    const onElicit = () => Effect.succeed({ action: "accept", content: { guests: 2 } } as const)
    const calls = Effect.gen(function* () {
      const mcp = yield* McpClient.make({ onElicit })
      yield* mcp.listTools()
      yield* mcp.callTool("search", { query: "acct-4711" }, { onProgress: () => Effect.void })
      yield* mcp.callTool("book")
      yield* Effect.flip(mcp.readResource("notes://missing"))
    })
    yield* Effect.scoped(calls).pipe(
      Effect.provide(Transcript.layerRecord(join(folder, `transcript-${protocol}.json`), { secrets: ["acct-4711"] })),
      Effect.provideService(Transport.Transport, transport)
    )
  })

const catalogs = Effect.gen(function* () {
  const notes = yield* scene.notesServer()
  const catalogStore = yield* KeyValueStore.KeyValueStore
  const hub = yield* Effect.provide(
    McpHub.make(yield* scene.hubServers(notes), { catalogStore, idleTimeout: "500 millis" }),
    FakeHttpClient.layer([notes])
  )
  while ([...(yield* hub.settled).values()].some(({ _tag }) => _tag !== "Idle")) yield* Effect.sleep("100 millis")
})

const pins = Effect.gen(function* () {
  const notes = yield* scene.notesServer()
  const mcp = yield* Effect.provide(McpClient.make(), notes.layer)
  yield* (yield* McpToolPins.make(mcp)).listTools()
  yield* (yield* McpToolPins.make(yield* McpHub.make({ notes: notes.transport }), { name: "at work" })).listTools()
})

const tables = Effect.gen(function* () {
  const store = yield* SqlStore.make({ keys: scene.sqlKeys })
  yield* Effect.provideService(logins, OAuthStore.OAuthStore, store.logins("ada"))
  for (const owner of ["ada", "bob"]) yield* store.values(owner).set("greeting", `Hello, ${owner}`)
  yield* (yield* SqlClient.SqlClient)`VACUUM INTO ${join(folder, "tables.sqlite")}`
}).pipe(Effect.provide(LibsqlClient.layer({ url: ":memory:" })))

const longResult = Effect.gen(function* () {
  const { content } = yield* (yield* scene.newsServer).long.callTool("archive")
  save("result-id.json", /id: (\w+)/.exec(content[0].text)[1])
})

const events = Effect.gen(function* () {
  const [{ mcp, publish, server }, handled] = [yield* scene.newsServer, []]
  const handler = (item) => Effect.sync(() => handled.push(item))
  const hooks = yield* McpWebhooks.make({ url: scene.hookUrl, from: mcp, handler })
  yield* Effect.andThen(server.setReceiver(hooks.handle), hooks.subscribe({ name: "story" }))
  yield* Effect.forkScoped(McpEvents.consume(mcp, "story", {}, handler, { key: "reader" }))
  while ((yield* server.subscriptions) < 2) yield* Effect.sleep("100 millis")
  yield* publish(1, 2)
  do yield* Effect.sleep("500 millis")
  while (handled.length < 4)
})

const userRecords = Effect.gen(function* () {
  const { notes, users } = yield* scene.backEnd
  const ada = yield* users.get("ada")
  yield* ada.addServer("notes", { url: notes.url, headers: { "x-api-key": "made-up-key" } })
  yield* ada.keep((yield* McpInput.start(ada.hub, "notes__search", { query: "tea", after: 2n ** 63n })).paused)
  yield* Effect.ignore(ada.hub.use("mail", (mcp) => mcp.listTools()))
  save("user-login.json", yield* ada.login("mail"))
  yield* (yield* SqlClient.SqlClient)`VACUUM INTO ${join(folder, "users.sqlite")}`
}).pipe(Effect.provide(LibsqlClient.layer({ url: ":memory:" })))

const everything = Effect.all([
  Effect.provide(logins, OAuthStore.layerFile(join(folder, "logins.json"))),
  saveEntries("login-entries.json", Effect.provide(logins, OAuthStore.layerKeyValueStore)),
  pendingLogin,
  pausedCall,
  transcript("2025-11-25"),
  transcript("2026-07-28"),
  saveEntries("catalog-entries.json", catalogs),
  saveEntries("pin-entries.json", pins),
  tables,
  saveEntries("result-entries.json", longResult),
  saveEntries("event-entries.json", events),
  userRecords
])
await Effect.runPromise(Effect.provide(Effect.scoped(everything), NodeServices.layer))

const inRepo = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url))
save("pinned-server.json", { "tools/list": JSON.stringify({ tools: [scene.search, scene.book] }) })
const server = [process.execPath, inRepo("packages/cli/test/fixtures/canned.mjs"), join(folder, "pinned-server.json")]
execFileSync(process.execPath, [
  inRepo("packages/cli/dist/bundle/bin.js"),
  "pin",
  join(folder, "pins.json"),
  "--",
  ...server
])

// Tokens, pending logins and catalogs expire, so the tests set their clock to this time.
save("written-at.json", Date.now())
