import { describe, expect, it } from "@effect/vitest"
import * as OAuth from "effect-mcp-client/OAuth"
import * as OAuthStore from "effect-mcp-client/OAuthStore"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import { claimsOf, issuer, json, refuse, serverUrl, sha256, until, World } from "./oauth/world.js"

const loggedIn = (world: World, options?: OAuth.PersonalOptions) =>
  Effect.tap(world.connect(OAuth.authorizationCode(options)), (client) => client.call())

describe("refreshing", () => {
  it.scoped("happens once when five calls meet 401 together", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world)
      world.accessTokens.clear()
      expect(yield* Effect.replicateEffect(client.call(), 5, { concurrency: 5 })).toEqual(Array(5).fill(200))
      expect(world.to(serverUrl).filter(({ headers }) => headers.authorization === "Bearer access-1")).toHaveLength(6)
      expect(world.grants()).toEqual(["authorization_code", "refresh_token"])
      expect(world.to("/token")[1]!.form.resource).toBe(serverUrl)
    })
  )

  it.scoped("is not repeated for a refusal that arrives after it", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world)
      const release = yield* Deferred.make<undefined>()
      world.accessTokens.clear()
      world.on(serverUrl, () => (world.to(serverUrl).length === 3 ? Deferred.await(release) : undefined))
      const slow = yield* Effect.fork(client.call())
      yield* until(() => world.to(serverUrl).length === 3)
      yield* client.call()
      yield* Deferred.succeed(release, undefined)
      expect(yield* slow).toBe(200)
      expect(world.grants()).toEqual(["authorization_code", "refresh_token"])
    })
  )

  it.scoped("comes shortly before the token expires, so no request is refused", () =>
    Effect.gen(function* () {
      const world = new World()
      world.tokenExtras = { expires_in: "3600" }
      const client = yield* loggedIn(world)
      yield* TestClock.adjust("3569 seconds")
      yield* client.call()
      yield* TestClock.adjust("1 second")
      yield* client.call({ interactive: false })
      expect(
        world
          .to(serverUrl)
          .slice(2)
          .map(({ headers }) => headers.authorization)
      ).toEqual(["Bearer access-1", "Bearer access-2"])
    })
  )

  it.scoped("keeps the refresh token where no new one comes", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world)
      world.tokenExtras = { refresh_token: "" }
      for (const _ of [1, 2]) {
        world.refreshTokens.set("refresh-1", "")
        world.accessTokens.clear()
        yield* client.call()
      }
      expect(world.to("/token").map(({ form }) => form.refresh_token)).toEqual([undefined, "refresh-1", "refresh-1"])
    })
  )

  it.scoped("is finished even if its caller gives up", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world)
      const release = yield* Deferred.make<void>()
      world.accessTokens.clear()
      world.on(`${issuer}/token`, (request) => Effect.as(Deferred.await(release), world.token(request)))
      const call = yield* Effect.fork(client.call())
      yield* until(() => world.grants().length === 2)
      yield* Fiber.interrupt(call)
      yield* Deferred.succeed(release, undefined)
      expect(yield* client.call()).toBe(200)
      expect(world.grants()).toEqual(["authorization_code", "refresh_token"])
    })
  )

  it.scoped("gives way to a new login when the refresh token is revoked", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world)
      world.accessTokens.clear()
      world.refreshTokens.clear()
      expect(yield* client.call()).toBe(200)
      expect(world.grants()).toEqual(["authorization_code", "refresh_token", "authorization_code"])
      expect(world.to("/register")).toHaveLength(1)
    })
  )

  it.scoped("leads to a new registration when the client has been forgotten", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world)
      world.accessTokens.clear()
      world.on(`${issuer}/token`, ({ form }) =>
        form.client_id === "client-1" ? json({ error: "invalid_client" }, 401) : undefined
      )
      expect(yield* client.call()).toBe(200)
      expect(world.visits[1]!.searchParams.get("client_id")).toBe("client-2")
    })
  )

  it.scoped("survives an outage: the old token is tried, the refresh token kept, and nobody is asked", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world)
      let down = true
      world.on(`${issuer}/token`, () => (down ? new Response("<h1>Bad gateway</h1>", { status: 502 }) : undefined))
      yield* TestClock.adjust("3580 seconds")
      expect([yield* client.call(), yield* client.call()]).toEqual([200, 200])
      expect(world.grants()).toHaveLength(2)
      world.accessTokens.clear()
      expect((yield* Effect.flip(client.call())).message).toMatch(/HTTP 502.*Try again later/)
      down = false
      expect(yield* client.call()).toBe(200)
      expect(world.visits).toHaveLength(1)
    })
  )

  it.scoped("is bounded when the server refuses every token", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world)
      world.on(serverUrl, ({ headers }) =>
        refuse(401, `Bearer error="invalid_token", error_description="bad audience in ${headers.authorization}"`)
      )
      const error = yield* Effect.flip(client.call())
      expect(error.message).toMatch(/just issued.*bad audience in Bearer <redacted>/)
      expect(error.challenge).toContain("<redacted>")
      expect(world.grants()).toEqual(["authorization_code", "refresh_token", "authorization_code"])
    })
  )
})

