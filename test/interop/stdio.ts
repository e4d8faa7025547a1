import { spawn } from "node:child_process"
import { major } from "#test/program"
import { Effect, Option, Queue, Stream } from "#test/effect"
import { ChildProcess, NodeServices } from "#test/platform"
import { McpClient } from "effect-mcp-client"
import { fileURLToPath } from "node:url"

/** Connects to a Node program, given by its path from this folder. */
export const start = (program: string, args: Array<string> = [], options = {}) =>
  McpClient.makeStdio(
    ChildProcess.make(process.execPath, [fileURLToPath(new URL(program, import.meta.url)), ...args]),
    options
  ).pipe(Effect.provide(NodeServices.layer))

/** Starts a TypeScript program of this folder on the package's source, and on this test's major of Effect. */
export const spawnProgram = (program: string, ...args: Array<string>) =>
  spawn(
    process.execPath,
    [
      "--import",
      new URL("../fromSource.mjs", import.meta.url).href,
      fileURLToPath(new URL(program, import.meta.url)),
      ...args
    ],
    { env: { ...process.env, EFFECT_MAJOR: String(major) } }
  )

export const reference = (name: string) => `../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`

export const textOf = (result) => result.content.map((block) => block.text).join("\n")

export const first = (stream, predicate = (_value) => true) =>
  Effect.map(Stream.runHead(Stream.filter(stream, predicate)), Option.getOrThrow)

/** Runs a stream in the background, and gives an Effect that takes its next value. */
export const follow = (stream) =>
  Effect.gen(function* () {
    const values = yield* Queue.unbounded()
    yield* Effect.forkScoped(Stream.runForEach(stream, (value) => Queue.offer(values, value)))
    return Queue.take(values)
  })

export const sampled = { role: "assistant", model: "scripted", content: { type: "text", text: "Built to last" } }
