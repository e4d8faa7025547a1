/** The other side of a connection, played by the test frame by frame. */
import { Effect, Exit, Logger, Queue, Scope, Stream } from "#test/effect"
import { idle } from "#test/idle"
import { MemoryTransport, Peer, Transport } from "effect-mcp-client/jsonrpc"

export const call = (id, method, params?) => ({ jsonrpc: "2.0", id, method, params })
export const note = (method, params?) => ({ jsonrpc: "2.0", method, params })
export const reply = (id, result) => ({ jsonrpc: "2.0", id, result })
export const refusal = (id, code, message = "no", data?) => ({ jsonrpc: "2.0", id, error: { code, message, data } })

export const take = (stream, count) => Stream.runCollect(Stream.take(stream, count))

export const makeOtherSide = Effect.gen(function* () {
  const [transport, theirs] = yield* MemoryTransport.makePair
  const frames = yield* Queue.unbounded<string>()
  const scope = yield* Effect.acquireRelease(Scope.make(), (scope) => Scope.close(scope, Exit.void))
  const connection = yield* theirs
    .open({ name: "test", maxFrameBytes: Infinity, receive: (frame) => Queue.offerUnsafe(frames, frame) })
    .pipe(Scope.provide(scope))
  return {
    transport,
    send: (...sent) => connection.write(sent.map((it) => (typeof it === "string" ? it : JSON.stringify(it)))),
    next: Effect.map(Queue.take(frames), (text) => JSON.parse(text)),
    /** Whatever has been sent once nothing more can happen. */
    rest: Effect.andThen(idle, Queue.clear(frames)).pipe(Effect.map((texts) => texts.map((text) => JSON.parse(text)))),
    hangUp: Scope.close(scope, Exit.void),
    closed: connection.closed
  }
})

export const peerOn = (transport, options?) => Effect.provideService(Peer.make(options), Transport.Transport, transport)

/** A peer, and its other side. `start` makes a call and waits until it has been sent. */
export const scripted = (options?, extra = {}) =>
  Effect.gen(function* () {
    const other = yield* makeOtherSide
    const peer = yield* peerOn({ ...other.transport, ...extra }, options)
    const start = (...args) => Effect.tap(Effect.forkChild(peer.request(...args)), other.next)
    return { ...other, peer, start }
  })

/** Runs a test with a list of what is logged meanwhile. */
export const withLogs = (test) =>
  Effect.suspend(() => {
    const logs: Array<string> = []
    const logger = Logger.map(Logger.formatLogFmt, (line) => logs.push(line))
    return Effect.provide(test(logs), Logger.layer([logger]))
  })