describe("a server that moves to another issuer", () => {
  const next = "https://next.example"
  const move = (world: World) => {
    world.accessTokens.clear()
    world.resource.authorization_servers = [next]
    world.on(`${next}/.well-known/oauth-authorization-server`, () => json(world.metadataOf(next)))
    world.on(`${next}/register`, () => json({ client_id: "next-client" }, 201))
    world.on(`${next}/token`, (request) => world.token(request))
  }

  it.scoped("gets a new registration, and nothing that the first one issued", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world)
      move(world)
      expect(yield* client.call()).toBe(200)
      expect(world.grants()).toEqual(["authorization_code", "authorization_code"])
      expect(JSON.stringify([world.visits[1], world.to(`${next}/token`)])).not.toContain("client-1")
    })
  )

  it.scoped("does not get the secret of a pre-registered client", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* world.connect(OAuth.clientCredentials({ clientId: "mine", clientSecret: "hunter2" }))
      yield* client.call()
      move(world)
      expect((yield* Effect.flip(client.call())).message).toContain(`the client "mine" belongs to ${issuer}`)
      expect(world.to(`${next}/token`)).toEqual([])
    })
  )
})

describe("DPoP", () => {
  it.scoped("is used when the server takes nothing else, with a nonce from each side and one key throughout", () =>
    Effect.gen(function* () {
      const world = new World()
      world.challenge = world.challenge.replace("Bearer", "DPoP")
      world.on(`${issuer}/token`, ({ headers }) =>
        claimsOf(headers.dpop).nonce === "a" ? undefined : json({ error: "use_dpop_nonce" }, 400, { "dpop-nonce": "a" })
      )
      world.on(serverUrl, ({ headers }) =>
        headers.dpop && claimsOf(headers.dpop).nonce !== "b"
          ? refuse(401, 'DPoP error="use_dpop_nonce"', { "dpop-nonce": "b" })
          : undefined
      )
      yield* loggedIn(world)
      yield* TestClock.adjust("1 hour")
      expect(yield* world.call(OAuth.authorizationCode())).toBe(200)

      const { headers } = world.seen.at(-1)!
      expect(headers.authorization).toBe("DPoP access-2")
      expect(claimsOf(headers.dpop)).toMatchObject({ htm: "POST", htu: serverUrl, ath: sha256("access-2"), iat: 3600 })
      const proofs = world.seen.flatMap((request) => request.headers.dpop ?? [])
      expect(new Set(proofs.map((proof) => claimsOf(proof).jti)).size).toBe(8)
      expect(new Set(proofs.map((proof) => claimsOf(proof, 0).jwk.x)).size).toBe(1)
    }).pipe(Effect.provide(OAuthStore.layerMemory))
  )

  it.scoped("is otherwise used only on request, and falls back to Bearer if the token comes unbound", () =>
    Effect.gen(function* () {
      const world = new World()
      world.challenge += ', DPoP algs="ES256"'
      yield* loggedIn(world)
      world.tokenExtras = { token_type: "bearer" }
      yield* loggedIn(world, { dpop: true })
      expect(world.to("/token").map(({ headers }) => "dpop" in headers)).toEqual([false, true])
      expect(world.seen.at(-1)!.headers.authorization).toBe("Bearer access-2")
    })
  )

  it.scoped("gives up on a server that never takes its own nonce", () =>
    Effect.gen(function* () {
      const world = new World()
      const client = yield* loggedIn(world, { dpop: true })
      world.on(serverUrl, () => refuse(401, "DPoP error=use_dpop_nonce", { "dpop-nonce": `${world.seen.length}` }))
      expect((yield* Effect.flip(client.call())).message).toContain("every DPoP nonce")
    })
  )
})

describe("logging out", () => {
  it.scoped("forgets the login and revokes both tokens", () =>
    Effect.gen(function* () {
      const world = new World()
      const logout = Effect.provide(OAuth.logout(serverUrl), world.layer)
      yield* loggedIn(world)
      expect([yield* logout, yield* logout]).toEqual([{ _tag: "Revoked" }, { _tag: "NotLoggedIn" }])
      expect(world.to("/revoke").map(({ form }) => form.token)).toEqual(["refresh-1", "access-1"])
      yield* loggedIn(world)
      expect(world.visits).toHaveLength(2)
    }).pipe(Effect.provide(OAuthStore.layerMemory))
  )

  it.scoped.each([
    { reason: "no revocation endpoint", arrange: (world: World) => delete world.metadata.revocation_endpoint },
    { reason: "ECONNREFUSED", arrange: (world: World) => world.on(`${issuer}/revoke`, () => Response.error()) }
  ])("forgets it all the same after $reason", ({ arrange, reason }) =>
    Effect.gen(function* () {
      const world = new World()
      const logout = Effect.provide(OAuth.logout(serverUrl), world.layer)
      arrange(world)
      yield* loggedIn(world)
      expect(yield* logout).toEqual({ _tag: "Forgotten", reason: expect.stringContaining(reason) })
      expect(yield* logout).toEqual({ _tag: "NotLoggedIn" })
    }).pipe(Effect.provide(OAuthStore.layerMemory))
  )
})
