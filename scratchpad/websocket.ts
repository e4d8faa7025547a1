/** A JSON-RPC server and its client over a real WebSocket, with a typed error and a notification. */
import { SocketServer } from "@effect/platform"
import { NodeRuntime, NodeSocket, NodeSocketServer } from "@effect/platform-node"
import { Console, Effect, Layer, Schema, Stream } from "effect"
import { Method, Peer, Router, RpcServer, SocketTransport } from "effect-mcp-client/jsonrpc"

class DivisionByZero extends Schema.TaggedError<DivisionByZero>()("DivisionByZero", {}) {}

const Divide = Method.request("divide", {
  params: Schema.Tuple(Schema.Number, Schema.Number),
  result: Schema.Number,
  errors: { 1: DivisionByZero }
})
const Working = Method.notification("working", { params: Schema.Struct({ on: Schema.String }) })

const router = Router.empty.pipe(
  Router.handle(Divide, ([a, b], client) =>
    b === 0 ? new DivisionByZero() : Effect.as(client.notify(Working, { on: `${a} / ${b}` }), a / b)
  )
)

const Server = RpcServer.layer(router).pipe(
  Layer.provideMerge(NodeSocketServer.layerWebSocket({ host: "127.0.0.1", port: 0 }))
)

const Client = Layer.unwrapEffect(
  Effect.map(SocketServer.SocketServer, ({ address }) => {
    const port = address._tag === "TcpAddress" ? address.port : 0
    return Layer.provide(Peer.layer(), SocketTransport.layerWebSocket(`ws://127.0.0.1:${port}`))
  })
).pipe(Layer.provide([Server, NodeSocket.layerWebSocketConstructor]))

const program = Effect.gen(function* () {
  const peer = yield* Peer.Peer
  const working = yield* peer.subscribe(Working)
  yield* Console.log("result:", yield* peer.request(Divide, [84, 2]))
  yield* Stream.runForEach(Stream.take(working, 1), ({ on }) => Console.log("notified:", on))
  yield* peer.request(Divide, [1, 0]).pipe(Effect.catchTag("DivisionByZero", ({ _tag }) => Console.log("error:", _tag)))
})

program.pipe(Effect.scoped, Effect.provide(Client), NodeRuntime.runMain)
