import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import { describe, expect, it } from "@effect/vitest"
import * as OAuth from "effect-mcp-client/OAuth"
import * as Effect from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import * as TestClock from "effect/TestClock"
import { reachOf } from "#client/oauth/address"
import { parseChallenge } from "#client/oauth/challenge"
import { makeWire } from "#client/oauth/wire"
import { fuzz } from "../../../test/fuzz.js"
import { deepArray } from "../../../test/hostile.js"
import {
  issuer,
  issuerMetadataUrl,
  json,
  redirect,
  resourceMetadataUrl,
  serverUrl,
  until,
  World
} from "./oauth/world.js"

const login = OAuth.authorizationCode()
const notFound = () => new Response(null, { status: 404 })

describe("WWW-Authenticate", () => {
  it.each([
    'Bearer resource_metadata="https://a.example/m?x=1", scope="a b"',
    'bearer  Scope = "a  b" resource_metadata=https://a.example/m?x=1',
    'Basic realm="x, scope=\\"no\\"", scope=no, Bearer scope="a b",resource_metadata="https://a.example/m?x=1"',
    'Negotiate abc==, Bearer resource_metadata="https://a.example/m?x=1", scope="a b'
  ])("is read from %s", (header) => {
    expect(parseChallenge(header)).toMatchObject({ scopes: ["a", "b"], resourceMetadata: "https://a.example/m?x=1" })
  })

  it("gives back any quoted value, whatever follows it", () => {
    FastCheck.assert(
      FastCheck.property(FastCheck.string({ minLength: 1 }), FastCheck.fullUnicodeString(), (value, rest) => {
        const header = `Bearer error_description="${value.replace(/["\\]/g, "\\$&")}", ${rest}`
        expect(parseChallenge(header).description).toBe(value)
      }),
      fuzz(300)
    )
  })
})

describe("discovery", () => {
  it.scoped("tries the well-known URLs in the specification's order", () =>
    Effect.gen(function* () {
      const world = new World()
      const tenant = `${issuer}/tenant`
      world.challenge = "Bearer"
      world.on(resourceMetadataUrl, () => new Response("<html>The app</html>"))
      world.on("https://mcp.example/.well-known/oauth-protected-resource", () =>
        json({ resource: "https://mcp.example", authorization_servers: [tenant] })
      )
      world.on(`${tenant}/.well-known/openid-configuration`, () => json({ ...world.metadata, issuer: tenant }))
      expect(yield* world.call(login)).toBe(200)
      expect(world.seen.slice(1, 6).map(({ url }) => url)).toEqual([
        resourceMetadataUrl,
        "https://mcp.example/.well-known/oauth-protected-resource",
        `${issuer}/.well-known/oauth-authorization-server/tenant`,
        `${issuer}/.well-known/openid-configuration/tenant`,
        `${tenant}/.well-known/openid-configuration`
      ])
    })
  )

  it.scoped("falls back to the default endpoints of 2025-03-26, but not during an outage", () =>
    Effect.gen(function* () {
      const world = new World()
      world.challenge = "Bearer"
      world.on("https://mcp.example/register", () => json({ client_id: "old" }))
      world.on("https://mcp.example/token", (request) => world.token(request))
      world.on(resourceMetadataUrl, () => new Response(null, { status: 503 }))
      expect(yield* world.failure(login)).toContain("HTTP 503")
      world.on(resourceMetadataUrl, notFound)
      expect(yield* world.call(login)).toBe(200)
      expect(world.visits[0]!.href).toMatch(/^https:\/\/mcp.example\/authorize\?/)
    })
  )

  it.scoped(
    "accepts an issuer named with a slash on an empty path, and compares `iss` with the issuer's spelling",
    () =>
      Effect.gen(function* () {
        const world = new World()
        world.resource.authorization_servers = [`${issuer}/`]
        world.onVisit = (callback) => callback.searchParams.set("iss", issuer)
        expect(yield* world.call(login)).toBe(200)
        world.onVisit = (callback) => callback.searchParams.set("iss", `${issuer}/`)
        expect(yield* world.failure(login)).toContain("its iss is")
      })
  )

  it.scoped.each([
    { named: issuer, own: `${issuer}/` },
    { named: issuer, own: "https://other.example" },
    { named: issuer, own: "https://auth.example:443" },
    { named: `${issuer}/tenant/`, own: `${issuer}/tenant` }
  ])("refuses the issuer $own when $named was named", ({ named, own }) =>
    Effect.gen(function* () {
      const world = new World()
      world.resource.authorization_servers = [named]
      world.metadata.issuer = own
      world.on(`${issuerMetadataUrl}/tenant`, () => json(world.metadata))
      expect(yield* world.failure(login)).toContain(`names the issuer "${own}"`)
      expect(world.to("/register")).toEqual([])
    })
  )

  it.scoped("keeps to the `issuer` option", () =>
    Effect.gen(function* () {
      const world = new World()
      world.resource.authorization_servers = ["https://first.example", issuer]
      expect(yield* world.call(OAuth.authorizationCode({ issuer }))).toBe(200)
      const other = OAuth.authorizationCode({ issuer: "https://mine.example" })
      expect(yield* world.failure(other)).toContain("but `issuer` is https://mine.example")
    })
  )

  it("turns whatever the servers send into a token or a typed error", () => {
    const members = ["resource", "authorization_servers", "scopes_supported", "issuer", "token_endpoint"]
      .concat("authorization_endpoint", "registration_endpoint", "token_endpoint_auth_methods_supported", "__proto__")
      .concat("access_token", "token_type", "expires_in", "refresh_token", "error", "client_id", "client_secret")
    const odd = FastCheck.dictionary(FastCheck.constantFrom(...members), FastCheck.jsonValue(), { maxKeys: 2 })
    return FastCheck.assert(
      FastCheck.asyncProperty(odd, async (values) => {
        const world = new World()
        world.resource = { ...world.resource, ...values }
        world.metadata = { ...world.metadata, ...values }
        world.tokenExtras = values
        world.on(`${issuer}/register`, () => json({ client_id: "id", ...values }))
        const outcome = Effect.match(world.call(login), { onFailure: (error) => error._tag, onSuccess: String })
        expect(await Effect.runPromise(Effect.scoped(outcome))).toMatch(/^(200|Unauthorized)$/)
      }),
      fuzz(100)
    )
  })
})

