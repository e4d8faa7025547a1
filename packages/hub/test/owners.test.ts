/** All that is made under a login belongs to it and to one server's address, and ends with it. */
import { Context, Effect, Layer, Stream, TestClock } from "#test/effect"
import { HttpClient, KeyValueStore } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import {
  HttpTransport,
  McpClient,
  McpHub,
  McpInput,
  McpToolSource,
  OAuth,
  OAuthLogin,
  OAuthStore
} from "effect-mcp-client"
import { FakeAuthorizationServer, FakeHttpClient, FakeServer } from "effect-mcp-client/testing"
import { FakeProvider, issuer as providerIssuer, json, serverUrl } from "../../oauth/test/FakeProvider.js"

const form = { message: "Sure?", requestedSchema: { type: "object", properties: {} } } as const
const textOf = (result) => (result.content ?? result.contents)[0].text
const makeStore = Effect.provide(OAuthStore.OAuthStore, OAuthStore.layerMemory)
const makeValues = Effect.provide(KeyValueStore.KeyValueStore, Layer.fresh(KeyValueStore.layerMemory))
const as = (store) => Effect.provideService(OAuthStore.OAuthStore, store)
const stored = { auth: OAuth.stored() }

/** A server that shows each user a tool and a resource of their own, and a second one that wants no login. */
const test = (name: string, body, options = {}) =>
  it.effect(name, () =>
    Effect.gen(function* () {
      const issuer = yield* FakeAuthorizationServer.make()
      const tools = {
        whoami: (_, { user }) => Effect.succeed(user ?? "nobody"),
        book: (_, { elicit }) => Effect.as(elicit(form), "booked")
      }
      const notes = yield* FakeServer.make({
        authorization: { server: issuer },
        ttl: "1 day",
        cacheScope: "private",
        tools,
        resources: { "notes://inbox": (_, { user }) => Effect.succeed(`inbox of ${user}`) },
        handlers: {
          "resources/list": (_, { next, user }) =>
            Effect.map(next, (result) => ({ ...result, resources: [{ uri: "notes://1", name: `${user}'s` }] }))
        },
        ...options
      })
      const other = yield* FakeServer.make({ url: "https://other.example/mcp", tools })
      const logIn = (user) =>
        Effect.gen(function* () {
          const { pending, url } = yield* OAuth.begin(notes.url, { redirectUri: "https://app.example/back" })
          yield* OAuth.complete(pending, yield* issuer.authorize(url, user))
        })
      const world = { issuer, logIn, logOut: OAuth.logout(notes.url), notes, other }
      yield* Effect.provide(
        Effect.gen(() => body(world)),
        [FakeHttpClient.layer([notes, other]), OAuthStore.layerMemory]
      )
    })
  )

describe.each(["2025-11-25", "2026-07-28"] as const)("a client on %s", (protocol) => {
  test(
    "serves nothing of a login after it, even with `reconnect: false`",
    function* ({ logIn, logOut, notes }) {
      yield* logIn("ada")
      const mcp = yield* McpClient.makeHttp(notes.url, { ...stored, protocol, reconnect: false })
      const see = Effect.all([
        Effect.map(mcp.readResource("notes://inbox"), textOf),
        Effect.map(mcp.listResources(), ([{ name }]) => name)
      ])
      expect(yield* see).toEqual(["inbox of ada", "ada's"])
      yield* logIn("bob")
      expect(yield* see).toEqual(["inbox of bob", "bob's"])
      yield* logOut
      expect(yield* Effect.flip(see)).toMatchObject({ needsLogin: true })
      yield* logIn("cy")
      expect(yield* see).toEqual(["inbox of cy", "cy's"])
    },
    { protocol }
  )

  test(
    "keeps its connection and its cache through a refresh",
    function* ({ issuer, logIn, notes }) {
      yield* logIn("ada")
      const mcp = yield* McpClient.makeHttp(notes.url, { ...stored, protocol })
      yield* mcp.readResource("notes://inbox")
      yield* TestClock.adjust("2 hours")
      yield* Effect.andThen(mcp.callTool("whoami"), mcp.readResource("notes://inbox"))
      const methods = (yield* notes.received).map(({ method }) => method)
      const count = (pattern) => methods.filter((method) => pattern.test(method)).length
      expect([count(/^initialize|discover/), count(/read/)]).toEqual([1, protocol === "2026-07-28" ? 1 : 2])
      expect(yield* issuer.tokenRequests).toHaveLength(2)
    },
    { protocol }
  )
})

