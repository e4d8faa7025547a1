/** GraphQL subscriptions as Streams. The `Peer` brings timeouts, cancellation, size limits and typed errors. */
import { Data, Effect, type ParseResult, Schema, Stream } from "effect"
import { Method, Peer, Router, type RpcError, SocketTransport, Transport } from "effect-mcp-client/jsonrpc"
import { translate } from "./translate.js"

/** The server refused the operation, or one of its results has errors. */
export class GraphqlFailed extends Data.TaggedError("GraphqlFailed")<{ readonly errors: typeof Errors.Type }> {}

/** A `Peer` holds 1,024 events for a slow reader, and then drops the oldest. */
export class EventsLost extends Data.TaggedError("EventsLost")<{ readonly count: number }> {}

export type SubscriptionError = GraphqlFailed | EventsLost | ParseResult.ParseError | RpcError.RpcError

const Errors = Schema.Array(Schema.Struct({ message: Schema.String }))
const Result = Schema.Struct({ data: Schema.optional(Schema.Unknown), errors: Schema.optional(Errors) })
const Event = Schema.Struct({
  index: Schema.Number,
  type: Schema.Literal("next", "error", "complete"),
  payload: Schema.optional(Schema.Unknown)
})

const router = Router.handle(Router.empty, Method.notification("ping"), (_, server) => server.notify("pong"))

const dataOf = ({ payload, type }: typeof Event.Type) =>
  Effect.flatMap(Schema.decodeUnknown(Result)(type === "error" ? { errors: payload } : payload), ({ data, errors }) =>
    errors === undefined ? Effect.succeed(data) : new GraphqlFailed({ errors })
  )

/** Connects until the scope closes. */
export const connect = (url: string, options?: Pick<Peer.Options, "timeout" | "limits">) =>
  Effect.gen(function* () {
    const socket = yield* SocketTransport.makeWebSocket(url)
    const peer = yield* Effect.provideService(Peer.make({ ...options, router }), Transport.Transport, translate(socket))
    yield* peer.request("connection_init")
    let topics = 0

    /** Each run subscribes anew, and a run that stops early ends its subscription on the server. */
    const subscribe = <A, I>(
      schema: Schema.Schema<A, I>,
      query: string,
      variables?: Readonly<Record<string, unknown>>
    ): Stream.Stream<A, SubscriptionError> =>
      Stream.unwrapScoped(
        Effect.gen(function* () {
          const topic = `subscription/${topics++}`
          const events = yield* peer.subscribe(Method.notification(topic, { params: Event }))
          const request = peer.request("subscribe", { topic, payload: { query, variables } }, { timeout: Infinity })
          // A closed connection fails the stream only after the events that came before it.
          const failure = Effect.andThen(
            Effect.catchTag(request, "ConnectionClosed", () => Effect.void),
            Effect.never
          )
          return events.pipe(
            Stream.concat(Effect.flatMap(peer.closed, Effect.fail)),
            Stream.interruptWhen(failure),
            Stream.zipWithIndex,
            Stream.mapEffect(([event, expected]) =>
              event.index === expected ? Effect.succeed(event) : new EventsLost({ count: event.index - expected })
            ),
            Stream.takeWhile(({ type }) => type !== "complete"),
            Stream.mapEffect((event) => Effect.flatMap(dataOf(event), Schema.decodeUnknown(schema)))
          )
        })
      )

    return { subscribe }
  })
