import * as Command from "@effect/platform/Command"

export { type Command, env as setEnv, pipeTo, workingDirectory as setCwd } from "@effect/platform/Command"

interface Options {
  readonly cwd?: string
  readonly env?: Record<string, string>
  readonly shell?: boolean | string
  readonly stdin?: Command.Command.Input
  readonly stderr?: Command.Command.Output
}

export const make = (file: string, args: ReadonlyArray<string> = [], options: Options = {}) => {
  let command = Command.make(file, ...args)
  if (options.cwd) command = Command.workingDirectory(command, options.cwd)
  if (options.env) command = Command.env(command, options.env)
  if (options.shell) command = Command.runInShell(command, options.shell)
  if (options.stdin) command = Command.stdin(command, options.stdin)
  if (options.stderr) command = Command.stderr(command, options.stderr)
  return command
}
