import { Opaque } from "#jsonrpc/opaque"
import { describe, expect, it } from "@effect/vitest"
import * as OAuth from "effect-mcp-client/OAuth"
import * as OAuthLogin from "effect-mcp-client/OAuthLogin"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Redacted from "effect/Redacted"
import * as TestClock from "effect/TestClock"
import * as Tracer from "effect/Tracer"
import { inspect } from "node:util"
import { issuer, json, redirectUri, refuse, serverUrl, until, World } from "./oauth/world.js"

describe("a first login", () => {
  it.scoped("discovers, registers, sends the person off with PKCE and the resource, and uses the token", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* world.connect(OAuth.authorizationCode({ clientName: "Notes app" }))
      expect(world.seen).toEqual([])
      expect([yield* client.call(), yield* client.call()]).toEqual([200, 200])

      expect(JSON.parse(world.to("/register")[0]!.body)).toEqual({
        client_name: "Notes app",
        application_type: "native",
        grant_types: ["authorization_code", "refresh_token"],
        response_types: ["code"],
        redirect_uris: [redirectUri],
        token_endpoint_auth_method: "none"
      })
      expect(world.visits.map((url) => Object.fromEntries(url.searchParams))).toEqual([
        {
          response_type: "code",
          client_id: "client-1",
          redirect_uri: redirectUri,
          resource: serverUrl,
          state: expect.stringMatching(/^.{43}$/),
          code_challenge: expect.any(String),
          code_challenge_method: "S256"
        }
      ])
      expect(world.to("/token")[0]!.form).toMatchObject({
        code: "the-code",
        resource: serverUrl,
        client_id: "client-1"
      })
      expect(world.to(serverUrl).map(({ headers }) => headers.authorization)).toEqual([
        undefined,
        "Bearer access-1",
        "Bearer access-1"
      ])
    })
  )

  it.scoped("asks the person once for calls that are refused together, and they share a denial", () =>
    Effect.gen(function* () {
      const world = new World()
      world.onVisit = (callback) => callback.searchParams.set("error", "access_denied")
      const client = yield* world.connect(OAuth.authorizationCode())
      const errors = yield* Effect.replicateEffect(Effect.flip(client.call()), 5, { concurrency: 5 })
      for (const error of errors) expect(error).toMatchObject({ _tag: "Unauthorized", status: 401, server: "notes" })
      expect(errors[4]!.message).toContain("the login was refused (access_denied)")
      expect(world.visits).toHaveLength(1)
    })
  )

  it.scoped("waits for the person outside the call's deadline, but within loginTimeout", () =>
    Effect.gen(function* () {
      const world = new World()
      world.onVisit = () => Effect.never
      let untimed = false
      const client = yield* world.connect(OAuth.authorizationCode())
      const call = yield* Effect.fork(client.call({ untimed: (wait) => ((untimed = true), wait) }))
      yield* until(() => world.visits.length === 1)
      expect(untimed).toBe(true)
      yield* TestClock.adjust("10 minutes")
      expect((yield* Effect.flip(call)).message).toContain("raise `loginTimeout`")
    })
  )

  it.scoped("never asks or waits for a person on behalf of a background request", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* world.connect(OAuth.authorizationCode())
      expect((yield* Effect.flip(client.call({ interactive: false }))).message).toContain("a person has to log in")
      expect(world.visits).toEqual([])
    })
  )

  it.scoped("goes on for the others when the call that began it is interrupted", () =>
    Effect.gen(function* () {
      const world = new World()
      const back = yield* Deferred.make<void>()
      world.onVisit = () => Deferred.await(back)
      const client = yield* world.connect(OAuth.authorizationCode())
      const first = yield* Effect.fork(client.call())
      yield* until(() => world.visits.length === 1)
      const second = yield* Effect.fork(client.call())
      yield* Fiber.interrupt(first)
      yield* Deferred.succeed(back, undefined)
      expect(yield* second).toBe(200)
      expect(world.visits).toHaveLength(1)
    })
  )

  it.effect("ends when the client closes, and fails the call that waits", () =>
    Effect.gen(function* () {
      const world = new World()
      world.onVisit = () => Effect.never
      const call = yield* world.connect(OAuth.authorizationCode()).pipe(
        Effect.flatMap((client) => Effect.fork(client.call())),
        Effect.tap(until(() => world.visits.length === 1)),
        Effect.scoped
      )
      expect((yield* Effect.flip(call)).message).toContain("the client closed")
    })
  )

  it.scoped("keeps a failure of the login service as the cause", () =>
    Effect.gen(function* () {
      const world = new World()
      const cause = new Error("the popup was blocked")
      world.onVisit = () => Effect.fail(cause)
      const error = yield* Effect.flip(world.call(OAuth.authorizationCode()))
      expect(error.message).toContain("the popup was blocked")
      expect(error.cause).toBe(cause)
    })
  )

  it.scoped("stops where the issuer does not list S256", () =>
    Effect.gen(function* () {
      const world = new World()
      delete world.metadata.code_challenge_methods_supported
      expect(yield* world.failure(OAuth.authorizationCode())).toContain("PKCE")
      expect(world.to("/register")).toEqual([])
    })
  )
})

