/** All that a page is told. A paused call stays here: the page gets its id, and what its user has to see. */
import { Effect } from "effect"
import type { McpUsers } from "effect-mcp-client/v4/sql"
import type { Account, Audited, Entry } from "./account.js"

export interface ShownTurn {
  readonly id: string
  readonly view: string | undefined
  readonly entries: ReadonlyArray<Entry>
  readonly state: "Working" | "Waiting" | "Expired" | "Done"
  readonly progress: string | undefined
  readonly waiting: McpUsers.Waiting | undefined
}

export interface ShownServer extends Omit<McpUsers.Server, "status"> {
  readonly status: McpUsers.Server["status"]["_tag"]
  readonly wants: McpUsers.Wants
  readonly error: string | undefined
}

export interface Overview {
  readonly servers: ReadonlyArray<ShownServer>
  readonly turns: ReadonlyArray<ShownTurn>
  readonly audit: ReadonlyArray<Audited>
}

const turnOf = Effect.fn(function* (account: Account, id: string) {
  const turn = yield* account.read(`turn/${id}`)
  if (turn === undefined) return []
  const { entries, phase, view } = turn
  const waiting = phase._tag === "Waiting" ? (yield* account.waiting).find((call) => call.id === phase.id) : undefined
  const isUnanswered = phase._tag === "Waiting" && phase.answer === undefined
  const state = waiting ? "Waiting" : isUnanswered ? "Expired" : phase._tag === "Done" ? "Done" : "Working"
  return [
    {
      id,
      view,
      entries,
      state,
      waiting,
      progress: phase._tag === "Running" ? phase.progress : undefined
    } satisfies ShownTurn
  ]
})

export const overviewOf = Effect.fn(function* (account: Account) {
  const turns = yield* Effect.forEach((yield* account.read("turns")) ?? [], (id) => turnOf(account, id))
  const servers = (yield* account.servers).map(({ status, ...server }): ShownServer => ({
    ...server,
    status: status._tag,
    wants: status._tag === "NeedsLogin" ? status.wants : "nothing",
    error: status._tag === "Down" ? status.error.message : undefined
  }))
  return { servers, turns: turns.flat(), audit: (yield* account.read("audit")) ?? [] } satisfies Overview
})
