import { Cause, Effect, Fiber, SubscriptionRef, TestClock } from "#test/effect"
import { exitOf } from "#test/fibers"
import { recordLogs } from "#test/telemetry"
import { expect } from "#test/vitest"
import { diagnosed, everywhere, heldWork, handshake, inMemory, stateless, textOf } from "./settings.js"

const form = {
  message: "Who?",
  requestedSchema: {
    properties: { email: { type: "string", format: "email" }, age: { type: "integer", default: 30 } },
    required: ["email"]
  }
}
const visit = { mode: "url", message: "Log in", url: "https://example.test/login" }
const question = { messages: [{ role: "user", content: { type: "text", text: "2+2?" } }], maxTokens: 5 }
const answer = { role: "assistant", model: "m", content: { type: "text", text: "4" } }

const tools = {
  elicit: (params, context) => context.elicit(params),
  sample: (params, context) => Effect.map(context.sample(params), (sampled) => ({ sampled })),
  roots: (_, context) => Effect.map(context.listRoots, (roots) => ({ roots }))
}
const accepts = (content?: object) => () => Effect.succeed({ action: "accept", content })
const got = (call) => Effect.map(call, (result) => result.structuredContent)

everywhere("answers a form, with its defaults filled in", function* ({ start }) {
  const asked: Array<unknown> = []
  const onElicit = (...args) => Effect.andThen(Effect.succeed(asked.push(args)), accepts({ email: "a@b.test" })())
  const { mcp, server } = yield* start({ tools }, { onElicit })
  expect(yield* got(mcp.callTool("elicit", form))).toEqual({
    action: "accept",
    content: { email: "a@b.test", age: 30 }
  })
  expect(asked).toMatchObject([[{ mode: "form", ...form }, { server: "fake" }]])
  expect(yield* server.toolCalls).toHaveLength(1)
})

everywhere("declines an answer that does not fit the form, and says why", function* ({ start }) {
  const { mcp } = yield* start({ tools }, { onElicit: accepts({ email: "nobody" }) })
  expect(yield* got(mcp.callTool("elicit", form))).toEqual({ action: "decline" })
  expect((yield* diagnosed(mcp, "Refused")).message).toMatch(/does not fit the form.*email/)
})

inMemory("logs the name of a field that does not fit with no secret or control character", function* ({ start }) {
  const lines = yield* recordLogs
  const field = "sk-secret\u001b[2J"
  const { mcp } = yield* start({ tools }, { onElicit: accepts({ [field]: "x" }), secrets: ["sk-secret"] })
  yield* mcp.callTool("elicit", { message: "?", requestedSchema: { properties: { [field]: { type: "number" } } } })
  expect(lines.map(({ message }) => String(message))).toEqual([expect.stringContaining("<redacted>\\u001b[2J")])
})

everywhere("leaves out a default that does not fit its own field", function* ({ start }) {
  const { mcp } = yield* start({ tools }, { onElicit: accepts({ name: "Ada" }) })
  const properties = { name: { type: "string" }, email: { type: "string", format: "email", default: "" } }
  expect(yield* got(mcp.callTool("elicit", { message: "?", requestedSchema: { properties } }))).toEqual({
    action: "accept",
    content: { name: "Ada" }
  })
})

everywhere("sends no content with a refusal, or with consent to a URL", function* ({ start }) {
  const onElicit = ({ mode }) => Effect.succeed({ action: mode === "url" ? "accept" : "cancel", content: { a: "b" } })
  const { mcp } = yield* start({ tools }, { onElicit })
  expect(yield* got(mcp.callTool("elicit", form))).toEqual({ action: "cancel" })
  expect(yield* got(mcp.callTool("elicit", visit))).toEqual({ action: "accept" })
})

