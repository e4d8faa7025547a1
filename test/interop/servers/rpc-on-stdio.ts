// Our server role on the program's own stdio.
import { ownStdio, runMain } from "#test/program"
import { Effect, Schema } from "#test/effect"
import { Framing, Method, Router, RpcServer, StreamTransport } from "effect-mcp-client/jsonrpc"

class Expired extends Schema.TaggedError<Expired>()("Expired", { user: Schema.String }) {}

const Add = Method.request("add", { params: Schema.Tuple([Schema.Number, Schema.Number]), result: Schema.Number })
const Greet = Method.request("greet", { params: Schema.Struct({ greeting: Schema.String }), result: Schema.String })
const Name = Method.request("name", { result: Schema.String })

const router = Router.empty.pipe(
  Router.handle(Add, ([a, b]) => Effect.succeed(a + b)),
  Router.handle(Greet, ({ greeting }, client) => Effect.map(client.request(Name), (name) => `${greeting}, ${name}`)),
  Router.handle(Method.request("login", { errors: { 4001: Expired } }), () => new Expired({ user: "ada" })),
  Router.handle(Method.request("crash"), () => Effect.die("a detail")),
  Router.handle(Method.request("wait"), (_, client) =>
    Effect.andThen(client.notify("state", ["waiting"]), Effect.never)
  ),
  Router.handle(Method.notification("say", { params: Schema.Tuple([Schema.String]) }), (text, client) =>
    client.notify("state", text)
  )
)

runMain(
  Effect.flatMap(ownStdio, (stdio) =>
    Effect.provide(RpcServer.serve(router), StreamTransport.layer({ ...stdio, framing: Framing.contentLength }))
  )
)