describe("the resource", () => {
  it.scoped.each([
    { published: "https://mcp.example", option: undefined, sent: "https://mcp.example" },
    { published: "https://MCP.example/mcp/", option: undefined, sent: "https://MCP.example/mcp/" },
    { published: "https://inside.example", option: "api://notes", sent: "api://notes" },
    { published: serverUrl, option: false as const, sent: undefined }
  ])("is sent as $sent", ({ option, published, sent }) =>
    Effect.gen(function* () {
      const world = new World()
      world.resource.resource = published
      const client = yield* world.connect(OAuth.authorizationCode({ resource: option }))
      yield* client.call()
      world.accessTokens.clear()
      yield* client.call()
      expect(world.visits[0]!.searchParams.get("resource") ?? undefined).toBe(sent)
      expect(world.to("/token").map(({ form }) => form.resource)).toEqual([sent, sent])
    })
  )

  it.scoped.each(["https://other.example/mcp", "https://mcp.example/mc", "https://mcp.example/mcp/x", "notes"])(
    "%s is not this server",
    (resource) =>
      Effect.gen(function* () {
        const world = new World()
        world.resource.resource = resource
        expect(yield* world.failure(login)).toContain(`is for the resource "${resource}"`)
        expect(world.seen).toHaveLength(2)
      })
  )

  it.scoped("that the token endpoint rejects is answered with the option to set", () =>
    Effect.gen(function* () {
      const world = new World()
      world.on(`${issuer}/token`, () => json({ error: "invalid_target" }, 400))
      expect(yield* world.failure(login)).toContain("Set `resource`")
    })
  )
})

