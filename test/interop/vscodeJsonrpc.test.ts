import { Effect, Fiber, Layer, Schema, Stream } from "#test/effect"
import { ChildProcess, NodeServices } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { Framing, Method, Peer, Router, StdioTransport } from "effect-mcp-client/jsonrpc"
import { spawnProgram } from "./stdio.js"
import { onTestFinished } from "vitest"
import { once } from "node:events"
import { fileURLToPath } from "node:url"
import { CancellationTokenSource, createMessageConnection } from "vscode-jsonrpc/node"

const program = (name) => fileURLToPath(new URL(`servers/${name}`, import.meta.url))

class Expired extends Schema.TaggedError<Expired>()("Expired", { user: Schema.String }) {}

describe("vscode-jsonrpc, with Content-Length framing", () => {
  const command = ChildProcess.make(process.execPath, [program("vscode-jsonrpc.mjs")])
  const transport = Layer.provide(StdioTransport.layer(command, { framing: Framing.contentLength }), NodeServices.layer)

  it.live("serves our Peer", () =>
    Effect.gen(function* () {
      const Name = Method.request("name", { result: Schema.String })
      const peer = yield* Peer.make({ router: Router.handle(Router.empty, Name, () => Effect.succeed("世界 🌍")) })
      const states = yield* peer.subscribe(Method.notification("state", { params: Schema.Tuple([Schema.String]) }))
      const nextState = Effect.flatMap(Stream.runHead(states), Effect.fromOption)

      expect(yield* peer.request("add", [1, 2])).toBe(3)
      expect(yield* peer.request("greet", { greeting: "héllo" })).toBe("héllo, 世界 🌍")
      const Login = Method.request("login", { errors: { 4001: Expired } })
      expect(yield* Effect.flip(peer.request(Login))).toEqual(new Expired({ user: "ada" }))
      expect(yield* Effect.flip(peer.request("none"))).toMatchObject({ _tag: "RemoteError", code: -32601 })

      yield* peer.notify("say", ["hi"])
      expect(yield* nextState).toEqual(["hi"])
      const waiting = yield* Effect.forkChild(peer.request("wait"))
      expect(yield* nextState).toEqual(["waiting"])
      yield* Fiber.interrupt(waiting)
      expect(yield* nextState).toEqual(["cancelled"])
    }).pipe(Effect.provide(transport))
  )

  it("calls our server on its own stdio, which exits when its input ends", async () => {
    const child = spawnProgram("servers/rpc-on-stdio.ts")
    onTestFinished(() => void child.kill("SIGKILL"))
    const connection = createMessageConnection(child.stdout, child.stdin)
    const nextState = () => new Promise((resolve) => connection.onNotification("state", resolve))
    connection.onRequest("name", () => "世界 🌍")
    connection.listen()

    expect(await connection.sendRequest("add", 1, 2)).toBe(3)
    expect(await connection.sendRequest("greet", { greeting: "héllo" })).toBe("héllo, 世界 🌍")
    await expect(connection.sendRequest("login")).rejects.toMatchObject({ code: 4001, data: { user: "ada" } })
    await expect(connection.sendRequest("none")).rejects.toMatchObject({ code: -32601 })
    await expect(connection.sendRequest("add", 1)).rejects.toMatchObject({ code: -32602 })
    await expect(connection.sendRequest("crash")).rejects.toMatchObject({ code: -32603, message: "Internal error" })

    expect(await Promise.all([nextState(), connection.sendNotification("say", "hi")])).toContain("hi")
    const source = new CancellationTokenSource()
    const waiting = connection.sendRequest("wait", source.token)
    expect(await nextState()).toBe("waiting")
    source.cancel()
    await expect(waiting).rejects.toMatchObject({ code: -32800 })

    child.stdin.end()
    expect(await once(child, "exit")).toEqual([0, null])
  })
})
