/** The other side: a `graphql-ws` server on loopback. */
import { Effect } from "effect"
import { buildSchema } from "graphql"
import { useServer } from "graphql-ws/use/ws"
import { once } from "node:events"
import type { AddressInfo } from "node:net"
import { WebSocketServer } from "ws"

const schema = buildSchema(`
  type Query { ready: Boolean }
  type Subscription { countdown(from: Int!): Int! }
`)

export type Countdown = (args: { readonly from: number }) => AsyncIterable<{ readonly countdown: number }>

export const countdown: Countdown = async function* ({ from }) {
  for (let left = from; left > 0; left--) yield { countdown: left }
}

/** Listens until the scope closes. */
export const serve = (countdown: Countdown) =>
  Effect.gen(function* () {
    const sockets = new WebSocketServer({ host: "127.0.0.1", port: 0 })
    const server = useServer({ schema, roots: { subscription: { countdown } } }, sockets)
    yield* Effect.addFinalizer(() => Effect.promise(async () => server.dispose()))
    yield* Effect.tryPromise(() => once(sockets, "listening"))
    // A server that listens on a port has this kind of address.
    return { url: `ws://127.0.0.1:${(sockets.address() as AddressInfo).port}`, sockets }
  })
