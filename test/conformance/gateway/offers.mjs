// What the suite's server scenarios ask a server to offer, on the official SDK.
import { fromJsonSchema, inputRequired, McpServer, ResourceTemplate } from "@modelcontextprotocol/server"
import assert from "node:assert/strict"
import { setTimeout } from "node:timers/promises"

const text = (value) => ({ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) })
const says = (...content) => ({ content })
const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
const image = { type: "image", data: pixel, mimeType: "image/png" }
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Inside" } })
const string = { type: "string" }
const object = (properties, more) => ({ type: "object", properties, ...more })
const form = (properties) => inputRequired.elicit({ message: "Tell me", requestedSchema: object(properties) })
const sample = inputRequired.createMessage({ messages: [{ role: "user", content: text("Well?") }], maxTokens: 9 })
const titled = ["a", "b"].map((value) => ({ const: value, title: value.toUpperCase() }))

/** Asks each round in turn, and then gives what `finish` makes of the last answers. */
const asking =
  (rounds, finish = (answers) => says(text(`state-ok ${JSON.stringify(answers)}`))) =>
  (_, { mcpReq }) => {
    const state = mcpReq.requestState() ?? "round-0"
    const at = rounds.findIndex((_, index) => state === `round-${index}`)
    const isAnswered = Object.keys(rounds[at]).every((key) => typeof mcpReq.inputResponses?.[key] === "object")
    const next = isAnswered ? at + 1 : at
    return next === rounds.length
      ? finish(mcpReq.inputResponses)
      : inputRequired({ inputRequests: rounds[next], requestState: `round-${next}` })
  }

const slowly =
  (steps, step) =>
  async (_, { mcpReq }) => {
    for (const one of steps) await Promise.all([step(mcpReq, one), setTimeout(50)])
    return says(text("Done"))
  }

const name = { user_name: form({ name: string }) }

const tools = {
  simple_text: () => says(text("Plain")),
  image_content: () => says(image),
  audio_content: () => says({ type: "audio", data: "UklGRgAAAABXQVZF", mimeType: "audio/wav" }),
  embedded_resource: () => says(embedded("test://inside")),
  multiple_content_types: () => says(text("Three"), image, embedded("test://inside")),
  error_handling: () => ({ ...says(text("It failed")), isError: true }),
  tool_with_logging: slowly(["Begun", "Going", "Ended"], ({ log }, line) => log("info", line)),
  logging_tool: slowly(["Begun"], ({ log }, line) => log("info", line)),
  tool_with_progress: slowly([0, 50, 100], ({ _meta: { progressToken } = {}, notify }, progress) =>
    progressToken === undefined
      ? undefined
      : notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } })
  ),
  sampling: asking([{ sample }]),
  missing_capability: asking([{ sample }]),
  elicitation: asking([{ form: form({ username: string, email: string }) }]),
  streaming_elicitation: asking([name]),
  elicitation_sep1034_defaults: asking([
    {
      form: form({
        name: { ...string, default: "John Doe" },
        age: { type: "integer", default: 30 },
        score: { type: "number", default: 95.5 },
        status: { ...string, enum: ["active", "inactive", "pending"], default: "active" },
        verified: { type: "boolean", default: true }
      })
    }
  ]),
  elicitation_sep1330_enums: asking([
    {
      form: form({
        untitledSingle: { ...string, enum: ["option1", "option2"] },
        titledSingle: { ...string, oneOf: [...titled, { const: "value1", title: "One" }] },
        legacyEnum: { ...string, enum: ["opt1", "opt2"], enumNames: ["One", "Two"] },
        untitledMulti: { type: "array", items: { ...string, enum: ["option1", "option2"] } },
        titledMulti: {
          type: "array",
          items: { anyOf: ["value1", "value2"].map((value) => ({ const: value, title: value })) }
        }
      })
    }
  ]),
  input_required_result_elicitation: asking([name]),
  input_required_result_sampling: asking([{ capital_question: sample }]),
  input_required_result_list_roots: asking([{ client_roots: inputRequired.listRoots() }]),
  input_required_result_request_state: asking([{ confirm: form({ ok: { type: "boolean" } }) }]),
  input_required_result_multiple_inputs: asking([
    { ...name, greeting: sample, client_roots: inputRequired.listRoots() }
  ]),
  input_required_result_multi_round: asking([{ step1: form({ name: string }) }, { step2: form({ color: string }) }]),
  input_required_result_tampered_state: asking([{ confirm: form({ ok: { type: "boolean" } }) }]),
  input_required_result_capabilities: asking([{ sample }])
}

const schemas = {
  test_headers: object({ region: { ...string, "x-mcp-header": "Region" } }),
  json_schema_2020_12_tool: object(
    { name: string, address: { $ref: "#/$defs/address" }, contactMethod: string, phone: string, email: string },
    {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      $defs: { address: object({ street: string, city: string }, { $anchor: "addressDef" }) },
      allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
      if: { required: ["contactMethod"] },
      // oxlint-disable-next-line unicorn/no-thenable -- a keyword of JSON Schema
      then: { required: ["phone"] },
      else: { required: ["email"] },
      additionalProperties: false
    }
  )
}

const messages = (...all) => ({ messages: all.map((content) => ({ role: "user", content })) })

const prompts = {
  simple_prompt: [{}, () => messages(text("Plain"))],
  prompt_with_arguments: [{ arg1: string, arg2: string }, (args) => messages(text(args))],
  prompt_with_embedded_resource: [{ resourceUri: string }, ({ resourceUri }) => messages(embedded(resourceUri))],
  prompt_with_image: [{}, () => messages(image, text("Look"))],
  input_required_result_prompt: [
    {},
    asking([{ user_context: form({ context: string }) }], (answers) => messages(text(answers)))
  ]
}

export const make = (notify) => {
  const capabilities = { logging: {}, completions: {}, resources: { subscribe: true } }
  const requestState = { verify: (state) => assert.match(state, /^round-\d$/) }
  const server = new McpServer({ name: "conforming", version: "1.0.0" }, { capabilities, requestState })
  const tool = (id, schema, run) =>
    server.registerTool(id, { description: id, inputSchema: fromJsonSchema(schema) }, run)
  for (const [id, run] of Object.entries(tools)) tool(`test_${id}`, object({}), run)
  for (const [id, schema] of Object.entries(schemas)) tool(id, schema, (args) => says(text(args)))
  for (const kind of ["tool", "prompt"])
    tool(`test_trigger_${kind}_change`, object({}), () => (notify[`${kind}sChanged`](), says(text("Changed"))))
  for (const [id, [properties, run]] of Object.entries(prompts))
    server.registerPrompt(`test_${id}`, { description: id, argsSchema: fromJsonSchema(object(properties)) }, run)
  const resource = (id, uri, read) =>
    server.registerResource(id, uri, { description: id }, (url, variables) => ({
      contents: [{ uri: url.href, ...read(variables) }]
    }))
  for (const id of ["static-text", "watched-resource"])
    resource(id, `test://${id}`, () => ({ mimeType: "text/plain", text: id }))
  resource("static-binary", "test://static-binary", () => ({ mimeType: "image/png", blob: pixel }))
  resource("template", new ResourceTemplate("test://template/{id}/data", { list: undefined }), ({ id }) => ({
    text: `Data ${id}`
  }))
  for (const method of ["resources/subscribe", "resources/unsubscribe"])
    server.server.setRequestHandler(method, () => ({}))
  server.server.setRequestHandler("completion/complete", () => ({ completion: { values: [] } }))
  return server
}