test("a login for more scopes is served nothing that was cached for the one before", function* ({
  issuer,
  logIn,
  notes
}) {
  yield* logIn("ada")
  const mcp = yield* McpClient.makeHttp(notes.url, stored)
  yield* mcp.readResource("notes://inbox")
  const { pending, url } = yield* OAuth.begin(notes.url, { redirectUri: "https://app.example/back", scopes: ["more"] })
  yield* OAuth.complete(pending, yield* issuer.authorize(url, "bob"))
  expect(textOf(yield* mcp.readResource("notes://inbox"))).toBe("inbox of bob")
})

describe("a session and its cookies", () => {
  /** A handshake server that gives each session a cookie. It takes any token that was ever issued. */
  const withSessions = (provider: FakeProvider, refuses = (_method: string) => false) => {
    const calls: Array<string> = []
    let sessions = 0
    provider.on(serverUrl, (request) => {
      const { authorization, cookie, "mcp-session-id": session } = request.headers
      const { id, method } = JSON.parse(request.body || "{}")
      if (!provider.scopesOf(request)) return undefined
      if (id === undefined) return new Response(null, { status: method ? 202 : 405 })
      if (refuses(method)) return new Response(null, { status: 401 })
      const reply = (result, headers = {}) => json({ jsonrpc: "2.0", id, result }, 200, headers)
      calls.push([method, authorization?.slice(7), session, cookie].filter(Boolean).join(" "))
      if (method !== "initialize") return reply({})
      const hello = { protocolVersion: "2025-11-25", capabilities: {}, serverInfo: { name: "notes", version: "1" } }
      return reply(hello, { "mcp-session-id": `s${++sessions}`, "set-cookie": `c=${sessions}` })
    })
    // The transport sends its text raw, and the provider reads bytes.
    const http = HttpClient.mapRequest(provider.http, (request) =>
      request.body._tag === "Raw"
        ? Object.assign(Object.create(Object.getPrototypeOf(request)), request, {
            body: { _tag: "Uint8Array", body: new TextEncoder().encode(request.body.body) }
          })
        : request
    )
    const open = (auth) =>
      McpClient.makeHttp(serverUrl, { auth, protocol: "2025-11-25" }).pipe(
        Effect.provideService(HttpClient.HttpClient, http),
        Effect.provide(provider.layer)
      )
    return { calls, open }
  }

  const afresh = ["initialize access-1", "ping access-1 s1 c=1", "initialize access-2", "ping access-2 s2 c=2"]

  it.effect.each(["a logout", "a refusal"])("end with a person's login, after %s", (ending) =>
    Effect.gen(function* () {
      const provider = new FakeProvider()
      const { calls, open } = withSessions(provider)
      const mcp = yield* open(OAuth.authorizationCode())
      yield* mcp.ping()
      if (ending === "a logout") yield* Effect.provide(OAuth.logout(serverUrl), provider.layer)
      else [provider.accessTokens, provider.refreshTokens].forEach((tokens) => tokens.clear())
      yield* mcp.ping()
      expect(calls).toEqual(afresh)
    }).pipe(Effect.provide(OAuthStore.layerMemory))
  )

  it.effect.each([
    { who: "ada", last: "s1 c=1" },
    { who: "bob", last: "s2 c=2" }
  ])("go on as $last after Ada's login is widened as $who", ({ last, who }) =>
    Effect.gen(function* () {
      const provider = new FakeProvider()
      const logIn = (sub, scopes) =>
        Effect.gen(function* () {
          const token = `e30.${Buffer.from(JSON.stringify({ sub, scopes })).toString("base64url")}.x`
          provider.tokenExtras = { access_token: token }
          provider.accessTokens.set(token, "")
          const { pending, url } = yield* OAuth.begin(serverUrl, { redirectUri: "https://app.example/back", scopes })
          provider.visits.push(url)
          yield* OAuth.complete(pending, `/back?code=c&state=${url.searchParams.get("state")}`)
        }).pipe(Effect.provide(provider.layer))
      const { calls, open } = withSessions(provider)
      yield* logIn("ada", ["read"])
      const mcp = yield* open(OAuth.stored())
      yield* Effect.andThen(logIn(who, ["write"]), mcp.ping())
      expect(calls.at(-1)).toContain(last)
    }).pipe(Effect.provide(OAuthStore.layerMemory))
  )

  it.effect("last while a workload's JWT has one subject, and end when it has another", () =>
    Effect.gen(function* () {
      const provider = new FakeProvider()
      const { calls, open } = withSessions(provider)
      const subjects = ["ada", "bob", "bob"]
      const jwt = () =>
        `e30.${Buffer.from(JSON.stringify({ sub: subjects.shift(), n: calls.length })).toString("base64url")}.x`
      const mcp = yield* open(
        OAuth.jwtBearer({ issuer: providerIssuer, clientId: "app", assertion: () => Effect.sync(jwt) })
      )
      for (const _ of [1, 2, 3]) yield* Effect.andThen(mcp.ping(), TestClock.adjust("1 hour"))
      expect(calls).toEqual([...afresh, "ping access-3 s2 c=2"])
    })
  )

  it.effect("cost a person one login, not one for each new session, where the server refuses every token", () =>
    Effect.gen(function* () {
      const provider = new FakeProvider()
      const mcp = yield* withSessions(provider, (method) => method === "ping").open(OAuth.authorizationCode())
      expect((yield* Effect.flip(mcp.ping())).message).toContain("a token that was just issued")
      expect(provider.visits).toHaveLength(2)
    })
  )
})

