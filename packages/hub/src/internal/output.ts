/** What a hub's servers write: their logs, stderr and diagnostics. Following these is no use of a server. */
import * as Effect from "#effect/Effect"
import type { Fiber } from "#effect/Fiber"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import { interruptUnsafe } from "#major/fiber"
import * as Broadcast from "#base/broadcast"
import { Opaque } from "#base/opaque"
import { seeingTransport } from "#client/context/look"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { McpClient } from "effect-mcp-client/McpClient"
import type { Diagnostic, LogMessage, McpHub, StderrLine } from "./types.js"

export interface Follower {
  /** Passes on what a client tells for as long as its scope is open, and its stderr even if it never connects. */
  readonly follow: <E, R>(connect: Effect.Effect<McpClient, E, R>) => Effect.Effect<McpClient, E, R | Scope>
  /** Lets go of a server that has left the hub. */
  readonly end: () => void
}

export interface Output {
  readonly streams: Pick<McpHub, "diagnostics" | "logs" | "stderr">
  readonly followerOf: (server: string) => Follower
  readonly end: () => void
}

const passOn = <A>(stream: Stream.Stream<A>, publish: (item: A) => void) =>
  Effect.interruptible(Stream.runForEach(stream, (item) => Effect.sync(() => publish(item))))

export const make = (): Output => {
  const logs = Broadcast.make<LogMessage>({ replay: true })
  const stderr = Broadcast.make<StderrLine>({ replay: true })
  const diagnostics = Broadcast.make<Diagnostic>({ replay: true })

  const followerOf = (server: string): Follower => {
    /** A transport repeats its recent lines to each reader, so one that serves several clients is read once for them all. */
    const readers = new Map<Transport, { clients: number; fiber?: Fiber<void> }>()
    let hasEnded = false
    const dropUnused = () => {
      for (const [transport, { clients, fiber }] of readers) {
        if (clients === 0 && readers.delete(transport)) interruptUnsafe(fiber)
      }
    }
    const read = (transport: Transport) =>
      Effect.gen(function* () {
        // An idle server would otherwise hold on to its last transport, and all that this has seen.
        if (!transport.stderr) return
        const reader = readers.get(transport) ?? { clients: 0 }
        readers.set(transport, reader)
        reader.clients++
        dropUnused()
        yield* Effect.addFinalizer(() => Effect.sync(() => --reader.clients === 0 && hasEnded && dropUnused()))
        if (reader.fiber) return
        reader.fiber = yield* Effect.forkDetach(passOn(transport.stderr, (line) => stderr.publish({ server, line })))
      })
    return {
      follow: (connect) =>
        Effect.tap(
          seeingTransport(connect, (transport) => Effect.uninterruptible(read(transport))),
          (client) =>
            Effect.gen(function* () {
              // These two end when the client closes, once they have given all that they hold.
              yield* Effect.forkDetach(
                passOn(client.logs, (message) => logs.publish(Object.assign({}, message, { server })))
              )
              yield* Effect.forkDetach(passOn(client.diagnostics, (event) => diagnostics.publish({ ...event, server })))
              yield* read(client[Opaque].context.transport)
            }).pipe(Effect.uninterruptible)
        ),
      end: () => {
        hasEnded = true
        dropUnused()
      }
    }
  }

  return {
    streams: { logs: logs.stream, stderr: stderr.stream, diagnostics: diagnostics.stream },
    followerOf,
    end: () => [logs, stderr, diagnostics].forEach(({ end }) => end())
  }
}
