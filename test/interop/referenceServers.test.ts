import { Effect, FileSystem, Schedule, Schema, Stream, SubscriptionRef } from "#test/effect"
import { NodeServices } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { McpTask, McpTool } from "effect-mcp-client"
import { pathToFileURL } from "node:url"
import { first, follow, reference, sampled, start, textOf } from "./stdio.js"

const everything = (options = {}) => start(reference("everything"), [], options)

const folder = Effect.flatMap(FileSystem.FileSystem, (fs) =>
  Effect.flatMap(fs.makeTempDirectoryScoped(), fs.realPath)
).pipe(Effect.provide(NodeServices.layer))

describe("server-everything", () => {
  for (const protocol of ["2024-11-05", "2025-03-26", "2025-06-18"]) {
    it.live(`speaks ${protocol} when it is pinned`, () =>
      Effect.gen(function* () {
        const mcp = yield* everything({ protocol })
        expect((yield* mcp.server).protocolVersion).toBe(protocol)
        expect(textOf(yield* mcp.callTool("echo", { message: "héllo\u2028世界" }))).toBe("Echo: héllo\u2028世界")
      })
    )
  }

  it.live("serves tools, resources, templates, prompts and completions", () =>
    Effect.gen(function* () {
      const mcp = yield* everything()
      expect((yield* mcp.server).protocolVersion).toBe("2025-11-25")
      yield* mcp.ping()
      expect((yield* mcp.listTools()).map((tool) => tool.name)).toContain("get-sum")

      const Weather = McpTool.make("get-structured-content", {
        input: Schema.Struct({ location: Schema.String }),
        output: Schema.Struct({ humidity: Schema.Number })
      })
      expect(yield* mcp.call(Weather, { location: "Chicago" })).toEqual({ humidity: expect.any(Number) })
      expect(yield* Effect.flip(mcp.call(Weather, { location: "Atlantis" }))).toMatchObject({ _tag: "ToolFailed" })
      expect((yield* mcp.callTool("get-tiny-image")).content.map((block) => block.type)).toContain("image")

      const [resource] = yield* mcp.listResources()
      expect((yield* mcp.readResource(resource.uri)).contents[0].uri).toBe(resource.uri)
      const [{ uriTemplate }] = yield* mcp.listResourceTemplates()
      expect((yield* mcp.readResource({ uriTemplate, variables: { resourceId: 7 } })).contents[0].text).toContain(
        "Resource 7"
      )

      expect((yield* mcp.listPrompts()).map((prompt) => prompt.name)).toContain("args-prompt")
      expect((yield* mcp.getPrompt("args-prompt", { city: "Oslo" })).messages[0].content.text).toContain("Oslo")
      const ref = { type: "ref/prompt", name: "completable-prompt" }
      expect((yield* mcp.complete({ ref, argument: { name: "department", value: "Eng" } })).values).toEqual([
        "Engineering"
      ])
    })
  )

  it.live("answers 1,000 concurrent calls, each with its own result", () =>
    Effect.gen(function* () {
      const mcp = yield* everything()
      const messages = Array.from({ length: 1000 }, (_, n) => `m${n}`)
      const results = yield* Effect.forEach(messages, (message) => mcp.callTool("echo", { message }), {
        concurrency: "unbounded"
      })
      expect(results.map(textOf)).toEqual(messages.map((message) => `Echo: ${message}`))
    })
  )

  it.live("reports progress", () =>
    Effect.gen(function* () {
      const mcp = yield* everything()
      const events = yield* Stream.runCollect(
        mcp.streamTool("trigger-long-running-operation", { duration: 0.1, steps: 2 })
      )
      expect(events.map((event) => event.progress ?? event._tag)).toEqual([1, 2, "Done"])
    })
  )

  it.live("gets forms, URLs, samples and roots from the handlers", () =>
    Effect.gen(function* () {
      const modes = []
      const roots = yield* SubscriptionRef.make([{ uri: "file:///first" }])
      const mcp = yield* everything({
        roots,
        onSample: () => Effect.succeed(sampled),
        onElicit: ({ mode }) => Effect.sync(() => (modes.push(mode), { action: "accept", content: { name: "Ada" } }))
      })
      yield* first(mcp.watchTools, (tools) => tools.some((tool) => tool.name === "trigger-url-elicitation"))

      const form = textOf(yield* mcp.callTool("trigger-elicitation-request"))
      expect(form).toContain('"name": "Ada"')
      expect(form).toContain('"integer": 42')
      const visit = yield* mcp.callTool("trigger-url-elicitation", { url: "https://example.com", errorPath: true })
      expect(textOf(visit)).toContain("completed the URL elicitation")
      expect(modes).toEqual(["form", "url", "url"])
      expect(textOf(yield* mcp.callTool("trigger-sampling-request", { prompt: "hi" }))).toContain("Built to last")

      yield* first(mcp.logs, (log) => String(log.data).includes("Roots updated"))
      yield* SubscriptionRef.set(roots, [{ uri: "file:///second" }])
      const shown = yield* Effect.repeat(Effect.map(mcp.callTool("get-roots-list"), textOf), {
        schedule: Schedule.spaced(50),
        until: (text) => text.includes("file:///second")
      })
      expect(shown).not.toContain("file:///first")
    })
  )

  it.live("announces changes to a resource and to the list, and logs", () =>
    Effect.gen(function* () {
      const mcp = yield* everything({ logLevel: "debug" })
      const uri = "demo://resource/dynamic/text/1"
      const next = yield* follow(mcp.watchResource(uri))
      yield* next
      expect((yield* first(mcp.logs)).data).toContain(uri)
      yield* mcp.callTool("toggle-subscriber-updates")
      expect((yield* next).contents[0].uri).toBe(uri)
      yield* mcp.callTool("toggle-subscriber-updates")

      const nextList = yield* follow(mcp.watchResources)
      const before = yield* nextList
      yield* mcp.callTool("gzip-file-as-resource", { name: "a.gz", data: "data:text/plain,hello" })
      expect(yield* nextList).toHaveLength(before.length + 1)
    })
  )

  it.live("runs a tool that needs a task, and cancels another", () =>
    Effect.gen(function* () {
      const mcp = yield* everything({
        onElicit: ({ requestedSchema }) =>
          Effect.succeed({
            action: "accept",
            content: { interpretation: requestedSchema.properties.interpretation.oneOf[0].const }
          })
      })
      const { task } = yield* McpTask.start(mcp, "simulate-research-query", { topic: "elm" })
      yield* McpTask.cancel(mcp, task.taskId)
      expect(yield* Effect.flip(McpTask.result(mcp, task.taskId))).toMatchObject({ _tag: "TaskCancelled" })
      const report = yield* mcp.callTool("simulate-research-query", { topic: "python", ambiguous: true })
      expect(textOf(report)).toContain("Research Report: python (programming)")
    })
  )

  it.live("sees the variables that it is given, and none of the host's secrets", () =>
    Effect.gen(function* () {
      process.env.HOST_ONLY_SECRET = "hunter2"
      const mcp = yield* everything({ env: { GIVEN: "yes" } })
      const env = JSON.parse(textOf(yield* mcp.callTool("get-env")))
      expect(env).toMatchObject({ GIVEN: "yes", PATH: process.env.PATH })
      expect(env).not.toHaveProperty("HOST_ONLY_SECRET")
    })
  )
})

