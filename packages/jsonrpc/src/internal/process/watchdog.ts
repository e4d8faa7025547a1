/**
 * Ends process groups when this process dies without closing their scopes. No code of ours runs after a signal such as
 * SIGKILL, so the work falls to one `sh` that waits on a pipe. The servers of one spawner share it, and it lives only
 * while one of them does. A server runs just as well if the watchdog cannot start.
 */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Fiber from "#effect/Fiber"
import * as Scope from "#effect/Scope"
import * as Deferred from "#major/deferred"
import * as Process from "#major/process"
import { within } from "#base/grace"
import * as Platform from "#base/platform"
import * as Framing from "../../Framing.js"
import * as Pump from "../pump.js"
import type { Graces } from "./shutdown.js"
import * as Script from "./watchdogScript.js"

interface Watchdog {
  /** Sends a line about a process, and waits until it has been dealt with. */
  readonly tell: (pid: number, line: string) => Effect.Effect<void>
  readonly stop: Effect.Effect<void>
}

interface Shared {
  readonly started: Deferred.Deferred<Watchdog>
  users: number
}

const bySpawner = new WeakMap<Process.SpawnerService, Shared>()

/** The limit on each wait for the watchdog, which normally takes a millisecond or two. */
const answerGrace = "1 second"

const name = "watchdog"

const absent: Watchdog = { tell: () => Effect.void, stop: Effect.void }

const start = (spawner: Process.SpawnerService, onExit: () => void): Effect.Effect<Watchdog> =>
  Effect.gen(function* () {
    const { env } = Platform.current()
    const program = { command: "/bin/sh", args: ["-c", Script.script, name, `${Platform.pid()}`], shell: false }
    const command = Process.rewrite(Process.make(program.command, []), program, { PATH: env.PATH ?? "/usr/bin:/bin" })
    const scope = yield* Scope.make()
    const release = Effect.forkDetach(Scope.close(scope, Exit.void))
    const spawned = yield* Effect.exit(Scope.provide(Process.spawn(spawner, command), scope))
    if (Exit.isFailure(spawned)) return yield* Effect.as(release, absent)

    const { stdin, stdout } = spawned.value
    const echoes = new Map<unknown, Deferred.Deferred<void>>()
    const receive = (frame: Framing.Frame): void => {
      const echo = echoes.get(frame)
      if (echo) Deferred.doneUnsafe(echo, Effect.void)
    }
    const pipes = { input: stdout, output: stdin, framing: Framing.lines }
    const pump = yield* Scope.provide(Pump.make(pipes, { name, maxFrameBytes: 64, receive }), scope)
    const exited = Process.exitStatus(spawned.value)
    yield* Effect.asVoid(Scope.provide(Pump.background(Effect.map(exited, onExit)), scope))

    return {
      tell: (pid, line) =>
        Effect.gen(function* () {
          const echo = yield* Deferred.make<void>()
          echoes.set(`${pid}`, echo)
          const told = Effect.ignore(Effect.andThen(pump.write([line]), Deferred.await(echo)))
          yield* within(Effect.raceFirst(told, exited), answerGrace)
          echoes.delete(`${pid}`)
        }),
      stop: Effect.gen(function* () {
        yield* pump.endOutput(Pump.closedLocally(name))
        yield* within(exited, answerGrace)
        yield* within(Fiber.await(yield* release), answerGrace)
      })
    }
  })

const acquire = (spawner: Process.SpawnerService): Effect.Effect<Watchdog, never, Scope.Scope> =>
  Effect.gen(function* () {
    const started = yield* Deferred.make<Watchdog>()
    const shared = bySpawner.get(spawner) ?? { started, users: 0 }
    const retire = (): void => {
      if (bySpawner.get(spawner) === shared) bySpawner.delete(spawner)
    }
    bySpawner.set(spawner, shared)
    if (shared.users++ === 0) yield* Deferred.succeed(started, yield* start(spawner, retire))
    const watchdog = yield* Deferred.await(shared.started)
    yield* Effect.addFinalizer(() =>
      Effect.suspend(() => {
        if (--shared.users > 0) return Effect.void
        retire()
        return watchdog.stop
      })
    )
    return watchdog
  })

/** Has the group of a process watched until the scope closes, if it is a group on this machine. */
export const watch = (
  spawner: Process.SpawnerService,
  pid: number,
  graces: Graces
): Effect.Effect<void, never, Scope.Scope> =>
  Effect.gen(function* () {
    if (!Platform.hasGroup(pid)) return
    const watchdog = yield* acquire(spawner)
    yield* Effect.addFinalizer(() => watchdog.tell(pid, Script.forget(pid)))
    yield* watchdog.tell(pid, Script.watch(pid, graces))
  }).pipe(Effect.uninterruptible)
