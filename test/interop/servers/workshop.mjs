// A server on the official SDK that has each feature of 2026-07-28. With --slow it takes three seconds to start.
import { completable, inputRequired, McpServer, ResourceTemplate } from "@modelcontextprotocol/server"
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { once } from "node:events"
import { setTimeout } from "node:timers/promises"
import { z } from "zod"

const text = (value) => ({
  content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }]
})

const form = inputRequired.elicit({
  message: "Who is it for?",
  requestedSchema: { type: "object", properties: { name: { type: "string" }, size: { type: "integer", default: 3 } } }
})

const store = new InMemoryTaskStore()
const counts = { cancelled: 0, reads: 0 }
let note = "first"

const addTools = (server, tasks) => {
  const tool = (name, handler, config) => server.registerTool(name, { inputSchema: z.object({}), ...config }, handler)
  const sum = { inputSchema: z.object({ a: z.number(), b: z.number() }), outputSchema: z.object({ sum: z.number() }) }
  tool("add", ({ a, b }) => ({ content: [], structuredContent: { sum: a + b } }), sum)
  tool("pid", () => text(process.pid))
  tool("counts", () => text(counts))
  tool("crash", () => process.stderr.write("out of glue\n", () => process.exit(3)) && new Promise(() => {}))
  tool("grow", () => (tool("extra", () => text("extra")), text("grown")))
  tool("edit", async () => {
    note = "second"
    await server.server.sendResourceUpdated({ uri: "note://today" })
    return text("edited")
  })
  tool("work", async (_, { mcpReq }) => {
    const { progressToken } = mcpReq._meta
    await mcpReq.log("debug", "too quiet")
    await mcpReq.log("warning", "sawdust")
    for (const progress of [1, 2]) {
      await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress, total: 2 } })
    }
    return text("done")
  })
  tool("hang", async (_, { mcpReq }) => {
    const aborted = once(mcpReq.signal, "abort")
    await mcpReq.notify({
      method: "notifications/progress",
      params: { progressToken: mcpReq._meta.progressToken, progress: 0 }
    })
    await aborted
    return text(++counts.cancelled)
  })
  tool("ask", (_, { mcpReq: { inputResponses } }) => {
    if (inputResponses) return text(inputResponses)
    const messages = [{ role: "user", content: { type: "text", text: "A slogan?" } }]
    const inputRequests = {
      form,
      visit: inputRequired.elicitUrl({ message: "Pay", url: "https://example.com/pay" }),
      model: inputRequired.createMessage({ messages, maxTokens: 10 }),
      roots: inputRequired.listRoots()
    }
    return inputRequired({ inputRequests })
  })
  tool("order", async (_, context) => {
    const task = await tasks.create(context, { pollIntervalMs: 20 })
    const handle = store.handle(task.taskId)
    handle.requireInput({ form }).then(
      (answers) => handle.complete(text(answers.form.content)),
      () => {}
    )
    return task
  })
}

if (process.argv.includes("--slow")) await setTimeout(3000)

serveStdio(() => {
  const tasks = new TasksExtension(store)
  const capabilities = { logging: {}, resources: { subscribe: true, listChanged: true } }
  const server = new McpServer({ name: "workshop", version: "1.0.0" }, { capabilities, extensions: [tasks] })
  addTools(server, tasks)
  const contents = (uri, text) => ({ contents: [{ uri: uri.href, text }] })
  server.registerResource("note", "note://today", {}, (uri) => contents(uri, note))
  server.registerResource("manual", "note://manual", { cacheHint: { ttlMs: 600_000 } }, (uri) =>
    contents(uri, `read ${++counts.reads}`)
  )
  server.registerResource("part", new ResourceTemplate("part://{id}", { list: undefined }), {}, (uri, { id }) =>
    contents(uri, `part ${String(id)}`)
  )
  const wood = completable(z.string(), (prefix) => ["ash", "alder", "oak"].filter((name) => name.startsWith(prefix)))
  server.registerPrompt("plan", { argsSchema: z.object({ wood }) }, (args) => ({
    messages: [{ role: "user", content: { type: "text", text: `Plan a table in ${args.wood}` } }]
  }))
  return server
})
process.stdin.on("end", () => store.close())
