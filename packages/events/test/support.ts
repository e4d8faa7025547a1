import { Effect, Layer, Stream, TestClock } from "#test/effect"
import { KeyValueStore } from "#test/platform"
import { McpClient, OAuth, OAuthStore } from "effect-mcp-client"
import { FakeAuthorizationServer, FakeHttpClient, FakeServer } from "effect-mcp-client/testing"

export const payloadSchema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] }

export const makeValues = Effect.provide(KeyValueStore.KeyValueStore, Layer.fresh(KeyValueStore.layerMemory))

export const connect = (server, options = {}) => Effect.provide(McpClient.make(options), server.layer)

export const emit = (server, ...numbers) => Effect.forEach(numbers, (n) => server.emit("tick", { n }))

export const range = (from, to) => Array.from({ length: to - from }, (_, at) => from + at)

export const brief = (item) => (item._tag === "Event" ? item.data.n : item._tag)

/** Web streams, WebCrypto and a first import answer in real time. */
export const settle = Effect.promise(async () => {
  await import("@cfworker/json-schema")
  for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate)
})

/** Lets time pass in steps, so that a sleep which another leads to also ends. */
export const pass = (seconds) =>
  Effect.forEach(range(0, seconds * 4), () => Effect.andThen(settle, TestClock.adjust(250)), { discard: true })

/** Reads a stream in the background. Its failure goes into the list too. */
export const collect = (stream, map = brief) =>
  Effect.gen(function* () {
    const seen = []
    const add = (item) => Effect.sync(() => seen.push(item))
    yield* Effect.forkScoped(
      Effect.catch(
        Stream.runForEach(stream, (item) => add(map(item))),
        add
      )
    )
    yield* TestClock.adjust(0)
    return seen
  })

/** A server over HTTP that wants a login, and a way to make people who use it. */
export const protectedServer = (events, issuerOptions?) =>
  Effect.gen(function* () {
    const issuer = yield* FakeAuthorizationServer.make(issuerOptions)
    const server = yield* FakeServer.make({ events, tools: {}, authorization: { server: issuer } })
    const Http = FakeHttpClient.layer([server])
    const person = Effect.map(Effect.provide(OAuthStore.OAuthStore, Layer.fresh(OAuthStore.layerMemory)), (store) => {
      const as = (effect) => Effect.provide(Effect.provideService(effect, OAuthStore.OAuthStore, store), Http)
      const logIn = (user) =>
        Effect.gen(function* () {
          const { pending, url } = yield* OAuth.begin(server.url, { redirectUri: "https://app.example/back" })
          yield* OAuth.complete(pending, yield* issuer.authorize(url, user))
        }).pipe(as)
      const client = as(McpClient.makeHttp(server.url, { auth: OAuth.stored() }))
      return { client, logIn, logOut: as(OAuth.logout(server.url)) }
    })
    return { Http, issuer, person, server }
  })
