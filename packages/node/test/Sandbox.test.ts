/** What needs no sandbox on this machine. `test/desktop` runs real ones. */
import { Effect } from "#test/effect"
import { ChildProcess, NodeServices } from "#test/platform"
import { expect, it } from "#test/vitest"
import { McpClient, McpConfig } from "effect-mcp-client"
import { Sandbox } from "effect-mcp-client/node"
import { FakeProcess } from "effect-mcp-client/testing"

it.effect("a server with a sandbox is not started where nothing can confine it", () =>
  Effect.gen(function* () {
    const processes = yield* FakeProcess.make()
    const { servers } = yield* McpConfig.parse(
      JSON.stringify({ servers: { a: { command: "a", sandboxEnabled: true } } })
    )
    for (const start of [
      McpClient.makeStdio(ChildProcess.make("a", []), { sandbox: {} }),
      McpConfig.connect(servers[0])
    ]) {
      const error = yield* Effect.flip(Effect.provide(start, processes.layer))
      expect([error.reason, error.message]).toEqual(["NotConfined", expect.stringContaining("Sandbox.layer()")])
    }
    expect(yield* processes.started).toEqual([])
  })
)

if (parseInt(process.versions.node) < 22)
  it.live("an older Node says which one the sandbox needs", () =>
    Effect.gen(function* () {
      const error = yield* Effect.flip(McpClient.makeStdio(ChildProcess.make("true", []), { sandbox: {} }))
      expect([error.reason, error.message]).toEqual(["NotConfined", expect.stringContaining("Node 22")])
    }).pipe(Effect.provide([NodeServices.layer, Sandbox.layer()]))
  )
