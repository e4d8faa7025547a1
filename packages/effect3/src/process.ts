/** Child processes: `Command` and `CommandExecutor`. */
import type { Description, ExitStatus, Program, Refusal } from "#common/process"
import * as Command from "@effect/platform/Command"
import type { CommandExecutor, Process, Signal } from "@effect/platform/CommandExecutor"
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Scope } from "effect/Scope"
import { reasonOf } from "./platformError.js"

export type { Command, StandardCommand } from "@effect/platform/Command"
export {
  CommandExecutor as Spawner,
  type CommandExecutor as SpawnerService,
  type Process as Handle,
  type Signal
} from "@effect/platform/CommandExecutor"

export const make = (file: string, args: ReadonlyArray<string>, cwd?: string): Command.Command =>
  cwd === undefined ? Command.make(file, ...args) : Command.workingDirectory(Command.make(file, ...args), cwd)

/** How a user writes this command, for advice in an error. */
export const sourceOf = (...words: ReadonlyArray<string>): string =>
  `Command.make(${words.map((word) => JSON.stringify(word)).join(", ")})`

export const describe = (command: Command.Command): Description<Signal> => {
  const [first] = Command.flatten(command)
  return {
    command: first.command,
    args: first.args,
    shell: first.shell,
    cwd: Option.getOrUndefined(first.cwd),
    env: [...first.env],
    secrets: [],
    isPipeline: command._tag === "PipedCommand",
    isRedirected: first.stdin !== "pipe" || first.stdout !== "pipe",
    inheritsStderr: first.stderr === "inherit"
  }
}

/** A command with another program, exactly this environment, and a pipe for each of its three streams. */
export const rewrite = (
  command: Command.Command,
  program: Program,
  env: Readonly<Record<string, string>>
): Command.Command =>
  make(program.command, program.args, describe(command).cwd).pipe(
    Command.runInShell(program.shell),
    Command.env(env, { extendEnv: false })
  )

export const spawn = (
  spawner: CommandExecutor,
  command: Command.Command
): Effect.Effect<Process, PlatformError, Scope> => spawner.start(command)

export const refusalOf = (error: PlatformError): Refusal => ({
  module: error.module,
  reason: reasonOf(error),
  description: undefined,
  cause: error.cause
})

export const kill = (process: Process, signal: Signal): Effect.Effect<void, PlatformError> => process.kill(signal)

/** Death by a signal is an error that names the signal only in its text. */
export const exitStatus = (process: Process): Effect.Effect<ExitStatus> =>
  Effect.match(process.exitCode, {
    onSuccess: (exitCode) => ({ exitCode }),
    onFailure: (error) => ({ signal: /SIG[A-Z0-9]+$/.exec(error.message)?.[0] ?? "a signal" })
  })
