import { Effect, Schedule, Schema, Stream } from "#test/effect"
import { describe, expect, it } from "#test/vitest"
import { McpTask, McpTool } from "effect-mcp-client"
import { first, follow, sampled, start, textOf } from "./stdio.js"

const workshop = (options = {}, ...args) => start("servers/workshop.mjs", args, options)

const Add = McpTool.make("add", {
  input: Schema.Struct({ a: Schema.Number, b: Schema.Number }),
  output: Schema.Struct({ sum: Schema.Number })
})
const Pid = McpTool.make("pid", { output: Schema.Number })
const Counts = McpTool.make("counts", { output: Schema.Struct({ cancelled: Schema.Number }) })

const onElicit = () => Effect.succeed({ action: "accept", content: { name: "Ada" } })

describe("a 2026-07-28 server on the official SDK", () => {
  it.live("serves tools, resources, templates, prompts and completions", () =>
    Effect.gen(function* () {
      const mcp = yield* workshop()
      expect(yield* mcp.server).toMatchObject({ protocolVersion: "2026-07-28", info: { name: "workshop" } })
      yield* mcp.ping()
      expect((yield* mcp.listTools()).map((tool) => tool.name)).toContain("add")
      expect(yield* mcp.call(Add, { a: 2, b: 3 })).toEqual({ sum: 5 })
      expect((yield* mcp.listResources()).map((resource) => resource.uri)).toContain("note://today")
      const [{ uriTemplate }] = yield* mcp.listResourceTemplates()
      expect((yield* mcp.readResource({ uriTemplate, variables: { id: 7 } })).contents[0].text).toBe("part 7")
      expect((yield* mcp.getPrompt("plan", { wood: "oak" })).messages[0].content.text).toBe("Plan a table in oak")
      const completion = yield* mcp.complete({
        ref: { type: "ref/prompt", name: "plan" },
        argument: { name: "wood", value: "a" }
      })
      expect(completion.values).toEqual(["ash", "alder"])
    })
  )

  it.live("connects when it starts too slowly for the probe", () =>
    Effect.gen(function* () {
      const mcp = yield* workshop({}, "--slow")
      expect(yield* mcp.call(Add, { a: 1, b: 1 })).toEqual({ sum: 2 })
    })
  )

  it.live("serves a cached resource until the caller bypasses the cache", () =>
    Effect.gen(function* () {
      const mcp = yield* workshop()
      const read = (options?) =>
        Effect.map(mcp.readResource("note://manual", options), ({ contents }) => contents[0].text)
      expect(yield* Effect.all([read(), read(), read({ cache: false })])).toEqual(["read 1", "read 1", "read 2"])
    })
  )

  it.live("reports progress and logs, and is cancelled when a stream ends early", () =>
    Effect.gen(function* () {
      const mcp = yield* workshop({ logLevel: "info" })
      const seen = []
      yield* mcp.callTool("work", {}, { onProgress: ({ progress }) => Effect.sync(() => seen.push(progress)) })
      expect(seen).toEqual([1, 2])
      expect(yield* first(mcp.logs)).toMatchObject({ level: "warning", data: "sawdust" })

      yield* Stream.runHead(mcp.streamTool("hang"))
      yield* Effect.repeat(mcp.call(Counts), { until: ({ cancelled }) => cancelled > 0, schedule: Schedule.spaced(10) })
      expect(yield* mcp.call(Counts)).toEqual({ cancelled: 1 })
    })
  )

  it.live("gets a form, a URL, a sample and roots in one round", () =>
    Effect.gen(function* () {
      const roots = [{ uri: "file:///shop" }]
      const mcp = yield* workshop({ onElicit, onSample: () => Effect.succeed(sampled), roots })
      expect(JSON.parse(textOf(yield* mcp.callTool("ask")))).toEqual({
        form: { action: "accept", content: { name: "Ada", size: 3 } },
        visit: { action: "accept" },
        model: sampled,
        roots: { roots }
      })
    })
  )

  it.live("names the capability that the client lacks", () =>
    Effect.gen(function* () {
      const error = yield* Effect.flip((yield* workshop()).callTool("ask"))
      expect(error).toMatchObject({ _tag: "CapabilityMissing", side: "client", capability: "elicitation" })
    })
  )

  it.live("runs a task with input, and watches and cancels another", () =>
    Effect.gen(function* () {
      const mcp = yield* workshop({ onElicit })
      expect(JSON.parse(textOf(yield* mcp.callTool("order")))).toEqual({ name: "Ada", size: 3 })
      const { task } = yield* McpTask.start(mcp, "order")
      const next = yield* follow(McpTask.watch(mcp, task.taskId))
      expect((yield* next).status).toBe("input_required")
      yield* McpTask.cancel(mcp, task.taskId)
      expect((yield* next).status).toBe("cancelled")
    })
  )

  it.live("is watched through changes and a crash, and leaves no process", () =>
    Effect.gen(function* () {
      const pids = yield* Effect.scoped(
        Effect.gen(function* () {
          const mcp = yield* workshop()
          const hasExtra = yield* follow(
            Stream.map(mcp.watchTools, (tools) => tools.some(({ name }) => name === "extra"))
          )
          const note = yield* follow(Stream.map(mcp.watchResource("note://today"), ({ contents }) => contents[0].text))
          const both = Effect.all([hasExtra, note])
          const change = Effect.all([mcp.callTool("grow"), mcp.callTool("edit")])
          expect(yield* both).toEqual([false, "first"])
          yield* change
          expect(yield* both).toEqual([true, "second"])

          const before = yield* mcp.call(Pid)
          const error = yield* Effect.flip(mcp.callTool("crash"))
          expect(error).toMatchObject({
            _tag: "ProcessExited",
            exitCode: 3,
            stderr: "out of glue\n",
            mayHaveArrived: true
          })
          expect(yield* both).toEqual([false, "first"])
          yield* change
          expect(yield* both).toEqual([true, "second"])
          return new Set([before, yield* mcp.call(Pid)])
        })
      )
      expect(pids.size).toBe(2)
      for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow("ESRCH")
    })
  )
})
