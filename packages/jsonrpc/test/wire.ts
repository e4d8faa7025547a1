/** The other side of a connection, played by the test frame by frame. */
import { Chunk, Effect, Exit, Logger, Queue, Scope, Stream } from "effect"
import { MemoryTransport, Peer, Transport } from "effect-mcp-client/jsonrpc"

export const call = (id, method, params?) => ({ jsonrpc: "2.0", id, method, params })
export const note = (method, params?) => ({ jsonrpc: "2.0", method, params })
export const reply = (id, result) => ({ jsonrpc: "2.0", id, result })
export const refusal = (id, code, message = "no", data?) => ({ jsonrpc: "2.0", id, error: { code, message, data } })

/** Lets every fiber that can run do so. No time passes. */
export const settle = Effect.repeatN(Effect.yieldNow(), 50)

export const take = (stream, count) => Effect.map(Stream.runCollect(Stream.take(stream, count)), Chunk.toArray)

export const makeWire = Effect.gen(function* () {
  const [transport, theirs] = yield* MemoryTransport.makePair
  const frames = yield* Queue.unbounded<string>()
  const scope = yield* Effect.acquireRelease(Scope.make(), (scope) => Scope.close(scope, Exit.void))
  const connection = yield* theirs
    .open({ name: "test", maxFrameBytes: Infinity, receive: (frame) => Queue.unsafeOffer(frames, frame) })
    .pipe(Scope.extend(scope))
  return {
    transport,
    send: (...sent) => connection.write(sent.map((it) => (typeof it === "string" ? it : JSON.stringify(it)))),
    next: Effect.map(Queue.take(frames), (text) => JSON.parse(text)),
    /** Whatever has been sent once nothing more can happen. */
    rest: Effect.zipRight(settle, Queue.takeAll(frames)).pipe(
      Effect.map((texts) => Chunk.toArray(texts).map((text) => JSON.parse(text)))
    ),
    hangUp: Scope.close(scope, Exit.void),
    closed: connection.closed
  }
})

export const peerOn = (transport, options?) => Effect.provideService(Peer.make(options), Transport.Transport, transport)

/** A peer, and the wire to it. `start` makes a call and waits until it has been sent. */
export const scripted = (options?, extra = {}) =>
  Effect.gen(function* () {
    const wire = yield* makeWire
    const peer = yield* peerOn({ ...wire.transport, ...extra }, options)
    const start = (...args) => Effect.zipLeft(Effect.fork(peer.request(...args)), wire.next)
    return { ...wire, peer, start }
  })

/** Runs a test with a list of what is logged meanwhile. */
export const withLogs = (test) =>
  Effect.suspend(() => {
    const logs: Array<string> = []
    const logger = Logger.map(Logger.stringLogger, (line) => logs.push(line))
    return Effect.provide(test(logs), Logger.replace(Logger.defaultLogger, logger))
  })