describe("addresses", () => {
  it.each(
    Object.entries({
      loopback: "localhost LOCALHOST. a.localhost 127.9.9.9 2130706433 0x7f.1 0.0.0.0 [::1] [::] [::ffff:127.0.0.1]",
      private: "10.0.0.1 172.16.0.1 172.31.0.1 192.168.0.1 100.64.0.1 [fd00::1] [fec0::1] [64:ff9b::10.0.0.1]",
      "link-local": "169.254.0.1 [fe80::1] [::ffff:169.254.0.1]",
      public: "mcp.example localhost.example 10.example 172.32.0.1 203.0.113.1 [2001:db8::1] [::ffff:203.0.113.1]"
    })
  )("are known to be %s in any spelling", (reach, hosts) => {
    for (const host of hosts.split(" ")) expect([host, reachOf(new URL(`https://${host}`))]).toEqual([host, reach])
  })

  it("reach as far inside IPv6 as they do alone", () => {
    FastCheck.assert(
      FastCheck.property(FastCheck.ipV4(), (ip) => {
        expect(reachOf(new URL(`https://[::ffff:${ip}]`))).toBe(reachOf(new URL(`https://${ip}`)))
      }),
      fuzz(300)
    )
  })

  const lures: Record<string, (world: World, url: string) => unknown> = {
    "the challenge": (world, url) => (world.challenge = `Bearer resource_metadata="${url}"`),
    "the resource's metadata": (world, url) => (world.resource.authorization_servers = [url]),
    "a redirect": (world, url) => world.on(issuerMetadataUrl, () => redirect(url)),
    "the registration endpoint": (world, url) => (world.metadata.registration_endpoint = url),
    "the authorization endpoint": (world, url) => (world.metadata.authorization_endpoint = url),
    "the token endpoint": (world, url) => (world.metadata.token_endpoint = url)
  }

  it.scoped.each(Object.keys(lures))("that are private or insecure cannot be reached through %s", (place) =>
    Effect.gen(function* () {
      for (const [url, says] of [
        ["http://localhost:9/x", "a loopback address"],
        ["https://10.0.0.1/x", "a private address"],
        ["https://[fe80::1]/x", "a link-local address"],
        ["http://plain.example/x", "only https"],
        ["file:///x", "only https"],
        ["javascript:void(0)", "only https"],
        ["https://user:password@auth.example/x", "a user name"]
      ] as const) {
        const world = new World()
        lures[place]!(world, url)
        expect(yield* world.failure(login)).toContain(says)
        expect(world.seen.filter((seen) => !/^https:\/\/(mcp|auth)\.example\//.test(seen.url))).toEqual([])
        expect(world.visits).toEqual([])
      }
    })
  )

  it.scoped.each([{ allowPrivateAddresses: true }, { issuer: "https://10.0.0.1" }])("are allowed by %o", (options) =>
    Effect.gen(function* () {
      const world = new World()
      world.resource.authorization_servers = ["https://10.0.0.1"]
      world.on("https://10.0.0.1/.well-known/openid-configuration", () => json(world.metadataOf("https://10.0.0.1")))
      world.on("https://10.0.0.1/token", (request) => world.token(request))
      expect(yield* world.call(OAuth.clientCredentials({ clientId: "mine", ...options }))).toBe(200)
    })
  )

  it.scoped("on loopback are not opened to a public issuer by a server that is itself local", () =>
    Effect.gen(function* () {
      const world = new World()
      const local = "http://localhost:9/mcp"
      world.on(local, () => new Response(null, { status: 401 }))
      world.on("http://localhost:9/.well-known/oauth-protected-resource", () =>
        json({ ...world.resource, resource: local })
      )
      world.metadata.token_endpoint = "http://localhost:9/admin"
      expect(yield* world.failure(login, local)).toContain("auth.example gave the token_endpoint")
    })
  )
})

describe("each exchange", () => {
  it.scoped("follows a redirect of a document, a few times", () =>
    Effect.gen(function* () {
      const world = new World()
      world.on(issuerMetadataUrl, () => redirect("https://cdn.example/metadata"))
      world.on("https://cdn.example/metadata", () => json(world.metadata))
      expect(yield* world.call(login)).toBe(200)
      world.on("https://cdn.example/metadata", () => redirect("/metadata"))
      expect(yield* world.failure(login)).toContain("redirects without end")
    })
  )

  it.scoped("sends a body again only within its origin", () =>
    Effect.gen(function* () {
      const world = new World()
      world.on(`${issuer}/token/`, (request) => world.token(request))
      world.on(`${issuer}/token`, () => redirect("/token/", 307))
      expect(yield* world.call(login)).toBe(200)
      world.on(`${issuer}/token`, () => redirect("https://other.example/token", 307))
      expect(yield* world.failure(login)).toContain("redirected a POST")
      expect(world.to("other.example/token")).toEqual([])
    })
  )

  it.effect("does not let `fetch` follow a redirect by itself", () =>
    Effect.gen(function* () {
      const modes: Array<unknown> = []
      const wire = yield* makeWire({})
      yield* Effect.provideService(
        wire.send({ url: new URL(issuer), headers: {} }),
        FetchHttpClient.Fetch,
        async (_, init) => (modes.push(init?.redirect), json({}))
      )
      expect(modes).toEqual(["manual"])
    }).pipe(Effect.provide(FetchHttpClient.layer))
  )

  it.scoped("is bounded in size, and unharmed by deep nesting", () =>
    Effect.gen(function* () {
      const world = new World()
      const deep = `{"x":${deepArray},${JSON.stringify(world.metadata).slice(1)}`
      world.on(issuerMetadataUrl, () => new Response(deep))
      expect(yield* world.call(login)).toBe(200)
      const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(65_536)) })
      world.on(issuerMetadataUrl, () => new Response(endless))
      expect(yield* world.failure(login)).toContain("a body of over 1048576 bytes")
    })
  )

  it.scoped("is bounded in time", () =>
    Effect.gen(function* () {
      const world = new World()
      world.on(`${issuer}/token`, () => new Response(new ReadableStream()))
      const failure = yield* Effect.fork(world.failure(login))
      yield* until(() => world.grants().length === 1)
      yield* TestClock.adjust("30 seconds")
      expect(yield* failure).toContain(`${issuer}/token gave no answer within 30s`)
    })
  )
})