describe("the callback", () => {
  it.scoped.each([
    { promised: false, set: { iss: `${issuer}/` }, says: "its iss is" },
    { promised: false, set: { iss: "" }, says: "its iss is" },
    { promised: true, set: { iss: "https://AUTH.example" }, says: "its iss is" },
    { promised: true, set: { iss: "https://other.example", error: "call_this_number" }, says: "its iss is" },
    { promised: true, set: { error: "call_this_number" }, says: '"iss" (issuer) missing' },
    { promised: false, set: { state: "other", error: "call_this_number" }, says: '"state"' },
    { promised: false, set: { code: "" }, says: "no code" }
  ])("is refused with $set, and its error is not shown", ({ promised, says, set }) =>
    Effect.gen(function* () {
      const world = new World()
      world.metadata.authorization_response_iss_parameter_supported = promised
      world.onVisit = (url) => Object.entries(set).forEach(([name, value]) => url.searchParams.set(name, value))
      const message = yield* world.failure(OAuth.authorizationCode())
      expect(message).toContain(says)
      expect(message).not.toContain("call_this_number")
      expect(world.grants()).toEqual([])
    })
  )
})

describe("the client's id", () => {
  const document = "https://app.example/client.json"

  it.scoped.each([
    { options: { clientId: "mine", clientMetadataUrl: document }, documents: true, id: "mine" },
    { options: { clientMetadataUrl: document }, documents: true, id: document },
    { options: { clientMetadataUrl: document }, documents: false, id: "client-1" }
  ])("is $id", ({ documents, id, options }) =>
    Effect.gen(function* () {
      const world = new World()
      world.metadata.client_id_metadata_document_supported = documents
      yield* world.call(OAuth.authorizationCode(options))
      expect(world.visits[0]!.searchParams.get("client_id")).toBe(id)
    })
  )

  it.scoped("cannot be a metadata document without a path", () =>
    Effect.gen(function* () {
      const auth = OAuth.authorizationCode({ clientMetadataUrl: "https://app.example" })
      expect(yield* new World().failure(auth)).toContain("an https URL with a path")
    })
  )

  it.scoped("fails at once when registration is refused, with the reason and the way out", () =>
    Effect.gen(function* () {
      const world = new World()
      world.on(`${issuer}/register`, () => json({ error: "access_denied", error_description: "partners only" }, 403))
      expect(yield* world.failure(OAuth.authorizationCode())).toBe(
        `notes: not authorized: ${issuer}/register refused to register the client with HTTP 403 (access_denied: ` +
          `partners only). Register a client with ${issuer} yourself, with the redirect URI ${redirectUri}, and pass ` +
          "its `clientId`."
      )
      expect([world.to("/register").length, world.visits.length]).toEqual([1, 0])
      delete world.metadata.registration_endpoint
      expect(yield* world.failure(OAuth.authorizationCode())).toMatch(/does not let clients register.*`clientId`/)
    })
  )

  it.scoped("is registered anew after a login with the last registration came to nothing", () =>
    Effect.gen(function* () {
      const world = new World()
      world.tokenExtras = { refresh_token: null }
      const client = yield* world.connect(OAuth.authorizationCode())
      yield* client.call()
      world.accessTokens.clear()
      world.onVisit = () => Effect.fail("unknown client")
      yield* Effect.flip(client.call())
      world.onVisit = () => {}
      yield* client.call()
      expect(world.visits.map((url) => url.searchParams.get("client_id"))).toEqual(["client-1", "client-1", "client-2"])
    })
  )
})

