/** The states of a supervisor, and every way from one to another. Pure. */
import type * as Effect from "#effect/Effect"
import type * as Deferred from "#major/deferred"
import type { ConnectionClosed, McpError } from "effect-mcp-client/McpError"
import type { Status } from "../context/model.js"
import type { Session } from "./session.js"

/** The session that connected last. It may have ended since. */
export interface Current {
  readonly session: Session
  readonly startedAt: number
  /** Done once its process or socket is gone. */
  readonly released: Deferred.Deferred<void>
  /** Whether it has answered a caller. */
  isHealthy: boolean
}

/** One run of the `reconnect` Schedule. It waits for the next attempt, or fails with the error if there is none. */
export type Backoff = (error: McpError) => Effect.Effect<unknown, McpError>

export type State = {
  readonly current: Current
  /** What the user sees. A restart shows only once the Schedule has allowed an attempt. */
  readonly status: Status
  /** The run that the next restart goes on with, unless the session proves healthy. */
  readonly backoff: Backoff | undefined
} & (
  | { readonly _tag: "Connected" | "Down" }
  | { readonly _tag: "Restarting"; readonly outcome: Deferred.Deferred<Session, McpError> }
  | { readonly _tag: "Closed"; readonly error: ConnectionClosed }
)

export type Event =
  | { readonly _tag: "Opened"; readonly current: Current }
  | { readonly _tag: "Ended"; readonly session: Session; readonly error: McpError }
  | { readonly _tag: "Restart"; readonly backoff: Backoff; readonly outcome: Deferred.Deferred<Session, McpError> }
  | { readonly _tag: "Attempt"; readonly attempt: number; readonly error: McpError }
  | { readonly _tag: "GaveUp"; readonly error: McpError }
  | { readonly _tag: "Close"; readonly error: ConnectionClosed }

export const connected = (current: Current, backoff?: Backoff): State => ({
  _tag: "Connected",
  current,
  backoff,
  status: { _tag: "Connected" }
})

export const transition = (state: State, event: Event): State => {
  if (state._tag === "Closed") return state
  const { backoff, current, status } = state
  switch (event._tag) {
    case "Opened":
      return state._tag === "Restarting" ? connected(event.current, backoff) : state
    case "Ended":
      if (state._tag !== "Connected" || current.session !== event.session) return state
      return { _tag: "Down", current, backoff, status: { _tag: "Down", error: event.error } }
    case "Restart":
      return { _tag: "Restarting", current, backoff: event.backoff, status, outcome: event.outcome }
    case "Attempt":
      return { ...state, status: { ...event, _tag: "Reconnecting" } }
    case "GaveUp":
      if (state._tag !== "Restarting") return state
      return { _tag: "Down", current, backoff: undefined, status: { _tag: "Down", error: event.error } }
    case "Close":
      return { _tag: "Closed", current, backoff, status: { _tag: "Down", error: event.error }, error: event.error }
  }
}
