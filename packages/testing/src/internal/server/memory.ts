/** The way to a fake server with no wire. */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as FiberSet from "#effect/FiberSet"
import * as Scope from "#effect/Scope"
import { interruptUnsafe } from "#major/fiber"
import type { Accept, Endpoint } from "#server/connection"
import * as MemoryTransport from "effect-mcp-client/jsonrpc/MemoryTransport"
import type { TransportError } from "effect-mcp-client/jsonrpc/RpcError"
import type * as Transport from "effect-mcp-client/jsonrpc/Transport"

/** Opens a connection in memory, and gives the client's end. */
export const open = (
  options: Transport.OpenOptions,
  accept: Accept
): Effect.Effect<Transport.Connection, TransportError, Scope.Scope> =>
  Effect.gen(function* () {
    const [near, far] = yield* MemoryTransport.makePair
    const handlers = yield* FiberSet.make()
    const fork = yield* FiberSet.runtime(handlers)()
    const scope = yield* Scope.fork(yield* Effect.scope)
    yield* Scope.addFinalizer(
      scope,
      Effect.sync(() => {
        endpoint.end()
        for (const fiber of handlers) interruptUnsafe(fiber)
      })
    )
    const receive: Transport.OpenOptions["receive"] = (frame) => typeof frame === "string" && fork(endpoint.read(frame))
    const own = yield* Scope.provide(far.open({ name: "client", maxFrameBytes: Infinity, receive }), scope)
    const endpoint: Endpoint = accept(
      (text) => (own._tag === "Duplex" ? own.write([text]) : Effect.void),
      Effect.uninterruptible(Scope.close(scope, Exit.void))
    )
    return yield* near.open(options)
  })
