/** A session's process. It listens, claims its name, connects, and undoes those in reverse when it ends. */
import * as Router from "effect-mcp-client/jsonrpc/Router"
import * as RpcServer from "effect-mcp-client/jsonrpc/RpcServer"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { McpClient } from "effect-mcp-client/McpClient"
import * as Clock from "#effect/Clock"
import * as Deferred from "#major/deferred"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as FiberSet from "#effect/FiberSet"
import * as Latch from "#major/latch"
import * as Spawner from "#effect/process/ChildProcessSpawner"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import type { SpawnerService } from "#major/process"
import { createServer } from "node:net"
import * as Failure from "../Failure.js"
import type { Platform } from "../platform.js"
import * as Client from "../server/client.js"
import * as Handover from "./handover.js"
import * as Processes from "./processes.js"
import * as Protocol from "./protocol.js"
import * as Registry from "./registry.js"
import * as Relay from "./relay.js"
import * as Socket from "./socket.js"

const listen = (address: string, router: Router.Router<Scope>) =>
  Effect.gen(function* () {
    const fork = yield* FiberSet.makeRuntime()
    const server = createServer((socket) => {
      RpcServer.serve(router, Protocol.peerOptions).pipe(
        Effect.provideService(Transport, Socket.transport("a command", Socket.quiet(socket))),
        Effect.ignore,
        Effect.ensuring(Effect.sync(() => socket.destroy())),
        Effect.interruptible,
        fork
      )
    })
    // It is left open until the process exits, so that a session that is ending is never taken for a dead one.
    yield* Effect.callback<void, Failure.Failure>((resume) => {
      server.on("error", (error) => resume(Effect.fail(Failure.file(`listen at ${address}`, error))))
      server.listen(address, () => resume(Effect.void))
    })
  })

const idleMillis = ({ leftAt, peers }: Relay.Commands, now: number) => (peers.size > 0 ? 0 : now - leftAt)

const untilIdle = (commands: Relay.Commands, limit: Duration.Duration) =>
  Effect.gen(function* () {
    commands.leftAt = yield* Clock.currentTimeMillis
    for (let left = Duration.toMillis(limit); left > 0;) {
      // A timer stands still while the machine sleeps, so the clock is read once a minute.
      yield* Effect.sleep(Math.min(left, 60_000))
      left = Duration.toMillis(limit) - idleMillis(commands, yield* Clock.currentTimeMillis)
    }
  })

/** Records the server's process, so that it can be ended even if this one is killed. */
const recording = (spawner: SpawnerService, claim: Registry.Claim): SpawnerService =>
  Spawner.make((command) =>
    Effect.tap(spawner.spawn(command), ({ pid }) => Effect.ignore(claim.recordChild(Processes.identify(pid))))
  )

const report = (outcome: Handover.Outcome) =>
  Effect.callback<void>((resume) => void process.send?.(outcome, () => resume(Effect.void)))

/** Gives the outcome that is still to be reported, if the session did not start. */
const run = (name: string, settings: Handover.Settings, stop: Latch.Latch) =>
  Effect.gen(function* () {
    const { account, idleTimeout, protocol, runHelper, target } = settings
    const client = yield* Deferred.make<McpClient>()
    const commands: Relay.Commands = { peers: new Set(), leftAt: yield* Clock.currentTimeMillis }
    let phase: "starting" | "running" | "stopping" = "starting"

    const inspect = Effect.gen(function* () {
      const status = phase === "running" ? yield* (yield* Deferred.await(client)).status.get : undefined
      const error = status?._tag === "Down" ? Failure.from(status.error).text : undefined
      const idleSeconds = Math.floor(idleMillis(commands, yield* Clock.currentTimeMillis) / 1000)
      return { version: Protocol.version, state: error === undefined ? phase : "down", error, idleSeconds } as const
    })
    const router = Relay.router(Deferred.await(client), commands, {
      ...target,
      digest: Handover.digestOf(settings)
    }).pipe(
      Router.handle(Protocol.Inspect, () => inspect),
      Router.handle(Protocol.Stop, () => stop.open)
    )

    const address = yield* Registry.makeAddress
    yield* listen(address, router)
    const claim = yield* Registry.claim(name, {
      address,
      server: target.name,
      process: Processes.identify(process.pid)
    })
    if (claim === undefined) return yield* Effect.succeed<Handover.Outcome>({ _tag: "Taken" })

    const flags = { account, protocol, runHelper, noBrowser: true, verbose: false }
    const options = { mayLogIn: false, onElicit: Relay.decline(commands), orphanTimeout: Duration.infinity }
    const mcp = yield* Client.connect(target, flags, options).pipe(
      Effect.updateService(Spawner.ChildProcessSpawner, (spawner) => recording(spawner, claim))
    )
    yield* Effect.addFinalizer(() => Effect.sync(() => (phase = "stopping")))
    yield* Effect.forkScoped(Stream.runForEach(Client.warnings(mcp), (text) => Relay.tell(commands, text)))
    yield* Deferred.succeed(client, mcp)
    phase = "running"
    process.removeAllListeners("disconnect")
    yield* report({ _tag: "Started" })
    return yield* Effect.as(untilIdle(commands, idleTimeout), undefined)
  })

export const serve = (name: string): Effect.Effect<void, never, Platform> =>
  Effect.gen(function* () {
    const stop = Latch.makeUnsafe()
    // A start that nobody waits for any more is given up.
    process.on("disconnect", () => Latch.openUnsafe(stop))
    if (!process.connected) return
    const outcome = yield* Effect.callback<string>((resume) => {
      process.once("message", (text) => resume(Effect.succeed(String(text))))
    }).pipe(
      Effect.flatMap((text) => Effect.scoped(run(name, Handover.decode(text), stop))),
      Effect.mapError(Failure.from),
      Effect.catch(({ kind, text = "" }) => Effect.succeed<Handover.Outcome>({ _tag: "Failed", kind, text })),
      Effect.raceFirst(Effect.as(stop.await, undefined))
    )
    if (outcome !== undefined) yield* report(outcome)
  })
