// Only Effect 4's commands have these options.
import { Effect, Redacted } from "#test/effect"
import { ChildProcess } from "#test/platform"
import { expect, it } from "#test/vitest"
import { Peer, StdioTransport, Transport } from "effect-mcp-client/jsonrpc"
import { FakeProcess } from "effect-mcp-client/testing"

const launch = (command: ChildProcess.Command, script: FakeProcess.Options = {}) =>
  Effect.gen(function* () {
    const fake = yield* FakeProcess.make(script)
    const transport = yield* Effect.provide(StdioTransport.make(command, { shutdown: { stdinGrace: 0 } }), fake.layer)
    const peer = yield* Effect.provideService(Peer.make(), Transport.Transport, transport)
    return { peer, process: yield* fake.latest }
  })

it.effect("passes a command's options on to the spawner", () =>
  Effect.gen(function* () {
    const options = { cwd: "/work", detached: false, windowsHide: true }
    const { process } = yield* launch(ChildProcess.make("server", [], options))
    expect(process.command.options).toMatchObject(options)
  })
)

it.effect("ends a process with the command's `killSignal`", () =>
  Effect.gen(function* () {
    const command = ChildProcess.make("server", [], { killSignal: "SIGINT" })
    const { process } = yield* Effect.scoped(launch(command, { ignore: ["EndOfInput"] }))
    expect(yield* process.signals).toEqual(["SIGINT"])
  })
)

it.effect("masks `Redacted` arguments and variables in what the process prints", () =>
  Effect.gen(function* () {
    const command = ChildProcess.make("server", [Redacted.make("hunter2")], { env: { A: Redacted.make("swordfish") } })
    const onStart = (process) => Effect.andThen(process.stderr("hunter2 swordfish"), process.exit(1))
    const { peer, process } = yield* launch(command, { onStart })
    expect(process.env).toMatchObject({ A: "swordfish" })
    expect(yield* peer.closed).toMatchObject({ stderr: "<redacted> <redacted>" })
  })
)
