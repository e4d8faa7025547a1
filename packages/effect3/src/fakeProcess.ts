/** The platform's services and errors, made from the parts of a fake process. */
import type { Parts } from "#common/process"
import * as Command from "@effect/platform/Command"
import * as CommandExecutor from "@effect/platform/CommandExecutor"
import type { Signal } from "@effect/platform/CommandExecutor"
import { type PlatformError, SystemError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import * as Inspectable from "effect/Inspectable"
import type { Scope } from "effect/Scope"

export const systemError = (
  method: string,
  reason: "NotFound" | "PermissionDenied" | "Unknown",
  description?: string
): PlatformError => new SystemError({ module: "Command", method, reason, description })

export const makeSpawner = (
  spawn: (command: Command.StandardCommand) => Effect.Effect<CommandExecutor.Process, PlatformError, Scope>
): CommandExecutor.CommandExecutor => CommandExecutor.makeExecutor((command) => spawn(Command.flatten(command)[0]))

export const makeHandle = ({ exited, kill, pid, ...rest }: Parts<Signal>): CommandExecutor.Process => ({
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