test("a watch that has to subscribe again after a logout asks nobody to log in", function* ({ issuer, logOut, notes }) {
  let visits = 0
  const visit = ({ url }) => Effect.suspend(() => (visits++, issuer.authorize(url, "ada")))
  const person = OAuthLogin.layer({ redirectUri: "https://app.example/back", visit })
  const mcp = yield* Effect.provide(McpClient.makeHttp(notes.url, { auth: OAuth.authorizationCode() }), person)
  yield* logOut
  expect((yield* Effect.flip(Stream.runHead(mcp.watchTools)))._tag).toBe("Unauthorized")
  expect(visits).toBe(1)
})

test("a hub logs in to a server that refuses nothing before its subscription", function* ({ issuer, notes }) {
  const open = FakeHttpClient.make([yield* FakeServer.make({ url: notes.url, tools: {} })])
  const http = HttpClient.transform(yield* HttpClient.HttpClient, (send, request) =>
    request.headers["mcp-method"] === "server/discover" ? open.execute(request) : send
  )
  const person = OAuthLogin.layer({
    redirectUri: "https://app.example/back",
    visit: ({ url }) => issuer.authorize(url, "ada")
  })
  const hub = yield* McpHub.make({ notes: McpClient.makeHttp(notes.url, { auth: OAuth.authorizationCode() }) }).pipe(
    Effect.provideService(HttpClient.HttpClient, http),
    Effect.provide(person)
  )
  expect(textOf(yield* hub.callTool("notes__whoami"))).toBe("ada")
})

describe("a constant Layer", () => {
  const layers = {
    layerHttp: (url) => [McpClient.layerHttp(url, stored)],
    layerHttpConfig: (url) => [McpClient.layerHttpConfig(url, stored)],
    "over a transport": (url) => [McpClient.layer(), HttpTransport.layer(url, stored)],
    "of a hub": (url) => [McpHub.layer({ notes: McpClient.makeHttp(url, stored) })]
  }

  for (const [name, layerOf] of Object.entries(layers)) {
    test(`${name} is one for each store, as under a LayerMap`, function* ({ logIn, notes }) {
      const [parts, shared, scope] = [layerOf(notes.url), yield* Layer.makeMemoMap, yield* Effect.scope]
      const [tag, tool] = name === "of a hub" ? [McpHub.McpHub, "notes__whoami"] : [McpClient.McpClient, "whoami"]
      const build = (store, memo = shared) =>
        Layer.buildWithMemoMap(
          [...parts, Layer.succeed(OAuthStore.OAuthStore, store)].reduce((a, b) => Layer.provide(a, b)),
          memo,
          scope
        ).pipe(Effect.map((context) => Context.get(context, tag)))
      const [ada, bob] = [yield* makeStore, yield* makeStore]
      yield* Effect.andThen(as(ada)(logIn("ada")), as(bob)(logIn("bob")))
      const built = [yield* build(ada), yield* build(bob), yield* build(ada)]
      expect((yield* Effect.forEach(built, (one) => one.callTool(tool))).map(textOf)).toEqual(["ada", "bob", "ada"])
      expect(built[2]).toBe(built[0])
      // Another build has its own, as with any Layer.
      expect(yield* build(ada, yield* Layer.makeMemoMap)).not.toBe(built[0])
    })
  }

  test("layerMemory is a new store each time, and a missing login says so", function* ({ logIn, notes }) {
    const own = (effect) => Layer.provide(Layer.effectDiscard(effect), OAuthStore.layerMemory)
    const both = Layer.provide(own(Effect.scoped(McpClient.makeHttp(notes.url, stored))), own(logIn("ada")))
    expect((yield* Effect.flip(Layer.build(both))).message).toContain("provide it once, outermost")
  })
})

