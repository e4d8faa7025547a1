/** The laws of a server's transitions, for any events in any order, also from runs that are long over. */
import { expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import { type Event, initial, runOf, type State, transition } from "../src/internal/state.js"

/** The table in the comment of `state.ts`. */
const table = {
  Restored: { from: ["Restoring"], to: "Idle" },
  Start: { from: ["Restoring", "Idle", "Down"], to: "Starting" },
  Restart: { from: ["Restoring", "Idle", "Starting", "Running", "Down"], to: "Starting" },
  Listed: { from: ["Starting"], to: "Running" },
  Reported: { from: ["Running"], to: "Running" },
  Unused: { from: ["Running"], to: "Idle" },
  Failed: { from: ["Starting", "Running"], to: "Down" },
  Remove: { from: ["Disabled", "Restoring", "Idle", "Starting", "Running", "Down"], to: "Removed" }
}

const statuses = {
  Disabled: ["Disabled"],
  Restoring: ["Idle"],
  Idle: ["Idle"],
  Starting: ["Starting"],
  Running: ["Connected", "Reconnecting"],
  Down: ["Down"]
}

const ofRuns = ["Listed", "Reported", "Unused", "Failed"]

const scenario = FastCheck.record({
  isDisabled: FastCheck.constantFrom(false, false, false, false, true),
  hasStore: FastCheck.boolean(),
  steps: FastCheck.array(
    FastCheck.record({
      _tag: FastCheck.oneof(
        { arbitrary: FastCheck.constantFrom("Restored", "Start", "Restart", "Listed", ...ofRuns), weight: 15 },
        { arbitrary: FastCheck.constant("Remove"), weight: 1 }
      ),
      /** How many runs before the latest one the event's run began. */
      age: FastCheck.constantFrom(0, 0, 0, 1, 2),
      hasSchedule: FastCheck.boolean()
    }),
    { maxLength: 40, size: "max" }
  )
})

interface Move {
  readonly before: State
  readonly event: Event
  readonly after: State
}

/** A transition only compares and carries runs, pools, errors and passes, so any distinct values stand for them. */
const play = ({ hasStore, isDisabled, steps }): Array<Move> => {
  const runs = [Symbol("never begun")]
  let state = initial(isDisabled, hasStore)
  return steps.map(({ _tag, age, hasSchedule }) => {
    const run = ofRuns.includes(_tag) ? (runs.at(-1 - age) ?? runs[0]) : Symbol("run")
    const backoff = hasSchedule ? Symbol("pass") : undefined
    const event = { _tag, run, backoff, pool: Symbol("pool"), error: Symbol("error"), status: { _tag: "Reconnecting" } }
    const before = Object.freeze(state)
    state = transition(before, event)
    if (runOf(state) === run && !ofRuns.includes(_tag)) runs.push(run)
    return { before, event, after: state }
  })
}

const always = (law: (moves: Array<Move>) => void) =>
  FastCheck.assert(
    FastCheck.property(scenario, (scenario) => law(play(scenario))),
    fuzz(300)
  )

it("a server moves exactly as the table says, and never for a run that is not its current one", () => {
  const seen = new Set<string>()
  always((moves) => {
    for (const { after, before, event } of moves) {
      const { from, to } = table[event._tag]
      const isStale = ofRuns.includes(event._tag) && event.run !== runOf(before)
      // The shell acts on a transition only if the state is another object.
      const moved = after === before ? undefined : after._tag
      expect(moved, `${event._tag} in ${before._tag}`).toBe(from.includes(before._tag) && !isStale ? to : undefined)
      if (moved) seen.add(`${event._tag} in ${before._tag}`)
    }
  })
  expect(seen.size, "rows that were reached").toBe(Object.values(table).flatMap(({ from }) => from).length)
})

it("a run that has stopped being current never is again, and calls get the pool of the current one", () =>
  always((moves) => {
    const [over, pools] = [new Set(), new Map()]
    for (const { after, before, event } of moves) {
      if (runOf(before) !== undefined && runOf(before) !== runOf(after)) over.add(runOf(before))
      if (event._tag === "Listed" && !pools.has(event.run)) pools.set(event.run, event.pool)
      expect(over.has(runOf(after))).toBe(false)
      if (after._tag === "Starting" && after !== before) expect(after.run).toBe(event.run)
      if (after._tag === "Running") expect(after.pool).toBe(pools.get(after.run))
    }
  }))

it("the status fits the state, and has the error that ended the last run", () =>
  always((moves) => {
    for (const { after, before, event } of moves) {
      if (after._tag === "Removed") expect(after.status).toBe(before.status)
      else expect(statuses[after._tag]).toContain(after.status._tag)
      if (after._tag === "Down" && after !== before)
        expect([after.error, after.status.error]).toEqual([event.error, event.error])
    }
  }))

it("failures in a row share one pass through the Schedule, and a start that works ends it", () =>
  always((moves) => {
    let pass
    for (const { after, event } of moves.filter(({ after, before }) => after !== before)) {
      if (event._tag === "Listed") pass = undefined
      if (event._tag === "Failed") expect(after.backoff).toBe((pass ??= event.backoff))
    }
  }))
