import type { StandardCommand } from "@effect/platform/Command"

/** What a command runs. */
export const programOf = ({ args, command, shell }: StandardCommand) => ({ command, args, shell })