everywhere("sends nobody to a URL that is not the web's", function* ({ isStateless, start }) {
  let asked = 0
  const { mcp } = yield* start({ tools }, { onElicit: () => Effect.as(Effect.succeed(asked++), { action: "accept" }) })
  const error = yield* Effect.flip(mcp.callTool("elicit", { ...visit, url: "javascript:alert(1)" }))
  expect(error._tag).toBe(isStateless ? "InputRefused" : "RemoteError")
  expect(error.message).toContain("expected an http or https URL")
  expect(asked).toBe(0)
})

everywhere("samples, with tools", function* ({ start }) {
  const use = { type: "tool_use", id: "1", name: "add", input: {} }
  const onSample = (params) => Effect.succeed(params.tools ? { ...answer, content: [answer.content, use] } : answer)
  const { mcp } = yield* start({ tools }, { onSample })
  expect(yield* got(mcp.callTool("sample", question))).toEqual({ sampled: answer })
  const withTools = { ...question, tools: [{ name: "add", inputSchema: { type: "object" } }] }
  expect((yield* got(mcp.callTool("sample", withTools))).sampled.content).toEqual([answer.content, use])
  const unanswered = { ...withTools, messages: [{ role: "assistant", content: use }] }
  expect((yield* Effect.flip(mcp.callTool("sample", unanswered))).message).toContain("a tool use has no result")
})

everywhere("tells the server nothing of why a handler failed, and logs it", function* ({ isStateless, start }) {
  const lines = yield* recordLogs
  const onElicit = () => {
    throw new Error("internal detail")
  }
  const { mcp, server } = yield* start({ tools }, { onElicit, onSample: () => Effect.fail("internal detail") })
  expect(yield* got(mcp.callTool("elicit", form))).toEqual({ action: "decline" })
  const error = yield* Effect.flip(mcp.callTool("sample", question))
  expect(error).toMatchObject(isStateless ? { _tag: "InputRefused", input: "sampling/createMessage" } : { code: -1 })
  expect(error.message).toContain("The client refused the sampling request")
  expect((yield* server.frames).join()).not.toContain("internal detail")
  expect(lines.filter(({ cause }) => Cause.pretty(cause).includes("internal detail"))).toHaveLength(2)
})

everywhere("declares only what it has handlers for", function* ({ isStateless, start }) {
  const { mcp } = yield* start({ tools })
  const error = yield* Effect.flip(mcp.callTool("sample", question))
  expect(error).toMatchObject(
    isStateless ? { _tag: "CapabilityMissing", side: "client", capability: "sampling" } : { _tag: "RemoteError" }
  )
  expect(error.message).toContain("sampling")
})

everywhere("does not count the time in a handler", function* ({ start }) {
  const person = yield* heldWork
  const onElicit = () => Effect.as(person.run, { action: "cancel" })
  const { mcp } = yield* start({ tools }, { onElicit, maxTotalTimeout: "2 minutes" })
  const call = yield* Effect.forkChild(got(mcp.callTool("elicit", form)))
  yield* person.started
  yield* TestClock.adjust("3 hours")
  yield* person.release
  expect(yield* Fiber.join(call)).toEqual({ action: "cancel" })
})

everywhere("interrupts the handler of a call that is cancelled", function* ({ start }) {
  const person = yield* heldWork
  const { mcp } = yield* start({ tools }, { onElicit: () => person.run })
  const call = yield* Effect.forkChild(mcp.callTool("elicit", form))
  yield* person.started
  yield* Fiber.interrupt(call)
  expect(exitOf(call)._tag).toBe("Failure")
  yield* person.interrupted
})

everywhere("interrupts a handler, and ends its call, when the client's scope closes", function* ({ start }) {
  const person = yield* heldWork
  const { close, mcp } = yield* start({ tools }, { onElicit: () => person.run })
  const call = yield* Effect.forkChild(Effect.flip(mcp.callTool("elicit", form)))
  yield* Effect.andThen(person.started, close)
  expect(yield* Fiber.join(call)).toMatchObject({ _tag: "ConnectionClosed", mayHaveArrived: true })
  yield* person.interrupted
})

