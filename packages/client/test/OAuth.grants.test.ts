import { describe, expect, it } from "@effect/vitest"
import * as OAuth from "effect-mcp-client/OAuth"
import * as OAuthStore from "effect-mcp-client/OAuthStore"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as TestClock from "effect/TestClock"
import { generateKeyPairSync, verify } from "node:crypto"
import { claimsOf, issuer, json, serverUrl, skippingSleeps, World } from "./oauth/world.js"

describe("client credentials", () => {
  const client = { clientId: "my-client", clientSecret: Redacted.make("a:b c+é") }

  it.scoped("go in a Basic header that reads the same whether or not its plain parts are decoded", () =>
    Effect.gen(function* () {
      const world = new World()
      yield* world.call(OAuth.clientCredentials({ ...client, scopes: ["read"], parameters: { audience: "notes" } }))
      const { form, headers } = world.to("/token")[0]!
      expect(headers.authorization).toBe(`Basic ${btoa("my-client:a%3Ab+c%2B%C3%A9")}`)
      expect(form).toEqual({ grant_type: "client_credentials", scope: "read", resource: serverUrl, audience: "notes" })
    })
  )

  it.scoped("go in the body where the issuer or the user says so", () =>
    Effect.gen(function* () {
      const world = new World()
      yield* world.call(OAuth.clientCredentials({ ...client, authMethod: "client_secret_post" }))
      world.metadata.token_endpoint_auth_methods_supported = ["client_secret_post"]
      yield* world.call(OAuth.clientCredentials(client))
      expect(world.to("/token").map(({ form }) => form.client_secret)).toEqual(["a:b c+é", "a:b c+é"])
    })
  )

  it.scoped.each([
    { alg: "ES256", hash: "sha256", keys: () => generateKeyPairSync("ec", { namedCurve: "P-256" }) },
    { alg: "ES384", hash: "sha384", keys: () => generateKeyPairSync("ec", { namedCurve: "P-384" }) },
    { alg: "RS256", hash: "sha256", keys: () => generateKeyPairSync("rsa", { modulusLength: 2048 }) },
    { alg: "Ed25519", hash: null, keys: () => generateKeyPairSync("ed25519") }
  ])("are signed with $alg, as the key implies", ({ alg, hash, keys }) =>
    Effect.gen(function* () {
      const world = new World()
      const pair = keys()
      const privateKey = pair.privateKey.export({ type: "pkcs8", format: "pem" }).toString()
      yield* world.call(OAuth.clientCredentials({ clientId: "mine", privateKey, keyId: "k1" }))
      const jwt = world.to("/token")[0]!.form.client_assertion!
      expect(claimsOf(jwt, 0)).toEqual({ alg, kid: "k1" })
      expect(claimsOf(jwt)).toMatchObject({ iss: "mine", sub: "mine", aud: issuer, iat: 0, exp: 60 })
      const [head, claims, signature] = jwt.split(".")
      const key = { key: pair.publicKey, dsaEncoding: "ieee-p1363" as const }
      expect(verify(hash, Buffer.from(`${head}.${claims}`), key, Buffer.from(signature!, "base64url"))).toBe(true)
    })
  )

  it.scoped("with a key in another form say how to convert it", () =>
    Effect.gen(function* () {
      const auth = OAuth.clientCredentials({ clientId: "mine", privateKey: "-----BEGIN RSA PRIVATE KEY-----" })
      expect(yield* new World().failure(auth)).toContain("openssl pkcs8")
    })
  )

  it.scoped("are used again when the token expires or is refused, even in the background, and nothing is stored", () =>
    Effect.gen(function* () {
      const world = new World()
      const { call } = yield* world.connect(OAuth.clientCredentials(client))
      yield* Effect.replicateEffect(call({ interactive: false }), 3, { concurrency: 3 })
      yield* TestClock.adjust("1 hour")
      yield* call()
      world.accessTokens.clear()
      expect(yield* call()).toBe(200)
      expect(world.grants()).toEqual(Array(3).fill("client_credentials"))
      expect(yield* (yield* OAuthStore.OAuthStore).get(serverUrl)).toBeUndefined()
    }).pipe(Effect.provide(OAuthStore.layerMemory))
  )

  it.scoped.each([
    { reply: { error: "invalid_client" }, says: "Check `clientId`" },
    { reply: { access_token: "a\r\nx-injected: 1" }, says: "no usable access_token" }
  ])("fail on the answer $reply, though its status is 200", ({ reply, says }) =>
    Effect.gen(function* () {
      const world = new World()
      world.on(`${issuer}/token`, () => json(reply))
      expect(yield* world.failure(OAuth.clientCredentials(client))).toContain(says)
    })
  )
})

