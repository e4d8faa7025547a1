/** The platform's services and errors, made from the parts of a fake process. */
import type { Parts } from "#common/process"
import * as Effect from "effect/Effect"
import { type PlatformError, systemError as make } from "effect/PlatformError"
import type { Signal, StandardCommand } from "effect/process/ChildProcess"
import * as Spawner from "effect/process/ChildProcessSpawner"
import type { Scope } from "effect/Scope"
import * as Sink from "effect/Sink"
import * as Stream from "effect/Stream"
import { firstOf, type SpawnerService } from "./process.js"

export const systemError = (
  method: string,
  reason: "NotFound" | "PermissionDenied" | "Unknown",
  description?: string
): PlatformError => make({ _tag: reason, module: "ChildProcess", method, description })

export const makeSpawner = (
  spawn: (command: StandardCommand) => Effect.Effect<Spawner.ChildProcessHandle, PlatformError, Scope>
): SpawnerService => Spawner.make((command) => spawn(firstOf(command)))

export const makeHandle = ({ exited, kill, pid, ...rest }: Parts<Signal>): Spawner.ChildProcessHandle =>
  Spawner.makeHandle({
    ...rest,
    pid: Spawner.ProcessId(pid),
    exitStatus: Effect.map(exited, (how) =>
      typeof how === "number" ? { _tag: "Exited", code: Spawner.ExitCode(how) } : { _tag: "Signaled", signal: how }
    ),
    exitCode: Effect.flatMap(exited, (how) =>
      typeof how === "number"
        ? Effect.succeed(Spawner.ExitCode(how))
        : Effect.fail(systemError("exitCode", "Unknown", `The process was ended by ${how}`))
    ),
    kill: (options) => kill(options?.killSignal ?? "SIGTERM"),
    all: Stream.merge(rest.stdout, rest.stderr),
    getInputFd: () => Sink.drain,
    getOutputFd: () => Stream.empty,
    unref: Effect.succeed(Effect.void)
  })
