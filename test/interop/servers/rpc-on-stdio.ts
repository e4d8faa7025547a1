// Our server role on the program's own stdio.
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as NodeSink from "@effect/platform-node/NodeSink"
import * as NodeStream from "@effect/platform-node/NodeStream"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as Schema from "effect/Schema"
import { Framing, Method, Router, RpcServer, StreamTransport } from "../../../packages/jsonrpc/src/index.js"

class Expired extends Schema.TaggedError<Expired>()("Expired", { user: Schema.String }) {}

const Add = Method.request("add", { params: Schema.Tuple(Schema.Number, Schema.Number), result: Schema.Number })
const Greet = Method.request("greet", { params: Schema.Struct({ greeting: Schema.String }), result: Schema.String })
const Name = Method.request("name", { result: Schema.String })

const router = Router.empty.pipe(
  Router.handle(Add, ([a, b]) => Effect.succeed(a + b)),
  Router.handle(Greet, ({ greeting }, client) => Effect.map(client.request(Name), (name) => `${greeting}, ${name}`)),
  Router.handle(Method.request("login", { errors: { 4001: Expired } }), () => new Expired({ user: "ada" })),
  Router.handle(Method.request("crash"), () => Effect.die("a detail")),
  Router.handle(Method.request("wait"), (_, client) =>
    Effect.zipRight(client.notify("state", ["waiting"]), Effect.never)
  ),
  Router.handle(Method.notification("say", { params: Schema.Tuple(Schema.String) }), (text, client) =>
    client.notify("state", text)
  )
)

RpcServer.serve(router).pipe(
  Effect.provide([
    StreamTransport.layer({ input: NodeStream.stdin, output: NodeSink.stdout, framing: Framing.contentLength }),
    Logger.replace(Logger.defaultLogger, Logger.withConsoleError(Logger.logfmtLogger))
  ]),
  NodeRuntime.runMain({ disablePrettyLogger: true })
)
