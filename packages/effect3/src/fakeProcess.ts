/** The platform's services and errors, made from the parts of a fake process. */
import * as Command from "@effect/platform/Command"
import * as CommandExecutor from "@effect/platform/CommandExecutor"
import type { Signal } from "@effect/platform/CommandExecutor"
import { type PlatformError, SystemError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import * as Inspectable from "effect/Inspectable"
import type { Scope } from "effect/Scope"
import type * as Sink from "effect/Sink"
import type * as Stream from "effect/Stream"

export interface Parts {
  readonly pid: number
  /** Waits for the end, and gives the exit code or the signal. */
  readonly exited: Effect.Effect<number | Signal>
  readonly isRunning: Effect.Effect<boolean>
  readonly kill: (signal: Signal) => Effect.Effect<void, PlatformError>
  readonly stdin: Sink.Sink<void, Uint8Array, never, PlatformError>
  readonly stdout: Stream.Stream<Uint8Array>
  readonly stderr: Stream.Stream<Uint8Array>
}

export const systemError = (
  method: string,
  reason: "NotFound" | "PermissionDenied" | "Unknown",
  description?: string
): PlatformError => new SystemError({ module: "Command", method, reason, description })

export const makeSpawner = (
  spawn: (command: Command.StandardCommand) => Effect.Effect<CommandExecutor.Process, PlatformError, Scope>
): CommandExecutor.CommandExecutor => CommandExecutor.makeExecutor((command) => spawn(Command.flatten(command)[0]))

export const makeHandle = ({ exited, kill, pid, ...rest }: Parts): CommandExecutor.Process => ({
  ...Inspectable.BaseProto,
  ...rest,
  [CommandExecutor.ProcessTypeId]: CommandExecutor.ProcessTypeId,
  toJSON: () => ({ _id: "FakeProcess", pid }),
  pid: CommandExecutor.ProcessId(pid),
  exitCode: Effect.flatMap(exited, (how) =>
    typeof how === "number"
      ? Effect.succeed(CommandExecutor.ExitCode(how))
      : Effect.fail(systemError("exitCode", "Unknown", `Process interrupted due to receipt of signal: ${how}`))
  ),
  kill: (signal = "SIGTERM") => kill(signal)
})
