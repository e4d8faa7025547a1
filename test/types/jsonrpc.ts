/** What methods, peers, routers and servers need, give and fail with. */
import type { Socket, SocketServer } from "@effect/platform"
import { Context, Effect, type Either, type Layer, Schema, type Scope, type Stream } from "effect"
import {
  Method,
  Peer,
  Router,
  type RpcError,
  RpcServer,
  SocketTransport,
  type Transport
} from "effect-mcp-client/jsonrpc"
import { typeOf } from "./exact.js"

class Expired extends Schema.TaggedError<Expired>()("Expired", {}) {}
class Db extends Context.Tag("Db")<Db, number>() {}
class Feed extends Context.Tag("Feed")<Feed, string>() {}
type Failure = RpcError.RpcError

const Add = Method.request("add", { params: Schema.Tuple(Schema.Number, Schema.Number), result: Schema.Number })
const Login = Method.request("login", { result: Schema.Date, errors: { 4001: Expired } })
const Tick = Method.notification("tick", { params: Schema.Struct({ n: Schema.Number }) })

declare const peer: Peer.Peer

// @ts-expect-error the check itself can fail
typeOf(peer.request(Add, [1, 2])).is<Effect.Effect<string, Failure>>()

typeOf(peer.request(Add, [1, 2])).is<Effect.Effect<number, Failure>>()
typeOf(peer.request(Login)).is<Effect.Effect<Date, Expired | Failure>>()
typeOf(peer.request("any", { a: 1 })).is<Effect.Effect<unknown, Failure>>()
typeOf(peer.subscribe(Tick)).is<Effect.Effect<Stream.Stream<{ readonly n: number }>, never, Scope.Scope>>()
typeOf(peer.batch([Method.call(Add, [1, 2]), Method.call(Login), Method.call(Tick, { n: 1 })])).is<
  Effect.Effect<
    readonly [Either.Either<number, Failure>, Either.Either<Date, Expired | Failure>, Either.Either<void, Failure>]
  >
>()

export const calls = [
  // @ts-expect-error params of another type
  peer.request(Add, [1, "2"]),
  // @ts-expect-error params left out
  peer.request(Add),
  // @ts-expect-error params left out of a batch
  Method.call(Add),
  // @ts-expect-error a notification has no reply
  peer.request(Tick, { n: 1 }),
  // @ts-expect-error a request is not a notification
  peer.notify(Add, [1, 2])
]

const router = Router.empty.pipe(
  Router.handle(Add, ([a, b]) => Effect.map(Db, (n) => a + b + n)),
  Router.handle(Login, () => new Expired()),
  Router.handle(Tick, ({ n }, client) => Effect.forkScoped(client.notify(Tick, { n })))
)
typeOf(router).is<Router.Router<Db | Scope.Scope>>()

export const handlers = [
  // @ts-expect-error a result of another type
  Router.handle(Router.empty, Add, () => Effect.succeed("3")),
  // @ts-expect-error an error that the method does not declare
  Router.handle(Router.empty, Add, () => new Expired())
]

typeOf(Peer.layer()).is<Layer.Layer<Peer.Peer, RpcError.TransportError, Transport.Transport>>()
typeOf(Peer.layer({ router })).is<Layer.Layer<Peer.Peer, RpcError.TransportError, Transport.Transport | Db>>()
typeOf(RpcServer.layer(router, { onConnect: () => Feed })).is<
  Layer.Layer<never, never, SocketServer.SocketServer | Db | Feed>
>()
typeOf(SocketTransport.layerWebSocket("ws://a")).is<
  Layer.Layer<Transport.Transport, never, Socket.WebSocketConstructor>
>()
