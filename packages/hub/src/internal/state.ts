/**
 * The states of a hub's server, and every way from one to another. Pure.
 *
 * | Event | From | To | Sent by |
 * | --- | --- | --- | --- |
 * | `Restored` | `Restoring` | `Idle` | The read of the stored catalog |
 * | `Start` | `Restoring`, `Idle`, `Down` | `Starting` | An eager server's arrival, a call, a listing, `reload` or `retry` |
 * | `Restart`  | Any but `Disabled`, `Removed` | `Starting` | `restart`. Whoever waited for the old run waits for the new one |
 * | `Listed` | `Starting` | `Running`  | The run's first list of tools |
 * | `Reported` | `Running` | `Running`  | The client's status: `Connected` or `Reconnecting` |
 * | `Unused` | `Running` | `Idle` | The run, after `idleTimeout` with no call and no open task |
 * | `Failed` | `Starting`, `Running` | `Down` | The run, or a call that needs a login |
 * | `Remove` | Any | `Removed`  | `registry.ts`. Nothing leads out of `Removed` |
 */
import type * as Effect from "#effect/Effect"
import type * as Deferred from "#major/deferred"
import type { ServerUnavailable } from "./errors.js"
import type { Pool } from "./pool.js"
import type { StartError, Status } from "./types.js"

/** One life of a server, from connecting to closing. */
export interface Run {
  /** Done once it has listed its tools, or never will. */
  readonly ready: Deferred.Deferred<void, StartError | ServerUnavailable>
  /** Fails once it has failed, also if a call found that out. */
  readonly failed: Deferred.Deferred<never, StartError>
  /** The time until which a listing waits for it. */
  readonly awaitedUntil: number
}

/** One pass through the `retry` Schedule. It waits for the next attempt, or fails if there is none. */
export type Backoff = (error: StartError) => Effect.Effect<unknown, unknown>

export type State = {
  /** What the user sees. */
  readonly status: Status
} & (
  | { readonly _tag: "Disabled" | "Restoring" | "Idle" | "Removed" }
  /** `backoff` is the pass that failures in a row share. */
  | { readonly _tag: "Starting"; readonly run: Run; readonly backoff: Backoff | undefined }
  | { readonly _tag: "Running"; readonly run: Run; readonly pool: Pool }
  | { readonly _tag: "Down"; readonly error: StartError; readonly backoff: Backoff | undefined }
)

export type Event =
  | { readonly _tag: "Restored" | "Remove" }
  | { readonly _tag: "Start" | "Restart" | "Unused"; readonly run: Run }
  | { readonly _tag: "Listed"; readonly run: Run; readonly pool: Pool }
  | { readonly _tag: "Reported"; readonly run: Run; readonly status: Status }
  /** `backoff` is a fresh pass, for a first failure. */
  | { readonly _tag: "Failed"; readonly run: Run; readonly error: StartError; readonly backoff: Backoff | undefined }

const idle: Status = { _tag: "Idle" }

export const initial = (isDisabled: boolean, hasStore: boolean): State =>
  isDisabled
    ? { _tag: "Disabled", status: { _tag: "Disabled" } }
    : { _tag: hasStore ? "Restoring" : "Idle", status: idle }

/** The run that calls go to. Any other is closing, and what it says is ignored. */
export const runOf = (state: State): Run | undefined => ("run" in state ? state.run : undefined)

export const transition = (state: State, event: Event): State => {
  if (state._tag === "Removed") return state
  if (event._tag === "Remove") return { _tag: "Removed", status: state.status }
  if (state._tag === "Disabled") return state
  const backoff = "backoff" in state ? state.backoff : undefined
  switch (event._tag) {
    case "Restored":
      return state._tag === "Restoring" ? { _tag: "Idle", status: state.status } : state
    case "Start":
    case "Restart":
      if (event._tag === "Start" && runOf(state) !== undefined) return state
      return { _tag: "Starting", run: event.run, backoff, status: { _tag: "Starting" } }
    case "Listed":
      if (state._tag !== "Starting" || state.run !== event.run) return state
      return { _tag: "Running", run: event.run, pool: event.pool, status: { _tag: "Connected" } }
    case "Reported":
      return state._tag === "Running" && state.run === event.run ? { ...state, status: event.status } : state
    case "Unused":
      return state._tag === "Running" && state.run === event.run ? { _tag: "Idle", status: idle } : state
    case "Failed": {
      if (runOf(state) !== event.run) return state
      const { error } = event
      return { _tag: "Down", error, backoff: backoff ?? event.backoff, status: { _tag: "Down", error } }
    }
  }
}