describe("a JWT bearer grant", () => {
  class Cluster extends Context.Tag("Cluster")<Cluster, string>() {}

  it.scoped("asks for an assertion for the issuer, with the services that the client was given", () =>
    Effect.gen(function* () {
      const world = new World()
      const auth = OAuth.jwtBearer({
        clientId: "workload",
        assertion: (target) => Effect.map(Cluster, (name) => `${name} for ${target.issuer}`)
      })
      const client = yield* Effect.provideService(world.connect(auth), Cluster, "blue")
      expect(yield* client.call()).toBe(200)
      expect(world.to("/token")[0]!.form).toMatchObject({ assertion: `blue for ${issuer}`, client_id: "workload" })
    })
  )

  it.scoped("is not tried again after a refusal", () =>
    Effect.gen(function* () {
      const world = new World()
      world.on(`${issuer}/token`, () => json({ error: "invalid_grant", error_description: "the.jwt expired" }, 400))
      const message = yield* world.failure(OAuth.jwtBearer({ clientId: "workload", assertion: "the.jwt" }))
      expect(message).toContain("invalid_grant: <redacted> expired")
      expect(world.grants()).toEqual(["urn:ietf:params:oauth:grant-type:jwt-bearer"])
    })
  )
})

describe("a token exchange", () => {
  it.scoped.each([undefined, "https://sso.example/token"])(
    "shows each party only its own secrets (%s)",
    (tokenEndpoint) =>
      Effect.gen(function* () {
        const world = new World()
        const sso = "https://sso.example"
        if (!tokenEndpoint) world.on(`${sso}/.well-known/openid-configuration`, () => json(world.metadataOf(sso)))
        world.on(`${sso}/token`, () => json({ access_token: "the-jag", token_type: "N_A" }))
        const auth = OAuth.tokenExchange({
          clientId: "at-notes",
          clientSecret: "one",
          identityProvider: { issuer: sso, clientId: "at-sso", clientSecret: "two", tokenEndpoint },
          idToken: "the-id-token"
        })
        expect(yield* world.call(auth)).toBe(200)
        const [exchange, redemption] = world.to("/token")
        expect(exchange!.form).toMatchObject({ subject_token: "the-id-token", audience: issuer, resource: serverUrl })
        expect(exchange!.headers.authorization).toBe(`Basic ${btoa("at-sso:two")}`)
        expect(redemption!.form.assertion).toBe("the-jag")
        expect(redemption!.headers.authorization).toBe(`Basic ${btoa("at-notes:one")}`)
        expect(redemption!.body).not.toContain("the-id-token")
      })
  )
})

describe("a device code", () => {
  const arrange = (answers: Array<string>, extras = {}) => {
    const world = new World()
    const polls: Array<number> = []
    const device = { device_code: "the-device", user_code: "WDJB", verification_uri: `${issuer}/go`, expires_in: 900 }
    world.on(`${issuer}/device`, () => json({ ...device, interval: 2, ...extras }))
    world.on(`${issuer}/token`, () =>
      Effect.map(TestClock.currentTimeMillis, (now) => {
        const error = answers[polls.push(now / 1000) - 1]
        return error === undefined ? undefined : json({ error }, 400)
      })
    )
    return { world, polls }
  }

  it.scoped("is shown once, and polled for at the server's pace", () =>
    Effect.gen(function* () {
      const { polls, world } = arrange(["authorization_pending", "slow_down", "authorization_pending"])
      const shown: Array<string> = []
      const auth = OAuth.deviceCode({
        onCode: ({ url, userCode }) => Effect.sync(() => void shown.push(`${url.href} ${userCode}`))
      })
      expect(yield* skippingSleeps(world.call(auth), 8000)).toBe(200)
      expect(shown).toEqual([`${issuer}/go WDJB`])
      expect(polls).toEqual([2, 4, 11, 18])
      expect(world.to("/device")[0]!.form).toEqual({ client_id: "client-1", resource: serverUrl })
    })
  )

  it.scoped.each([
    { answers: ["access_denied"], extras: {}, says: "access_denied" },
    { answers: [], extras: { expires_in: 1 }, says: "expired before anyone entered it" },
    { answers: [], extras: { verification_uri: "javascript:void(0)" }, says: "only https" }
  ])("ends with $says", ({ answers, extras, says }) =>
    Effect.gen(function* () {
      const { world } = arrange(answers, extras)
      const auth = OAuth.deviceCode({ onCode: () => Effect.never })
      expect(yield* skippingSleeps(world.failure(auth), 8000)).toContain(says)
    })
  )
})
