/** Child processes: `ChildProcess` and `ChildProcessSpawner`. */
import type { Description, ExitStatus, Program, Refusal } from "#common/process"
import * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import * as Predicate from "effect/Predicate"
import * as ChildProcess from "effect/process/ChildProcess"
import type { Command, CommandOptions, Signal, StandardCommand } from "effect/process/ChildProcess"
import type { ChildProcessHandle, ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Redacted from "effect/Redacted"
import type { Scope } from "effect/Scope"

export type { Command, Signal, StandardCommand } from "effect/process/ChildProcess"
export { type ChildProcessHandle as Handle, ChildProcessSpawner as Spawner } from "effect/process/ChildProcessSpawner"

export type SpawnerService = ChildProcessSpawner["Service"]

export const make = (file: string, args: ReadonlyArray<string>, cwd?: string): Command =>
  ChildProcess.make(file, args, { cwd })

/** How a user writes this command, for advice in an error. */
export const sourceOf = (...words: ReadonlyArray<string>): string => {
  const [file, ...args] = words.map((word) => JSON.stringify(word))
  return `ChildProcess.make(${file}, [${args.join(", ")}])`
}

export const firstOf = (command: Command): StandardCommand =>
  command._tag === "PipedCommand" ? firstOf(command.left) : command

/** A stream is given alone, or with its settings. */
const streamOf = (option: CommandOptions["stdin" | "stdout"]): unknown =>
  (Predicate.hasProperty(option, "stream") ? option.stream : option) ?? "pipe"

const isPipe = (option: CommandOptions["stdin" | "stdout"]): boolean =>
  streamOf(option) === "pipe" || streamOf(option) === "overlapped"

export const describe = (command: Command): Description<Signal> => {
  const { args, command: file, options } = firstOf(command)
  return {
    command: file,
    args: args.map((arg) => (typeof arg === "string" ? arg : Redacted.value(arg))),
    shell: options.shell ?? false,
    cwd: options.cwd,
    env: Object.entries(options.env ?? {}),
    secrets: args.flatMap((arg) => (typeof arg === "string" ? [] : [Redacted.value(arg)])),
    isPipeline: command._tag === "PipedCommand",
    isRedirected: !isPipe(options.stdin) || !isPipe(options.stdout),
    inheritsStderr: streamOf(options.stderr) === "inherit",
    killSignal: options.killSignal,
    forceKillAfter: options.forceKillAfter
  }
}

/** A command with another program, exactly this environment, and a pipe for each of its three streams. */
export const rewrite = (command: Command, program: Program, env: Readonly<Record<string, string>>): Command => {
  const { options } = firstOf(command)
  // Closing stdin is the first step of a shutdown, so `endOnDone` cannot be turned off.
  const stdin = streamOf(options.stdin) === "overlapped" ? "overlapped" : "pipe"
  const settings = { shell: program.shell, env, extendEnv: false, stdin, stderr: "pipe" } as const
  return ChildProcess.make(program.command, program.args, { ...options, ...settings })
}

export const spawn = (
  spawner: SpawnerService,
  command: Command
): Effect.Effect<ChildProcessHandle, PlatformError, Scope> => spawner.spawn(command)

export const refusalOf = ({ reason }: PlatformError): Refusal => ({
  module: reason.module,
  reason: reason._tag,
  // Only this kind is worded without the arguments.
  description: reason._tag === "BadArgument" ? reason.description : undefined,
  cause: reason.cause
})

export const kill = (process: ChildProcessHandle, killSignal: Signal): Effect.Effect<void, PlatformError> =>
  process.kill({ killSignal })

export const exitStatus = (process: ChildProcessHandle): Effect.Effect<ExitStatus> =>
  Effect.match(process.exitStatus, {
    onSuccess: (status) => (status._tag === "Exited" ? { exitCode: status.code } : { signal: status.signal }),
    onFailure: () => ({ signal: "a signal" })
  })
