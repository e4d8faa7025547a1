import { Context, Effect, Exit, Layer, Logger, Redacted, Scope, TestClock } from "#test/effect"
import { KeyValueStore } from "#test/platform"
import { SqlClient } from "#test/sql"
import { describe, expect, it } from "#test/vitest"
import { McpHub, McpWebhooks } from "effect-mcp-client"
import { McpUsers, SqlStore } from "effect-mcp-client/sql"
import { FakeHttpClient, FakeServer } from "effect-mcp-client/testing"
import * as fc from "fast-check"
import { createHmac } from "node:crypto"
import { fuzz } from "../../../test/fuzz.js"
import { database } from "../../sql/test/database.js"
import { brief, connect, emit, makeValues, payloadSchema, protectedServer } from "./support.js"

const url = "https://app.example/hooks"
const tick = { name: "tick" }
const test = (name, body) => it.effect(name, () => Effect.provide(Effect.gen(body), Logger.layer([])))

/** WebCrypto and the database answer in real time, so the clock moves on in steps until `isDone`. */
const until = (isDone, step = 0) =>
  Effect.gen(function* () {
    for (
      let tries = 0;
      !(yield* Effect.suspend(() => (Effect.isEffect(isDone) ? isDone : Effect.sync(isDone))));
      tries++
    ) {
      if (tries === 5000) throw new Error(`never: ${isDone}`)
      yield* Effect.andThen(
        Effect.promise(() => new Promise((done) => setTimeout(done, 1))),
        TestClock.adjust(step)
      )
    }
  })

const receiver = (from, store, seen, handler = (item) => Effect.sync(() => seen.push(brief(item)))) =>
  Effect.provideService(McpWebhooks.make({ url, from, handler }), KeyValueStore.KeyValueStore, store)

const signed = ({ secret, url: to }, body, { id = "m1", timestamp = 0 } = {}) => {
  const text = typeof body === "string" ? body : JSON.stringify(body)
  const mac = createHmac("sha256", Buffer.from(secret.slice(6), "base64")).update(`${id}.${timestamp}.${text}`)
  const signature = `v1,AAAA v2,x v1,${mac.digest("base64")}`
  const headers = { "webhook-id": id, "webhook-timestamp": String(timestamp), "webhook-signature": signature }
  return new Request(to, { method: "POST", body: text, headers })
}

const setUp = (type = {}) =>
  Effect.gen(function* () {
    const [server, store, seen] = [
      yield* FakeServer.make({ events: { tick: { payloadSchema, ...type } } }),
      yield* makeValues,
      []
    ]
    const hooks = yield* receiver(yield* connect(server), store, seen)
    yield* Effect.andThen(server.setReceiver(hooks.handle), hooks.subscribe(tick))
    const [{ delivery }] = yield* server.calls("events/subscribe")
    const status = (request) => Effect.map(hooks.handle(request), (response) => response.status)
    return { delivery, hooks, seen, server, status, store }
  })