everywhere("serves input to prompts and resources, and never caches what it went into", function* ({ start }) {
  const read = (_, context) => Effect.map(context.listRoots, ([root]) => root.uri)
  const roots = yield* SubscriptionRef.make([{ uri: "file:///a" }])
  const { mcp } = yield* start({ prompts: { read }, resources: { "a:1": read }, ttl: "1 hour" }, { roots })
  expect((yield* mcp.getPrompt("read")).messages[0].content.text).toBe("file:///a")
  expect((yield* mcp.readResource("a:1")).contents[0].text).toBe("file:///a")
  yield* SubscriptionRef.set(roots, [{ uri: "file:///b" }])
  expect((yield* mcp.readResource("a:1")).contents[0].text).toBe("file:///b")
})

everywhere("gives the current roots, announces changes, and leaves out bad ones", function* ({ isStateless, start }) {
  const roots = yield* SubscriptionRef.make([{ uri: "file:///a", name: "A" }])
  const { count, mcp, server } = yield* start({ tools }, { roots })
  expect(yield* got(mcp.callTool("roots"))).toEqual({ roots: [{ uri: "file:///a", name: "A" }] })
  yield* SubscriptionRef.set(roots, [{ uri: "file:///b" }, { uri: "file:///b/%2E%2e/etc" }])
  if (!isStateless) yield* server.awaitCall("notifications/roots/list_changed")
  expect(yield* got(mcp.callTool("roots"))).toEqual({ roots: [{ uri: "file:///b" }] })
  expect(yield* count("notifications/roots/list_changed")).toBe(isStateless ? 0 : 1)
  expect((yield* diagnosed(mcp, "Refused")).message).toContain("a root was left out")
})

inMemory("announces no change of roots where `capabilities` does not declare that", function* ({ start }) {
  const roots = yield* SubscriptionRef.make([{ uri: "file:///a" }])
  const { count, mcp } = yield* start({ tools }, { roots, capabilities: { roots: {} } })
  yield* mcp.callTool("roots")
  yield* SubscriptionRef.set(roots, [{ uri: "file:///b" }])
  expect(yield* got(mcp.callTool("roots"))).toEqual({ roots: [{ uri: "file:///b" }] })
  expect(yield* count("notifications/roots/list_changed")).toBe(0)
})

inMemory("does not connect with a root that a URL parser reads as climbing", function* ({ start }) {
  for (const uri of ["file:///a/b/..?", "file:///a/b/..#", "file:///a/b/.\t./c", "file:///a/b/.. "]) {
    expect(new URL(uri).pathname).not.toContain("b")
    expect(yield* Effect.flip(Effect.asVoid(start({}, { roots: [{ uri }] })))).toMatchObject({
      path: ["roots", 0, "uri"]
    })
  }
})

inMemory("does not connect with a root that is no file URI", function* ({ start }) {
  const error = yield* Effect.flip(start({}, { roots: [{ uri: "file:///a" }, { uri: "/home/me" }] }))
  expect(error).toMatchObject({ _tag: "InvalidPayload", direction: "outgoing", path: ["roots", 1, "uri"] })
})

handshake("answers ping, and refuses what it does not know or cannot read", function* ({ start }) {
  const capabilities = { elicitation: {}, sampling: {} }
  const { server } = yield* start({}, { onElicit: accepts(), onSample: () => Effect.succeed(answer), capabilities })
  const { request } = (yield* server.openConnections).at(-1)
  const codeOf = (method: string, params?: object) => Effect.map(Effect.flip(request(method, params)), (e) => e.code)
  expect(yield* request("ping")).toEqual({})
  expect(yield* codeOf("roots/list")).toBe(-32601)
  expect(yield* codeOf("x/unknown")).toBe(-32601)
  expect(yield* codeOf("elicitation/create", { message: 1 })).toBe(-32602)
  expect(yield* codeOf("elicitation/create", visit)).toBe(-32602)
  expect(yield* codeOf("sampling/createMessage", { ...question, tools: [] })).toBe(-32602)
})

