import { Clock, Effect, Fiber, Stream } from "#test/effect"
import { expect } from "#test/vitest"
import { McpTask } from "effect-mcp-client"
import {
  collect,
  skippingSleeps,
  everywhere,
  heldWork,
  handshake,
  inMemory,
  says,
  stateless,
  textOf
} from "./settings.js"

const task = (handler, taskSupport = "required", more?: object) => ({ handler, execution: { taskSupport }, ...more })
const form = { message: "Sure?", requestedSchema: { properties: {} } }
const asks = task((_, context) => Effect.map(context.elicit(form), ({ action }) => action))

everywhere("callTool runs a task to its end, at the pace that the server asks for", function* ({ start }) {
  const slow = task(() => Effect.delay(Effect.succeed("done"), "10 minutes"))
  const { count, mcp } = yield* start({ tools: { slow }, pollInterval: "14 seconds" })
  expect(textOf(yield* skippingSleeps(mcp.callTool("slow")))).toBe("done")
  expect(yield* count("tools/call")).toBe(1)
  expect(yield* count("tasks/get")).toBeLessThanOrEqual(600 / 14 + 2)
})

everywhere("a task ends as a direct call would", function* ({ start }) {
  const tools = {
    soft: task(() => Effect.fail("disk full")),
    hard: task(() => Effect.fail({ code: 7, message: "bad key sk-secret", data: ["sk-secret"] })),
    shape: task(() => Effect.succeed({ n: "1" }), "required", {
      outputSchema: { properties: { n: { type: "number" } } }
    })
  }
  const { count, mcp } = yield* start({ tools }, { secrets: ["sk-secret"] })
  yield* mcp.listTools()
  expect(yield* skippingSleeps(mcp.callTool("soft"))).toMatchObject({ isError: true, content: [{ text: "disk full" }] })
  expect(yield* skippingSleeps(Effect.flip(mcp.callTool("hard")))).toMatchObject({
    _tag: "RemoteError",
    code: 7,
    remoteMessage: "bad key <redacted>",
    data: ["<redacted>"]
  })
  expect((yield* skippingSleeps(Effect.flip(mcp.callTool("shape")))).path).toEqual(["structuredContent", "n"])
  expect(yield* count("tasks/cancel")).toBe(0)
})

everywhere("a task's request for input is put to the person once", function* ({ isStateless, start }) {
  let asked = 0
  const onElicit = () => Effect.sync(() => (asked++, { action: "cancel" }))
  const { mcp, server } = yield* start({ tools: { asks } }, { onElicit })
  // The server takes the answer in late, so the request is still listed at the next poll.
  yield* server.setHandler("tasks/update", (_, { next }) => Effect.as(Effect.forkDetach(Effect.delay(next, 2500)), {}))
  expect(textOf(yield* skippingSleeps(mcp.callTool("asks")))).toBe("cancel")
  expect(asked).toBe(1)
  const answer = (yield* server.frames).find((frame) => frame.includes('"action"'))
  expect(answer).toContain(isStateless ? '"taskId":"task-1"' : '/related-task":{"taskId":"task-1"}')
})

everywhere("interrupting callTool cancels its task", function* ({ start }) {
  const work = yield* heldWork
  const { mcp, server } = yield* start({ tools: { work: task(() => work.run) } })
  const call = yield* Effect.forkChild(mcp.callTool("work"))
  yield* server.awaitCall("tasks/get")
  yield* Fiber.interrupt(call)
  yield* work.interrupted
  expect((yield* McpTask.get(mcp, "task-1")).status).toBe("cancelled")
})

inMemory("a task that outlasts maxTotalTimeout is cancelled", function* ({ start }) {
  const work = yield* heldWork
  const { mcp } = yield* start({ tools: { work: task(() => work.run) } })
  const error = yield* skippingSleeps(Effect.flip(mcp.callTool("work", {}, { maxTotalTimeout: 4500 })))
  expect(error).toMatchObject({ _tag: "RequestTimeout", option: "maxTotalTimeout", mayHaveArrived: true })
  expect(yield* Clock.currentTimeMillis).toBeGreaterThanOrEqual(4500)
  yield* work.interrupted
})

everywhere("starts, watches, and is picked up by another client", function* ({ start }) {
  const [first, second] = [yield* heldWork, yield* heldWork]
  const work = (_, context) =>
    Effect.as(Effect.all([first.run, context.progress({ progress: 1, message: "half" }), second.run]), "done")
  const { close, connect, mcp } = yield* start({ tools: { work: task(work, "optional") } })
  const started = yield* McpTask.start(mcp, "work")
  expect(started).toMatchObject({ _tag: "Task", task: { status: "working", pollIntervalMs: 1000 } })
  yield* close

  const other = yield* connect()
  const states = yield* collect(McpTask.watch(other, started.task.taskId))
  yield* states.first(1)
  yield* Effect.andThen(first.release, skippingSleeps(states.first(2)))
  yield* Effect.andThen(second.release, skippingSleeps(Fiber.join(states.fiber)))
  expect(states.values.map(({ status, statusMessage }) => [status, statusMessage])).toEqual([
    ["working", undefined],
    ["working", "half"],
    ["completed", "half"]
  ])
  expect(textOf(yield* McpTask.result(other, started.task.taskId))).toBe("done")
})

everywhere("start gives the result of a tool that makes no task", function* ({ start }) {
  const { mcp } = yield* start({ tools: { plain: says("now"), asks } })
  expect(yield* McpTask.start(mcp, "plain")).toMatchObject({ _tag: "Done", result: { content: [{ text: "now" }] } })
  expect(yield* Effect.flip(McpTask.get(mcp, "nope"))).toMatchObject({ _tag: "RemoteError", code: -32602 })
})