describe("server-filesystem", () => {
  it.live("writes and reads a file within its roots, and refuses one outside", () =>
    Effect.gen(function* () {
      const root = yield* folder
      const mcp = yield* start(reference("filesystem"), [], { roots: [{ uri: pathToFileURL(root).href }] })
      yield* first(mcp.stderr, (line) => line.includes("Updated allowed directories"))
      yield* mcp.listTools()
      const Read = McpTool.make("read_text_file", {
        input: Schema.Struct({ path: Schema.String }),
        output: Schema.Struct({ content: Schema.String })
      })
      const content = "line 🌍\n".repeat(50_000)
      yield* mcp.callTool("write_file", { path: `${root}/a.txt`, content })
      expect(yield* mcp.call(Read, { path: `${root}/a.txt` })).toEqual({ content })
      expect((yield* Effect.flip(mcp.call(Read, { path: `${yield* folder}/b.txt` }))).message).toContain(
        "Access denied"
      )
      expect(yield* mcp.listPrompts()).toEqual([])
    })
  )
})

describe("server-memory", () => {
  it.live("stores an entity and finds it", () =>
    Effect.gen(function* () {
      const mcp = yield* start(reference("memory"), [], { env: { MEMORY_FILE_PATH: `${yield* folder}/memory.jsonl` } })
      yield* mcp.listTools()
      const entities = [{ name: "Oak", entityType: "tree", observations: ["slow"] }]
      yield* mcp.callTool("create_entities", { entities })
      expect((yield* mcp.callTool("search_nodes", { query: "slow" })).structuredContent).toMatchObject({ entities })
    })
  )
})
