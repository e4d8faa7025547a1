import type { StandardCommand } from "effect/process/ChildProcess"

/** What a command runs. */
export const programOf = ({ args, command, options }: StandardCommand) => ({ command, args, shell: options.shell })