handshake("refuses requests past maxIncomingRequests", function* ({ start }) {
  const person = yield* heldWork
  const { server } = yield* start({}, { onElicit: () => person.run, limits: { maxIncomingRequests: 1 } })
  const { request } = (yield* server.openConnections).at(-1)
  yield* Effect.forkChild(request("elicitation/create", form))
  yield* person.started
  expect((yield* Effect.flip(request("elicitation/create", form))).message).toBe("Too many requests at once")
})

handshake("makes the visits that an error asks for, and then calls again", function* ({ start }) {
  const required = { code: -32042, message: "Log in first", data: { elicitations: [{ ...visit, elicitationId: "1" }] } }
  let action = "decline"
  let isLoggedIn = false
  const onElicit = () => Effect.sync(() => ((isLoggedIn = action === "accept"), { action }))
  const guarded = () => (isLoggedIn ? Effect.succeed("welcome") : Effect.fail(required))
  const { mcp } = yield* start({ tools: { guarded } }, { onElicit })
  expect(yield* Effect.flip(mcp.callTool("guarded"))).toMatchObject({ _tag: "RemoteError", code: -32042 })
  action = "accept"
  expect(textOf(yield* mcp.callTool("guarded"))).toBe("welcome")
})

const rounds = (...results: Array<object>) => ({
  tools: {},
  handlers: { "tools/call": () => Effect.succeed(results.length > 1 ? results.shift() : results[0]) }
})
const needs = (more: object) => ({ resultType: "input_required", ...more })

stateless("sends back only the state and answers of the latest round", function* ({ start }) {
  const inputRequests = JSON.parse('{"__proto__":{"method":"roots/list"}}')
  const script = rounds(needs({ requestState: "s1" }), needs({ inputRequests }), { content: [] })
  const { mcp, server } = yield* start(script, { roots: [] })
  yield* mcp.callTool("a", { n: 1 })
  expect((yield* server.calls("tools/call")).map(({ _meta, ...params }) => JSON.stringify(params))).toEqual([
    '{"name":"a","arguments":{"n":1}}',
    '{"name":"a","arguments":{"n":1},"requestState":"s1"}',
    '{"name":"a","arguments":{"n":1},"inputResponses":{"__proto__":{"roots":[]}}}'
  ])
})

stateless("stops after maxInputRounds", function* ({ start }) {
  const { count, mcp } = yield* start(rounds(needs({ requestState: "again" })), { limits: { maxInputRounds: 3 } })
  const error = yield* Effect.flip(mcp.callTool("a"))
  expect(error).toMatchObject({ _tag: "LimitExceeded", option: "maxInputRounds", limit: 3 })
  expect(error.message).toContain("went past 3 rounds of input. If that is right, raise `limits.maxInputRounds`.")
  expect(yield* count("tools/call")).toBe(4)
})

stateless("does not repeat a call whose round has neither requests nor state", function* ({ start }) {
  const { count, mcp } = yield* start(rounds(needs({ inputRequests: {} })))
  expect(yield* Effect.flip(mcp.callTool("a"))).toMatchObject({ _tag: "InvalidPayload", direction: "incoming" })
  expect(yield* count("tools/call")).toBe(1)
})

stateless("asks the person nothing in a round that it cannot finish", function* ({ start }) {
  let asked = 0
  const inputRequests = { a: { method: "elicitation/create", params: visit }, b: { method: "roots/list" } }
  const onElicit = () => Effect.sync(() => (asked++, { action: "accept" }))
  const { mcp } = yield* start(rounds(needs({ inputRequests })), { onElicit })
  expect(yield* Effect.flip(mcp.callTool("a"))).toMatchObject({ _tag: "CapabilityMissing", capability: "roots" })
  expect(asked).toBe(0)
})
