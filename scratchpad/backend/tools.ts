/** The way of every call, a model's or a view's: pins, then approval, then the rate limit and the audit log. */
import { Clock, Effect } from "effect"
import { McpApps, McpToolPins, McpToolSource } from "effect-mcp-client/v4"
import { KeyValueStore } from "effect/persistence"
import { type Account, type Audited, Refused } from "./account.js"

const callsPerMinute = 30
const maxAudited = 200

/** A name is the server's own claim, so only everyone's servers, which are trusted, have tools that run unasked. */
const always = [{ server: "notes", tool: "list_*" }]

/** A call that waits passes its hooks again at each step. `id` is the same at all of them, so it counts once. */
const audited = <A extends { readonly isError?: boolean | undefined }, E>(
  account: Account,
  id: string,
  tool: string,
  run: Effect.Effect<A, E>
) =>
  Effect.gen(function* () {
    const at = yield* Clock.currentTimeMillis
    const has = (log: ReadonlyArray<Audited> = []) => log.some((line) => line.id === id)
    const isBusy = (log: ReadonlyArray<Audited>) => log.filter((line) => line.at > at - 60_000).length >= callsPerMinute
    const log = yield* account.change("audit", (old) =>
      has(old) || isBusy(old) ? old : [...old, { id, at, tool, outcome: "sent" } as const].slice(-maxAudited)
    )
    if (!has(log))
      return yield* new Refused({ message: `You have made ${callsPerMinute} calls in a minute. Wait a little.` })
    const note = (outcome: Audited["outcome"]) =>
      Effect.ignore(account.change("audit", (old) => old.map((line) => (line.id === id ? { ...line, outcome } : line))))
    return yield* run.pipe(
      Effect.tap(({ isError }) => note(isError ? "failed" : "done")),
      Effect.tapError(() => note("failed"))
    )
  })

export const pinned = (account: Account) =>
  Effect.provideService(McpToolPins.make(account.hub), KeyValueStore.KeyValueStore, account.values)

/** The tools that a model may call, or else those that the view of the tool `view` may. */
export const sourceOf = Effect.fn(function* (account: Account, callId: string, view?: string) {
  const logged = McpToolSource.around(yield* pinned(account), ({ tool }, run) =>
    audited(account, callId, tool.name, run())
  )
  const everyones = (yield* account.servers).flatMap(({ isOwn, name }) => (isOwn ? [] : [name]))
  const rules = McpToolSource.rules({ always: always.filter(({ server }) => everyones.includes(server)) })
  const approved = McpToolSource.approve(logged, rules)
  if (view === undefined) return McpToolSource.filter(approved, McpApps.isForModel)
  return McpApps.gate(approved, (yield* McpToolSource.prepare(approved, view)).tool)
})
