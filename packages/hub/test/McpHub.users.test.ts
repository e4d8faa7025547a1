import { Effect, Fiber, Latch, TestClock } from "#test/effect"
import { idle } from "#test/idle"
import { KeyValueStore } from "#test/platform"
import { expect, it } from "#test/vitest"
import { McpClient, McpError, McpHub, OAuth, OAuthStore } from "effect-mcp-client"
import { FakeAuthorizationServer, FakeHttpClient, FakeServer } from "effect-mcp-client/testing"
import { connectTo, listed, serverWith } from "./servers.js"

const says = (text: string) => [{ type: "text", text }]

it.effect.each(["2025-11-25", "2026-07-28"])("on %s, a server follows its user's login, and starts none", (protocol) =>
  Effect.gen(function* () {
    const auth = yield* FakeAuthorizationServer.make()
    const server = yield* FakeServer.make({
      protocol,
      tools: { whoami: (_, { user }) => Effect.succeed(user), erase: () => Effect.succeed("erased") },
      authorization: { server: auth, scopes: ["read"], toolScopes: { erase: ["write"] } }
    })
    yield* Effect.gen(function* () {
      const hub = yield* McpHub.make({ mail: McpClient.makeHttp(server.url, { auth: OAuth.stored() }) })
      const status = Effect.map(hub.settled, (all) => all.get("mail"))
      const logIn = (scopes) =>
        Effect.gen(function* () {
          const { pending, url } = yield* OAuth.begin(server.url, { redirectUri: "https://app.example/cb", scopes })
          yield* OAuth.complete(pending, yield* auth.authorize(url, "alice"))
        })
      const loggedOut = { _tag: "Down", error: { _tag: "Unauthorized", server: "mail", needsLogin: true } }

      expect(yield* hub.listTools()).toEqual([])
      expect(yield* status).toMatchObject(loggedOut)
      expect(yield* auth.tokenRequests).toEqual([])
      yield* logIn((yield* status).error.scopes)
      expect((yield* hub.callTool("mail__whoami")).content).toEqual(says("alice"))

      const { scopes } = yield* Effect.flip(hub.callTool("mail__erase"))
      expect([scopes, (yield* status)._tag]).toEqual([["read", "write"], "Connected"])
      yield* logIn(scopes)
      expect((yield* hub.callTool("mail__erase")).content).toEqual(says("erased"))

      yield* OAuth.logout(server.url)
      expect(yield* Effect.flip(hub.callTool("mail__whoami"))).toMatchObject(loggedOut.error)
      expect([yield* status, yield* hub.listTools()]).toMatchObject([loggedOut, []])
    }).pipe(Effect.scoped, Effect.provide([FakeHttpClient.layer([server]), OAuthStore.layerMemory]))
  })
)

it.effect("a hub that closes as soon as it has lost a login still removes the stored catalog", () =>
  Effect.gen(function* () {
    const store = yield* KeyValueStore.KeyValueStore
    const removing = yield* Latch.make()
    const remove = (key) => Effect.all([removing.open, Effect.sleep("1 second"), store.remove(key)])
    const isStored = store.has("effect-mcp-client/catalog/a")
    const connected = connectTo(yield* serverWith("read"))
    let next = connected
    const session = Effect.gen(function* () {
      const hub = yield* McpHub.make({ a: Effect.suspend(() => next) }, { catalogStore: { ...store, remove } })
      expect(yield* listed(hub)).toEqual(["a__read"])
      yield* Effect.repeat(Effect.andThen(idle, isStored), { until: (has) => has })
      next = Effect.fail(new McpError.Unauthorized({ server: "a", reason: "no", needsLogin: true }))
      yield* Effect.andThen(Effect.flip(hub.restart("a")), removing.await)
    })
    const closed = yield* Effect.forkChild(Effect.scoped(session))
    yield* Effect.all([removing.await, idle, TestClock.adjust("1 second"), Fiber.join(closed)])
    expect(yield* isStored).toBe(false)
  }).pipe(Effect.provide(KeyValueStore.layerMemory))
)

it.effect("over HTTP, the forms of two calls at once each reach their own call's handler", () =>
  Effect.gen(function* () {
    const both = yield* Latch.make()
    let arrived = 0
    const ask = ({ who }, { elicit }) =>
      Effect.gen(function* () {
        yield* ++arrived === 2 ? both.open : both.await
        const { content } = yield* elicit({ message: who, requestedSchema: { properties: { by: { type: "string" } } } })
        return `${who} by ${content?.by}`
      })
    const server = yield* FakeServer.make({ protocol: "2025-11-25", tools: { ask } })
    const onElicit = () => Effect.succeed({ action: "decline" })
    const hub = yield* Effect.provide(
      McpHub.make({ a: McpClient.makeHttp(server.url, { onElicit }) }),
      FakeHttpClient.layer([server])
    )
    const call = (who) =>
      hub.callTool("a__ask", { who }, { onElicit: () => Effect.succeed({ action: "accept", content: { by: who } }) })
    const results = yield* Effect.forEach(["ann", "bob"], call, { concurrency: 2 })
    expect(results.map(({ content }) => content)).toEqual([says("ann by ann"), says("bob by bob")])
  })
)
