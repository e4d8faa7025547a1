/**
 * A terminal agent over all of a person's MCP configs, on Effect 4. A project's servers need a yes, logins and secret
 * variables are in the keychain, `sandboxEnabled` servers are confined, and each call passes the rules below.
 *
 * Start it with `npm run agent`. Its model is scripted, so it needs no key: put a provider's Layer in its place.
 */
import { NodeHttpServer, NodeRuntime, NodeServices } from "@effect/platform-node"
import { Console, Effect, Layer, Redacted, Stream } from "effect"
import { McpHub, McpLargeResults, McpResourceTools, McpToolSource, OAuth, OAuthLogin } from "effect-mcp-client/v4"
import type { McpConfig } from "effect-mcp-client/v4"
import { McpToolkit } from "effect-mcp-client/v4/ai"
import { Certificates, Keychain, McpTerminal, Sandbox } from "effect-mcp-client/v4/node"
import { Chat } from "effect/ai"
import { FetchHttpClient } from "effect/http"
import { createServer } from "node:http"
import * as ScriptedModel from "./scriptedModel.js"

const name = "example-agent"
const keychain = Keychain.make(name)
const say = (text: string) => Console.log(McpTerminal.printable(text))

/** What a config needs and the environment lacks is asked for once, and then kept in the keychain. */
const variables = (variable: McpConfig.Variable) =>
  Effect.gen(function* () {
    const kept = yield* keychain.get(variable.name)
    if (kept !== undefined) return variable.password ? kept : Redacted.value(kept)
    const typed = yield* McpTerminal.ask(`${variable.description ?? variable.name}: `, { secret: variable.password })
    if (typed) yield* keychain.set(variable.name, typed)
    return typed || undefined
  })

const Hub = McpHub.layerDiscovered({
  trust: McpTerminal.trust,
  variables,
  idleTimeout: "10 minutes",
  client: { onElicit: McpTerminal.elicit, makeAuth: OAuth.authorizationCode, runHelper: true },
  approve: McpToolSource.rules(
    { always: [{ tool: "read_*" }, { tool: "list_*" }], never: [{ tool: "delete_*" }] },
    McpTerminal.approve
  )
})

const agent = Effect.gen(function* () {
  const hub = yield* McpHub.McpHub
  const toolkit = McpToolkit.make(McpLargeResults.make(McpResourceTools.make(hub)))
  const chat = yield* Chat.empty

  const showServers = Effect.flatMap(hub.settled, (all) =>
    Effect.forEach(all, ([server, it]) => say(`${server}: ${it._tag === "Down" ? it.error.message : it._tag}`))
  )
  const answer = (prompt: string) =>
    Stream.runForEach(chat.streamText({ prompt, toolkit, maxSteps: 20 }), (part) =>
      part.type === "text-delta"
        ? Effect.sync(() => process.stdout.write(McpTerminal.printable(part.delta)))
        : part.type === "text-end" || part.type === "tool-call"
          ? say(part.type === "tool-call" ? `[${part.name}]` : "")
          : Effect.void
    )
  const respond = (line: string): Effect.Effect<unknown, Error, ScriptedModel.Model> => {
    const [command, server = ""] = line.split(" ")
    if (command === "/off") return hub.disable(server)
    if (command === "/on") return hub.enable(server)
    return command === "/servers" ? showServers : answer(line)
  }

  yield* hub.logs.pipe(
    Stream.filter(({ level }) => level === "error"),
    Stream.runForEach(({ data, server }) => say(`${server}: ${JSON.stringify(data)}`)),
    Effect.forkScoped
  )
  yield* showServers
  yield* say("Ask something, or type /servers, /off NAME or /on NAME. Ctrl-D or Ctrl-C ends.")
  for (let line; (line = yield* McpTerminal.ask("> ")) !== undefined;) {
    yield* Effect.catch(respond(line), (error) => say(error.message))
  }
})

const Desktop = Layer.mergeAll(
  NodeServices.layer,
  Keychain.layer(name),
  Sandbox.layer(),
  Certificates.layer().pipe(Layer.provide(FetchHttpClient.layer)),
  OAuthLogin.layerLoopback(NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: 0 })).pipe(
    Layer.provide(NodeServices.layer)
  )
)

agent.pipe(Effect.scoped, Effect.provide([Layer.provide(Hub, Desktop), ScriptedModel.layer()]), NodeRuntime.runMain)