describe("webhooks", () => {
  test("take an event that fits a schema which has just changed, and renew when told of that", function* () {
    const { delivery, seen, server, status } = yield* setUp()
    const event = (eventId, n) => signed(delivery, { eventId, timestamp: "", data: { n } })
    yield* status(event("a", 1))
    yield* server.setHandler("events/list", () => Effect.succeed({ events: [{ name: "tick", delivery: ["webhook"] }] }))
    expect([yield* status(event("b", "two")), seen]).toEqual([200, [1, "two"]])
    const error = { code: -32026, message: "Changed", data: { reason: "schema_changed" } }
    yield* status(signed(delivery, { type: "terminated", error }))
    yield* until(Effect.map(server.calls("events/subscribe"), (calls) => calls.length === 2))
    expect(seen).toEqual([1, "two"])
  })

  test("round no integer, in an event or in their arguments", function* () {
    const { delivery, hooks, seen, server, status } = yield* setUp({ payloadSchema: { type: "object" } })
    yield* status(signed(delivery, '{"eventId":"a","timestamp":"","data":{"n":12345678901234567891}}'))
    expect(seen).toEqual(["12345678901234567891"])
    const args = { box: 12345678901234567891n }
    yield* hooks.subscribe({ ...tick, args })
    yield* hooks.unsubscribe({ ...tick, args })
    const [[, first], [last]] = [yield* server.calls("events/subscribe"), yield* server.calls("events/unsubscribe")]
    expect([last.arguments, yield* server.subscriptions]).toEqual([first.arguments, 1])
  })

  test("reach any replica, are sent again until they are handled, and one replica renews", function* () {
    const [server, store, seen] = [yield* FakeServer.make({ events: { tick: {} } }), yield* makeValues, []]
    let [failures, turn] = [2, 0]
    const handler = (item, { server: name }) =>
      failures-- > 0 ? Effect.fail("not now") : Effect.sync(() => seen.push([name, brief(item)]))
    const replica = Effect.flatMap(McpHub.make({ clock: server.transport }), (hub) =>
      receiver(hub, store, seen, handler)
    )
    const both = [yield* replica, yield* replica]
    yield* server.setReceiver((request) => both[turn++ % 2].handle(request))
    for (const hooks of both) yield* hooks.subscribe({ server: "clock", name: "tick" })
    yield* Effect.andThen(
      emit(server, 1, 2),
      until(() => seen.length === 2, 500)
    )
    for (let minutes = 0; minutes < 55; minutes++) yield* TestClock.adjust("1 minute")
    expect(yield* server.calls("events/subscribe")).toMatchObject([{ cursor: null }, { cursor: "2" }])
    yield* TestClock.adjust("20 minutes")
    yield* Effect.andThen(
      emit(server, 3),
      until(() => seen.length === 3)
    )
    expect(seen).toEqual([1, 2, 3].map((n) => ["clock", n]))
    yield* both[1].unsubscribe({ server: "clock", name: "tick", args: {} })
    expect(yield* server.subscriptions).toBe(0)
  })

  test("go on from their cursor after all replicas were away for longer than they last", function* () {
    const [server, store, seen] = [yield* FakeServer.make({ events: { tick: { retain: 2 } } }), yield* makeValues, []]
    const start = Effect.flatMap(connect(server), (client) => receiver(client, store, seen))
    const first = yield* Scope.make()
    const hooks = yield* Scope.provide(start, first)
    yield* Effect.all([server.setReceiver(hooks.handle), hooks.subscribe(tick), Scope.close(first, Exit.void)])
    yield* Effect.all([TestClock.adjust("2 hours"), emit(server, 1, 2, 3)])
    yield* server.setReceiver((yield* start).handle)
    yield* until(() => seen.length === 3, 250)
    expect(new Set(seen)).toEqual(new Set(["Gap", 2, 3]))
  })

  test("are refused unless they are signed, recent and small, and repeats are dropped", function* () {
    const { delivery, seen, status } = yield* setUp()
    const event = (n, eventId = `e${n}`) => ({ eventId, name: "tick", timestamp: "t", data: { n } })
    const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(65_536)) })
    const cases = [
      [401, signed({ ...delivery, secret: "whsec_AAAA" }, event(1))],
      [400, signed(delivery, event(2), { timestamp: 301 })],
      [413, signed(delivery, { ...event(3), more: "x".repeat(262_144) })],
      [413, new Request(signed(delivery, ""), { method: "POST", body: endless, duplex: "half" })],
      [400, signed(delivery, "[]")],
      [404, signed({ ...delivery, url }, event(4))],
      [503, signed({ ...delivery, url: `${url}?subscription=${"0".repeat(32)}` }, event(5))],
      [405, new Request(delivery.url)],
      [200, signed(delivery, event("bad"))],
      [200, signed(delivery, event(6))],
      [200, signed(delivery, event(6), { id: "m2" })],
      [200, signed(delivery, { type: "gap", cursor: "9" }, { id: "m3" })],
      [200, signed(delivery, { type: "gap", cursor: "9" }, { id: "m3" })],
      [200, signed(delivery, { type: "terminated", error: { code: -32024, message: "Revoked" } }, { id: "m4" })],
      [503, signed(delivery, event(7))]
    ]
    expect(yield* Effect.forEach(cases, ([, request]) => status(request))).toEqual(cases.map(([expected]) => expected))
    expect(seen).toEqual([6, "Gap", "Ended"])
  })

  test("with any headers and body are answered, and reach no handler unsigned", function* () {
    const { delivery, seen, status } = yield* setUp()
    const header = fc.oneof(fc.stringMatching(/^[ -~]*$/), fc.constantFrom("0", "v1,", "v1,AAAA"))
    for (const [id, timestamp, signature, body] of fc.sample(fc.tuple(header, header, header, fc.json()), fuzz(100))) {
      const headers = { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature }
      expect([400, 401]).toContain(yield* status(new Request(delivery.url, { method: "POST", headers, body })))
    }
    expect(seen).toEqual([])
  })

  test("that cannot be had leave no subscription", function* () {
    const server = yield* FakeServer.make({ events: { tick: {}, polled: { delivery: ["poll"] } } })
    const hooks = yield* receiver(yield* connect(server), yield* makeValues, [])
    expect((yield* Effect.flip(hooks.subscribe({ name: "polled" })))._tag).toBe("CapabilityMissing")
    expect((yield* Effect.flip(hooks.subscribe(tick))).code).toBe(-32027)
    yield* TestClock.adjust("1 hour")
    expect(yield* server.calls("events/subscribe")).toHaveLength(1)
  })

  test("end with their login, and no event of it reaches the handler", function* () {
    const [{ person, server }, seen, answers] = [yield* protectedServer({ tick: {} }), [], []]
    const ada = yield* person
    yield* ada.logIn("ada")
    const hooks = yield* receiver(yield* ada.client, yield* makeValues, seen)
    yield* server.setReceiver((request) =>
      Effect.tap(hooks.handle(request), ({ status }) => Effect.sync(() => answers.push(status)))
    )
    yield* Effect.all([
      hooks.subscribe(tick),
      emit(server, 1),
      until(() => seen.length === 1),
      ada.logOut,
      emit(server, 2)
    ])
    yield* until(() => answers.length === 3)
    expect([seen, answers]).toEqual([
      [1, "Ended"],
      [200, 200, 410]
    ])
  })

  test("of many users are each their own, and go with a removed user", function* () {
    const [server, store, seen] = [yield* FakeServer.make({ events: { tick: {} }, tools: {} }), yield* makeValues, []]
    const sql = yield* (yield* database)()
    const keys = [Redacted.make(Buffer.alloc(32, 1).toString("base64"))]
    const tables = yield* Effect.provideService(SqlStore.make({ keys }), SqlClient.SqlClient, sql)
    const services = Context.add(yield* Layer.build(FakeHttpClient.layer([server])), SqlStore.SqlStore, tables)
    const users = yield* Effect.provide(
      McpUsers.make({ redirectUri: url, servers: { clock: { url: server.url } } }),
      services
    )
    const hooks = yield* receiver(users, store, seen, (item, { user }) =>
      Effect.sync(() => seen.push(`${user} ${brief(item)}`))
    )
    yield* server.setReceiver(hooks.handle)
    for (const user of ["ada", "bob"]) yield* hooks.subscribe({ user, server: "clock", name: "tick" })
    yield* Effect.all([
      emit(server, 1),
      until(() => seen.length === 2),
      users.remove("bob"),
      emit(server, 2),
      until(() => seen.length === 3)
    ])
    yield* hooks.unsubscribe({ user: "ada", server: "clock", name: "tick" })
    yield* users.remove("ada")
    yield* until(
      Effect.map(store.size, (size) => size <= 4),
      60_000
    )
    expect(seen.toSorted((a, b) => a.localeCompare(b))).toEqual(["ada 1", "ada 2", "bob 1"])
    expect(yield* sql`SELECT * FROM effect_mcp_client_entries`).toEqual([])
  })
})
