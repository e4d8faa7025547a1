/**
 * Each turn is a workflow, so the cluster sees to it that some replica goes on with it. The cluster's journal is not
 * encrypted, and holds only ids: what a turn says and does is in its user's values.
 */
import { Effect, Layer, Schedule, Schema } from "effect"
import { Entity, EntityAddress, EntityId, EntityType, MessageRetention, MessageStorage, Sharding } from "effect/cluster"
import { Activity, DurableDeferred, Workflow } from "effect/workflow"
import * as Account from "./account.js"
import { advance } from "./turn.js"

/** The calls of views have places of their own, so that a view which polls pushes no message off the page. */
const places = { chat: 50, view: 10 }
const kindOf = (turn: string) => (turn.startsWith("view-") ? "view" : "chat")

const Turn = Workflow.make("Turn", {
  payload: { user: Schema.String, turn: Schema.String },
  idempotencyKey: ({ turn }) => turn
})

const entityType = EntityType.make("Workflow/Turn")

const answered = (call: string) => DurableDeferred.make(call)

/** An error's text would go into the journal, so none leaves. The store is tried again for as long as an outage may last. */
const step = (user: string, turn: string, count: number) =>
  Activity.make({
    name: `step-${count}`,
    success: Schema.NullOr(Schema.String),
    execute: Effect.flatMap(Account.open(user), (account) =>
      Effect.andThen(list(account, turn), advance(account, turn))
    ).pipe(
      Effect.scoped,
      Effect.retry({ while: ({ _tag }) => _tag !== "Refused", schedule: Schedule.spaced("5 seconds"), times: 720 }),
      Effect.catchTag("Refused", () => Effect.undefined),
      Effect.catchCause((cause) => Effect.as(Effect.logError("A turn has failed", cause), undefined)),
      Effect.map((waiting) => waiting ?? null)
    )
  })

export const layer = Layer.merge(
  Turn.toLayer(
    Effect.fn(function* ({ turn, user }) {
      for (let count = 0, waiting; (waiting = yield* step(user, turn, count)); count++) {
        yield* DurableDeferred.await(answered(waiting))
      }
    })
  ),
  // Longer than a call is kept, since a turn that waits counts as finished here.
  MessageRetention.make({ entity: Entity.make(entityType, []), retention: "2 days", interval: "1 hour" })
)

/** Deletes a turn from the journal. */
const forget = Effect.fn(function* (user: string, turn: string) {
  const entityId = EntityId.make(yield* Turn.executionId({ user, turn }))
  const shardId = (yield* Sharding.Sharding).getShardId(entityId, "default")
  yield* (yield* MessageStorage.MessageStorage).clearAddress(EntityAddress.make({ entityType, entityId, shardId }))
})

export const forgetAll = (user: string, turns: ReadonlyArray<string>) =>
  Effect.forEach(turns, (turn) => forget(user, turn), { discard: true })

/** Puts a turn on its user's page, in place of the oldest. */
const list = Effect.fn(function* (account: Account.Account, turn: string) {
  if ((yield* account.read(`turn/${turn}`)) === undefined) return
  let dropped: ReadonlyArray<string> = []
  yield* account.change("turns", (old) => {
    const all = old.includes(turn) ? old : [...old, turn]
    dropped = all.filter((one) => kindOf(one) === kindOf(turn)).slice(0, -places[kindOf(turn)])
    return all.filter((one) => !dropped.includes(one))
  })
  for (const old of dropped) {
    const phase = (yield* account.read(`turn/${old}`))?.phase
    yield* Effect.andThen(account.values.remove(`turn/${old}`), forget(account.id, old))
    if (phase?._tag === "Waiting") yield* Effect.ignore(account.take(phase.id))
  }
})

/** The page shows it only once it is in the journal, so no turn that a user sees is left with nobody to run it. */
export const start = Effect.fn(function* (account: Account.Account, first: Account.Entry, view?: string) {
  const turn = `${view ? "view" : "chat"}-${crypto.randomUUID()}`
  const phase = { _tag: first._tag === "Call" ? "Ready" : "Thinking" } as const
  yield* account.write(`turn/${turn}`, { revision: 0, view, entries: [first], phase })
  yield* Turn.execute({ user: account.id, turn }, { discard: true })
  yield* list(account, turn)
  return turn
})

/** The first answer counts. Another only wakes the turn again, in case the request that brought the first was lost. */
export const answer = Effect.fn(function* (
  account: Account.Account,
  turn: string,
  call: string,
  given: Account.Answer
) {
  const now = yield* account.change(`turn/${turn}`, (old) =>
    old.phase._tag === "Waiting" && old.phase.id === call ? { ...old, phase: { answer: given, ...old.phase } } : old
  )
  if (now?.phase._tag !== "Waiting" || now.phase.id !== call) {
    return yield* new Account.Refused({ message: "That call is not waiting." })
  }
  const executionId = yield* Turn.executionId({ user: account.id, turn })
  const token = DurableDeferred.tokenFromExecutionId(answered(call), { workflow: Turn, executionId })
  yield* DurableDeferred.succeed(answered(call), { token, value: undefined })
})