everywhere("interrupting result leaves the task, and cancel ends it", function* ({ start }) {
  const { mcp, server } = yield* start({ tools: { work: task(() => Effect.never) } })
  const { taskId } = (yield* McpTask.start(mcp, "work")).task
  const waiting = yield* Effect.forkChild(McpTask.result(mcp, taskId))
  yield* server.awaitCall("tasks/get")
  yield* Fiber.interrupt(waiting)
  expect((yield* McpTask.get(mcp, taskId)).status).toBe("working")
  yield* McpTask.cancel(mcp, taskId)
  const error = yield* Effect.flip(McpTask.result(mcp, taskId))
  expect(error).toMatchObject({ _tag: "TaskCancelled", taskId, message: "fake: task task-1 was cancelled." })
})

everywhere("a task that is cancelled while it waits for input fails as TaskCancelled", function* ({ start }) {
  const person = yield* heldWork
  const onElicit = () => Effect.as(person.run, { action: "cancel" })
  const { mcp } = yield* start({ tools: { asks } }, { onElicit })
  const call = yield* Effect.forkChild(Effect.flip(mcp.callTool("asks")))
  yield* skippingSleeps(person.started)
  yield* McpTask.cancel(mcp, "task-1")
  yield* person.release
  expect((yield* skippingSleeps(Fiber.join(call)))._tag).toBe("TaskCancelled")
})

everywhere("a task is followed through a restart, and not started again", function* ({ start }) {
  const work = yield* heldWork
  const { count, mcp, server } = yield* start({ tools: { work: task(() => Effect.as(work.run, "done")) } })
  const call = yield* Effect.forkChild(mcp.callTool("work"))
  yield* server.awaitCall("tasks/get")
  yield* Effect.andThen(server.crash, work.release)
  expect(textOf(yield* skippingSleeps(Fiber.join(call)))).toBe("done")
  expect(yield* count("tools/call")).toBe(1)
})

inMemory("a call whose task can no longer be polled says that it may have run", function* ({ start }) {
  const { mcp, server } = yield* start({ tools: { work: task(() => Effect.never) } }, { reconnect: false })
  const call = yield* Effect.forkChild(Effect.flip(mcp.callTool("work")))
  yield* server.awaitCall("tasks/get")
  yield* Effect.andThen(mcp.ping(), server.crash)
  expect(yield* skippingSleeps(Fiber.join(call))).toMatchObject({ _tag: "ConnectionClosed", mayHaveArrived: true })
})

handshake("progress outlives the request that made the task", function* ({ start }) {
  const work = (_, context) => Effect.delay(context.progress({ progress: 1 }), 1500)
  const { mcp } = yield* start({ tools: { work: task(work) } })
  // Over HTTP the notice and the result come on different streams, so only the notice is waited for.
  const [event] = yield* skippingSleeps(Stream.runCollect(Stream.take(mcp.streamTool("work"), 1)))
  expect(event).toEqual({ _tag: "Progress", progress: 1 })
})

handshake("callTool makes no task where it has the choice", function* ({ start }) {
  const { count, mcp } = yield* start({ tools: { either: task(says("now"), "optional") } })
  expect(textOf(yield* mcp.callTool("either"))).toBe("now")
  expect(yield* count("tasks/get")).toBe(0)
})

handshake("a listing that failed once does not keep a tool from its task", function* ({ start }) {
  let failures = 1
  const list = (_, { next }) => (failures-- > 0 ? Effect.fail({ code: -32603, message: "warming up" }) : next)
  const { mcp } = yield* start({ tools: { work: task(says("done")) }, handlers: { "tools/list": list } })
  expect((yield* Effect.flip(mcp.callTool("work")))._tag).toBe("RemoteError")
  expect(textOf(yield* skippingSleeps(mcp.callTool("work")))).toBe("done")
})

handshake("a definition that changed while it was being listed is not kept", function* ({ start }) {
  const held = yield* heldWork
  const handlers = { "tools/list": (_, { next }) => Effect.tap(next, held.run) }
  const { mcp, server } = yield* start({ tools: { work: says("old"), asks }, handlers })
  const listing = yield* Effect.forkChild(mcp.listTools())
  yield* held.started
  yield* server.setTool("work", task(says("new")))
  yield* Effect.andThen(held.release, Fiber.join(listing))
  expect(textOf(yield* skippingSleeps(mcp.callTool("work")))).toBe("new")
})

handshake("names the capability that the server lacks", function* ({ start }) {
  const none = yield* start({ tools: {} })
  expect(yield* Effect.flip(McpTask.get(none.mcp, "a"))).toMatchObject({ capability: "tasks" })
  const some = yield* start({ capabilities: { tasks: { requests: { tools: { call: {} } } } } })
  expect(yield* Effect.flip(McpTask.cancel(some.mcp, "a"))).toMatchObject({ capability: "tasks.cancel" })
})

stateless("a task whose input is refused is cancelled", function* ({ start }) {
  const work = task((_, context) => context.sample({ messages: [], maxTokens: 1 }))
  const { mcp } = yield* start({ tools: { work } }, { onSample: () => Effect.fail("no") })
  expect((yield* skippingSleeps(Effect.flip(mcp.callTool("work"))))._tag).toBe("InputRefused")
  expect((yield* McpTask.get(mcp, "task-1")).status).toBe("cancelled")
})
