/**
 * The program that the conformance suite runs for each scenario. It uses the public API as any user would, and leaves
 * the revision to the client: that it finds the right one is part of the test.
 */
import { Cause, Effect, Exit } from "#test/effect"
import { nodeClient } from "#test/httpClients"
import * as McpClient from "effect-mcp-client/McpClient"
import * as McpSkills from "effect-mcp-client/McpSkills"
import { authFor, loginLayer } from "./auth.js"

const url = process.argv.at(-1) ?? ""
const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? ""
const revision = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}")

type Steps = (mcp: McpClient.McpClient) => Effect.Effect<unknown, { readonly _tag: string }>

const callEveryTool: Steps = (mcp) =>
  Effect.flatMap(mcp.listTools(), (tools) =>
    Effect.forEach(tools, ({ name }) => mcp.callTool(name), { concurrency: "unbounded" })
  )

const loadEverySkill: Steps = (mcp) =>
  Effect.gen(function* () {
    for (const skill of yield* McpSkills.list(mcp)) {
      yield* McpSkills.read(mcp, skill)
      yield* McpSkills.read(mcp, skill, "references/FORMS.md")
    }
  })

const steps: Readonly<Record<string, Steps>> = {
  "sep-2640-client-no-prefetch": (mcp) => McpSkills.list(mcp),
  "sep-2640-client-verify-digest": loadEverySkill,
  "sep-2640-client-verify-size": loadEverySkill,
  "sep-2640-client-verify-frontmatter": loadEverySkill,
  tools_call: (mcp) => Effect.andThen(mcp.listTools(), mcp.callTool("add_numbers", { a: 2, b: 3 })),
  "json-schema-ref-no-deref": (mcp) => mcp.listTools(),
  "json-schema-2020-12-preservation": (mcp) =>
    Effect.flatMap(mcp.listTools(), (tools) => {
      const schema = tools.find(({ name }) => name === "json_schema_2020_12_tool")?.inputSchema
      return mcp.callTool("json_schema_echo", { schema })
    }),
  "http-standard-headers": (mcp) =>
    Effect.gen(function* () {
      yield* callEveryTool(mcp)
      for (const { uri } of yield* mcp.listResources()) yield* mcp.readResource(uri)
      for (const { name } of yield* mcp.listPrompts()) yield* mcp.getPrompt(name)
    }),
  "http-custom-headers": (mcp) =>
    Effect.gen(function* () {
      yield* mcp.listTools()
      for (const call of context.toolCalls) yield* mcp.callTool(call.name, call.arguments)
    })
}

/** The scenarios in which the server misbehaves, with the error that the client must stop on. */
const refusals: Readonly<Record<string, string>> = {
  "sep-2640-client-verify-digest": "SkillRefused",
  "sep-2640-client-verify-size": "SkillRefused",
  "sep-2640-client-verify-frontmatter": "SkillRefused",
  "auth/scope-retry-limit": "Unauthorized",
  "auth/resource-mismatch": "Unauthorized",
  "auth/iss-supported-missing": "Unauthorized",
  "auth/iss-wrong-issuer": "Unauthorized",
  "auth/iss-unexpected": "Unauthorized",
  "auth/iss-normalized": "Unauthorized",
  "auth/metadata-issuer-mismatch": "Unauthorized"
}

const client = McpClient.layerHttp(url, {
  auth: authFor(scenario, context),
  // The skills servers speak both eras, so only a pin keeps those runs on the wire that they are for.
  protocol: scenario.startsWith("sep-2640-") && revision === "2025-11-25" ? revision : "auto",
  roots: [{ uri: "file:///workspace" }],
  // Every form is accepted as it stands, so that what the server gets are the library's defaults.
  onElicit: () => Effect.succeed({ action: "accept", content: {} }),
  onSample: () => Effect.succeed({ role: "assistant", model: "none", content: { type: "text", text: "" } })
})

const exit = await Effect.gen(function* () {
  const mcp = yield* McpClient.McpClient
  const { protocolVersion } = yield* mcp.server
  if ((protocolVersion === "2026-07-28") !== (revision === "2026-07-28")) {
    return yield* Effect.die(new Error(`spoke ${protocolVersion} in a run for ${revision}`))
  }
  return yield* (steps[scenario] ?? callEveryTool)(mcp)
}).pipe(Effect.provide(client), Effect.provide(loginLayer), Effect.provide(nodeClient), Effect.runPromiseExit)

const outcome = Exit.isSuccess(exit)
  ? undefined
  : Cause.hasDies(exit.cause)
    ? "a defect"
    : Cause.squash(exit.cause)._tag
if (Exit.isFailure(exit)) console.error(Cause.pretty(exit.cause))
if (outcome === refusals[scenario]) {
  console.log("finished")
} else {
  console.error(`expected ${refusals[scenario] ?? "success"}, and got ${outcome ?? "success"}`)
  process.exitCode = 1
}
