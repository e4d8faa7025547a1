/** One client on one channel, such as stdio. */
import * as Effect from "#effect/Effect"
import * as FiberSet from "#effect/FiberSet"
import { within } from "#base/grace"
import { type Accept, type Endpoint, textOf } from "#server/connection"
import * as Latch from "#major/latch"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import { ConnectionClosed, ConnectionFailed, type TransportError } from "effect-mcp-client/jsonrpc/RpcError"
import type { OpenOptions, Transport } from "effect-mcp-client/jsonrpc/Transport"

/** The size of a client's largest message, and of all that it may leave unread. */
export const maxBytes = 64 * 1024 * 1024

/** How long the requests under way have for their replies, once the client has closed its side. */
const lastReplies = "2 seconds"

export const serve = (transport: Transport, accept: Accept): Effect.Effect<void, TransportError> =>
  Effect.gen(function* () {
    const [handlers, isBehind] = [yield* FiberSet.make(), Latch.makeUnsafe()]
    const fork = yield* FiberSet.runtime(handlers)()
    const unsent: Array<string> = []
    let [size, isWriting] = [0, true]
    let writeAll: (frames: ReadonlyArray<string>) => Effect.Effect<void, unknown> = () => Effect.void

    /** What is sent during one write goes out together in the next. */
    const flush: Effect.Effect<void> = Effect.suspend(() => {
      isWriting = unsent.length > 0
      size = 0
      return isWriting ? Effect.flatMap(Effect.ignore(writeAll(unsent.splice(0))), () => flush) : Effect.void
    })
    const write = (text: string) =>
      Effect.sync(() => {
        if (size > maxBytes) return Latch.openUnsafe(isBehind)
        unsent.push(text)
        size += text.length
        if (isWriting) return
        isWriting = true
        fork(flush)
      })
    const endpoint: Endpoint = accept(write, Effect.void)
    yield* Effect.addFinalizer(() => Effect.sync(endpoint.end))
    const tooLarge = textOf(Rpc.error(null, Rpc.invalidRequest("The message is over 64 MiB")))
    const receive: OpenOptions["receive"] = (frame) =>
      fork(typeof frame === "string" ? endpoint.read(frame) : write(tooLarge))

    const connection = yield* transport.open({ name: "client", maxFrameBytes: maxBytes, receive })
    if (connection._tag !== "Duplex")
      return yield* new ConnectionFailed({
        server: transport.name,
        reason: "a gateway is served over HTTP by its `http`"
      })
    writeAll = connection.write
    fork(flush)
    const tooSlow = Effect.flatMap(
      isBehind.await,
      () => new ConnectionClosed({ server: "client", reason: "it has left 64 MiB unread" })
    )
    yield* Effect.raceFirst(connection.closed, tooSlow)
    yield* within(FiberSet.awaitEmpty(handlers), lastReplies)
  }).pipe(Effect.scoped)