describe("a hub", () => {
  const namesIn = (hub) =>
    Effect.map(Effect.all([hub.listTools(), hub.listResources()]), (lists) => lists.flat().map(({ name }) => name))
  const of = (user) => ["notes__whoami", "notes__book", `${user}'s`]
  /** Lets a hub save its catalog. */
  const saved = (values) => Effect.repeat(Effect.andThen(Effect.yieldNow, values.size), { until: (size) => size > 0 })

  test("calls as its own user on a server that someone else has added", function* ({ logIn, notes }) {
    const admin = yield* makeStore
    yield* Effect.andThen(logIn("ada"), as(admin)(logIn("admin")))
    const hub = yield* McpHub.make({})
    yield* as(admin)(hub.add("notes", McpClient.makeHttp(notes.url, stored)))
    expect(textOf(yield* hub.callTool("notes__whoami"))).toBe("ada")
  })

  for (const key of [undefined, "notes"]) {
    test(`lists only what the login of the moment may see, with the key ${key}`, function* ({ logIn, logOut, notes }) {
      const catalogStore = yield* makeValues
      // A wrapper hides nothing.
      const connect = Effect.tap(McpClient.makeHttp(notes.url, stored), () => Effect.void)
      const open = McpHub.make({ notes: { connect, key } }, { lazy: true, catalogStore })
      yield* logIn("ada")
      const running = yield* open
      yield* Effect.andThen(namesIn(running), saved(catalogStore))
      const [stopped, unused, requests] = [yield* open, yield* open, (yield* notes.received).length]
      expect([yield* namesIn(stopped), (yield* notes.received).length]).toEqual([of("ada"), requests])

      yield* logOut
      for (const hub of [running, stopped, unused, yield* open]) expect(yield* namesIn(hub)).toEqual([])
      expect(yield* catalogStore.size).toBe(0)
      for (const user of ["bob", "cy"]) {
        yield* logIn(user)
        for (const hub of [stopped, running, yield* open]) expect(yield* namesIn(hub)).toEqual(of(user))
      }
    })
  }

  test("saves nothing of a login that has ended, as its server stops", function* ({ logIn, logOut, notes }) {
    const catalogStore = yield* makeValues
    yield* logIn("ada")
    const hub = yield* McpHub.make(
      { notes: McpClient.makeHttp(notes.url, stored) },
      { idleTimeout: 1000, catalogStore }
    )
    yield* Effect.all([namesIn(hub), saved(catalogStore), logOut, catalogStore.clear])
    const stops = Stream.runHead(Stream.filter(hub.status.changes, (all) => /Idle|Down/.test(all.get("notes")._tag)))
    yield* Effect.andThen(TestClock.adjust("10 seconds"), stops)
    expect(yield* catalogStore.size).toBe(0)
  })

  test("takes a stored catalog only for the same address and API key", function* ({ other }) {
    const catalogStore = yield* makeValues
    const connects = (url, key) =>
      Effect.gen(function* () {
        const notes = McpClient.makeHttp(url, { headers: { "x-api-key": key } })
        const hub = yield* McpHub.make({ notes }, { lazy: true, catalogStore })
        yield* hub.listTools()
        const { _tag } = (yield* hub.status.get).get("notes")
        if (_tag === "Connected")
          yield* Effect.andThen(catalogStore.clear, Effect.andThen(hub.restart("notes"), saved(catalogStore)))
        return _tag !== "Idle"
      }).pipe(Effect.scoped)
    const tries = [
      [other.url, "a"],
      [other.url, "a"],
      [other.url, "b"],
      [`${other.url}?v=2`, "b"]
    ]
    expect(yield* Effect.forEach(tries, ([url, key]) => connects(url, key))).toEqual([true, false, true, true])
  })

  test("runs nothing of a lazy server's Effect until it is asked, and does not connect for a look", function* ({
    other
  }) {
    const catalogStore = yield* makeValues
    let runs = 0
    const notes = Effect.suspend(() => (runs++, McpClient.makeHttp(other.url)))
    const open = McpHub.make({ notes }, { lazy: true, catalogStore })
    yield* Effect.andThen(Effect.flatMap(open, namesIn), saved(catalogStore))
    const [hub, requests] = [yield* open, (yield* other.received).length]
    yield* TestClock.adjust("1 minute")
    expect(runs).toBe(1)
    expect([(yield* hub.listTools()).length, (yield* other.received).length]).toEqual([2, requests])
  })
})

