/** What the host and the launcher of a confined server tell each other. */
import type { Terms } from "#jsonrpc/process/confinement"

/** It travels in a variable, since other users can read a process's arguments. */
export interface Plan extends Terms {
  readonly words: ReadonlyArray<string>
  readonly env: Readonly<Record<string, string>>
}

export const planVariable = "EFFECT_MCP_CLIENT_SANDBOX"

/** The exit codes by which the launcher says that the server never ran. */
export const exits = { notConfined: 213, notFound: 214 } as const