describe("scopes", () => {
  const asked = (world: World) => world.visits.map((url) => url.searchParams.get("scope"))
  const demand = (world: World, scope: () => string) =>
    world.on(serverUrl, (request) =>
      world.scopesOf(request)?.includes(scope()) === false
        ? refuse(403, `Bearer error="insufficient_scope", scope="${scope()}"`)
        : undefined
    )

  it.scoped.each([
    { option: ["mine"], challenge: "read", listed: ["all"], offline: true, scope: "mine" },
    { challenge: "read", listed: ["all"], scope: "read" },
    { listed: ["a", "b"], scope: "a b" },
    { listed: ["a"], offline: true, scope: "a offline_access" },
    { offline: true, scope: null }
  ])("at first are $scope", ({ challenge, listed, offline, option, scope }) =>
    Effect.gen(function* () {
      const world = new World()
      if (challenge) world.challenge += `, scope="${challenge}"`
      world.resource.scopes_supported = listed
      world.metadata.scopes_supported = offline ? ["offline_access"] : []
      yield* world.call(OAuth.authorizationCode({ scopes: option }))
      expect(asked(world)).toEqual([scope])
    })
  )

  it.scoped("grow by a new login, never by a refresh, and keep the earlier ones", () =>
    Effect.gen(function* () {
      const world = new World()
      demand(world, () => "write")
      expect(yield* world.call(OAuth.authorizationCode({ scopes: ["read"] }))).toBe(200)
      expect(asked(world)).toEqual(["read", "read write"])
      expect(world.grants()).toEqual(["authorization_code", "authorization_code"])
      expect(world.to("/register")).toHaveLength(1)
    })
  )

  it.scoped("that were just asked for are not asked for again", () =>
    Effect.gen(function* () {
      const world = new World()
      world.on(
        serverUrl,
        (request) => world.scopesOf(request) && refuse(403, "Bearer error=insufficient_scope scope=admin")
      )
      const client = yield* world.connect(OAuth.authorizationCode())
      yield* Effect.flip(client.call())
      const error = yield* Effect.flip(client.call())
      expect(error).toMatchObject({ status: 403, reason: expect.stringContaining("insufficient_scope: admin") })
      expect(asked(world)).toEqual([null, "admin"])
    })
  )

  it.scoped("stop growing for a server that always wants one more", () =>
    Effect.gen(function* () {
      const world = new World()
      demand(world, () => `scope-${world.visits.length}`)
      expect(yield* world.failure(OAuth.authorizationCode())).toContain("still wants more scopes")
      expect(world.visits).toHaveLength(3)
    })
  )

  it.scoped("are not the cause of every 403", () =>
    Effect.gen(function* () {
      const world = new World()
      world.on(serverUrl, () => new Response("Forbidden", { status: 403 }))
      expect(yield* world.call(OAuth.authorizationCode())).toBe(403)
      expect(world.seen).toHaveLength(1)
    })
  )
})

describe("secrets", () => {
  it.scoped("are masked where a server echoes them", () =>
    Effect.gen(function* () {
      const world = new World()
      world.on(`${issuer}/token`, ({ body, headers }) =>
        json({ error: "invalid_grant", error_description: `${headers.authorization} hunter2! ${body}` }, 400)
      )
      const auth = OAuth.authorizationCode({ clientId: "mine", clientSecret: Redacted.make("hunter2!") })
      const shown = inspect(yield* Effect.flip(world.call(auth)), { depth: 10 })
      const { form, headers } = world.to("/token")[0]!
      expect(shown).toContain("<redacted>")
      for (const secret of ["hunter2!", "the-code", form.code_verifier!, headers.authorization!.slice(6)]) {
        expect(shown).not.toContain(secret)
      }
    })
  )

  it.scoped("are handed to the transport for masking", () =>
    Effect.gen(function* () {
      const client = yield* new World().connect(OAuth.authorizationCode())
      yield* client.call()
      expect([...client.secrets()]).toEqual(expect.arrayContaining(["access-1", "refresh-1"]))
    })
  )

  it.scoped("reach no span, and no trace header goes to the authorization server", () =>
    Effect.gen(function* () {
      const world = new World()
      const spans: Array<Tracer.Span> = []
      const base = yield* Effect.tracer
      const tracer = Tracer.make({
        context: (f, fiber) => base.context(f, fiber),
        span: (...args) => spans[spans.push(base.span(...args)) - 1]!
      })
      yield* world.call(OAuth.authorizationCode()).pipe(Effect.withSpan("outer"), Effect.withTracer(tracer))
      expect(spans.map((span) => span.attributes.get("url.full"))).toEqual([undefined, serverUrl, serverUrl])
      const others = world.seen.filter(({ url }) => url !== serverUrl)
      expect(others.map(({ headers }) => headers.traceparent ?? headers.b3)).toEqual(Array(4).fill(undefined))
    })
  )

  it.scoped("never go to another origin", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* world.connect(OAuth.authorizationCode())
      yield* client.call()
      yield* client.call({ url: new URL("https://other.example/mcp") })
      expect(world.to("other.example/mcp").map(({ headers }) => headers.authorization)).toEqual([undefined])
    })
  )
})

it.scoped("a redirect URI that would carry the code in the clear is refused before anyone is sent", () =>
  Effect.gen(function* () {
    const world = new World()
    const login = OAuthLogin.layer({ redirectUri: "http://app.example/callback", visit: () => Effect.die("visited") })
    const auth = OAuth.authorizationCode()
    const message = yield* world.failure({ [Opaque]: (server) => Effect.provide(auth[Opaque](server), login) })
    expect(message).toContain("the redirect URI is http://app.example/callback, and only https, or http on loopback")
    expect(world.to("/register")).toEqual([])
  })
)