describe("a paused call", () => {
  const refusal = { _tag: "InvalidPayload", path: ["paused", "owner"] }
  const hubAt = ({ url }, options = {}) => McpHub.make({ notes: McpClient.makeHttp(url, options) })
  const callsTo = (server) => Effect.map(server.received, (all) => all.filter(({ method }) => method === "tools/call"))
  const ways = {
    "for a form": {
      over: (hub) => hub,
      goOn: (source, paused) =>
        McpInput.resume(source, paused, { [Object.keys(paused.forms)[0]]: { action: "accept", content: {} } })
    },
    "for approval": { over: (hub) => McpToolSource.approve(hub, () => Effect.succeed("ask")), goOn: McpInput.approve },
    "for approval, over a user's wrapper": {
      over: (hub) =>
        McpToolSource.approve({ ...hub, callTool: (...args) => hub.callTool(...args) }, () => Effect.succeed("ask")),
      goOn: McpInput.approve
    }
  }

  for (const [name, { goOn, over }] of Object.entries(ways)) {
    test(`that waits ${name} goes on only at its address and under its login`, function* ({ logIn, notes, other }) {
      yield* logIn("ada")
      const here = over(yield* hubAt(notes, stored))
      const [first, second] = [yield* McpInput.start(here, "notes__book"), yield* McpInput.start(here, "notes__book")]
      expect(yield* Effect.flip(goOn(over(yield* hubAt(other)), first.paused))).toMatchObject(refusal)
      expect(yield* callsTo(other)).toEqual([])

      yield* TestClock.adjust("2 hours")
      yield* goOn(over(yield* hubAt(notes, stored)), first.paused)
      const sent = yield* callsTo(notes)
      yield* logIn("bob")
      expect(yield* Effect.flip(goOn(here, second.paused))).toMatchObject(refusal)
      expect(yield* callsTo(notes)).toEqual(sent)
    })
  }
})

describe("a call that waits ends with its login", () => {
  const client = (notes) => McpClient.makeHttp(notes.url, stored)
  const wrapped = (name, wrap) => (notes) => Effect.map(client(notes), (mcp) => [wrap(mcp), name])
  const sources = {
    "a client": wrapped("whoami", (mcp) => mcp),
    "a hub": (notes) => Effect.map(McpHub.make({ notes: client(notes) }), (hub) => [hub, "notes__whoami"]),
    "a copy with another name": wrapped("whoami", (mcp) => ({ ...mcp, name: "mine" })),
    "the host's own source": wrapped("me", (mcp) =>
      McpToolSource.make({
        name: "mine",
        listTools: () => Effect.map(mcp.listTools(), ([tool]) => [{ ...tool, name: "me" }]),
        callTool: () => mcp.callTool("whoami")
      })
    )
  }
  const saying = (source, wait, verdict) => McpToolSource.approve(source, () => Effect.as(wait, verdict))
  const ways = {
    "in `approve`": (source, name, wait) => saying(source, wait, true).callTool(name),
    "in `around`, once approved": (source, name, wait) => {
      const limited = McpToolSource.around(source, (_, run) => Effect.andThen(wait, run()))
      return saying(limited, Effect.void, true).callTool(name)
    },
    "after `prepare`": (source, name, wait) =>
      Effect.flatMap(McpToolSource.prepare(source, name), ({ run }) => Effect.andThen(wait, run())),
    "before a hook asks": (source, name, wait) =>
      Effect.flatMap(McpInput.start(saying(source, wait, "ask"), name), ({ paused }) =>
        Effect.map(McpInput.approve(saying(source, Effect.void, "ask"), paused), ({ result }) => result)
      ),
    "while it is paused": (source, name, wait) => {
      const asking = saying(source, Effect.void, "ask")
      return Effect.flatMap(McpInput.start(asking, name), ({ paused }) =>
        Effect.map(Effect.andThen(wait, McpInput.approve(asking, paused)), ({ result }) => result)
      )
    }
  }

  for (const [kind, open] of Object.entries(sources)) {
    for (const [way, call] of Object.entries(ways)) {
      test(`on ${kind}, ${way}`, function* ({ logIn, notes }) {
        yield* logIn("ada")
        const [source, name] = yield* open(notes)
        expect((yield* Effect.flip(call(source, name, logIn("bob")))).message).toMatch(/login/)
        expect((yield* notes.received).filter(({ method }) => method === "tools/call")).toEqual([])

        // Neither a login before the call, which no connection has seen yet, nor a refresh ends it.
        yield* logIn("cy")
        expect(textOf(yield* call(source, name, TestClock.adjust("2 hours")))).toBe("cy")
      })
    }
  }
})

describe.each(["2025-11-25", "2026-07-28"] as const)(
  "a watch that begins after a login has ended, on %s",
  (protocol) => {
    const own =
      (key) =>
      (_, { next, user }) =>
        Effect.map(next, (result) => ({
          ...result,
          [key]: [{ name: `of_${user}`, uri: "notes://1", inputSchema: { type: "object" } }]
        }))
    const handlers = { "tools/list": own("tools"), "resources/list": own("resources") }
    const watches = {
      "a client's resource": ({ mcp }) => mcp.watchResource("notes://inbox"),
      "a client's tools": ({ mcp }) => mcp.watchTools,
      "a hub's resource": ({ hub }) => hub.watchResource("notes://inbox", { server: "notes" }),
      "a hub's tools": ({ hub }) => hub.watchTools,
      "a hub's resources": ({ hub }) => hub.watchResources
    }
    const texts = (stream) =>
      Stream.filter(
        Stream.map(stream, (value) => JSON.stringify(value)),
        (text) => text !== "[]"
      )

    for (const [what, watch] of Object.entries(watches)) {
      test(
        `shows nothing of it in ${what}`,
        function* ({ logIn, notes }) {
          yield* logIn("ada")
          const client = McpClient.makeHttp(notes.url, stored)
          const values = texts(watch({ mcp: yield* client, hub: yield* McpHub.make({ notes: client }) }))
          const first = Effect.map(Stream.runCollect(Stream.take(values, 1)), String)
          yield* Effect.forkScoped(Stream.runDrain(values))
          expect(yield* first).toContain("ada")
          yield* logIn("bob")
          expect(yield* first).toContain("bob")
        },
        { protocol, handlers }
      )
    }
  }
)

describe("a call under way is not sent again under another login", () => {
  const usersOf = (server) =>
    Effect.map(server.received, (all) => all.flatMap(({ method, user }) => (method === "tools/call" ? [user] : [])))

  for (const [protocol, _tag] of [
    ["2026-07-28", "Unauthorized"],
    ["2025-11-25", "ConnectionClosed"]
  ]) {
    test(
      `after its form on ${protocol}`,
      function* ({ logIn, logOut, notes }) {
        yield* logIn("ada")
        const services = yield* Effect.context()
        const onElicit = () =>
          Effect.as(Effect.provide(Effect.andThen(logOut, logIn("bob")), services), { action: "accept", content: {} })
        const mcp = yield* McpClient.makeHttp(notes.url, { ...stored, onElicit })
        expect(yield* Effect.flip(mcp.callTool("book"))).toMatchObject({ _tag })
        expect(yield* usersOf(notes)).toEqual(["ada"])
      },
      { protocol }
    )
  }

  test("after its token was refused", function* ({ logIn, logOut, notes }) {
    yield* logIn("ada")
    const services = yield* Effect.context()
    let onTheWay = Effect.void
    const slow = HttpClient.tapRequest(yield* HttpClient.HttpClient, () => onTheWay)
    const mcp = yield* Effect.provideService(McpClient.makeHttp(notes.url, stored), HttpClient.HttpClient, slow)
    yield* mcp.listTools()
    onTheWay = Effect.provide(Effect.all([Effect.sync(() => (onTheWay = Effect.void)), logOut, logIn("bob")]), services)
    expect((yield* Effect.flip(mcp.callTool("whoami")))._tag).toBe("Unauthorized")
    expect(textOf(yield* mcp.callTool("whoami"))).toBe("bob")
    expect(yield* usersOf(notes)).toEqual(["bob"])
  })
})
