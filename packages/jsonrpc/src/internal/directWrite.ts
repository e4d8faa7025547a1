/** A way to write from plain code, which saves a call that travels alone the wait for the writing fiber. */
import type { Duplex } from "../Transport.js"

export interface DirectWrite {
  /** Whether a write would be taken at this moment. */
  readonly isReady: () => boolean
  readonly write: (frames: ReadonlyArray<string>) => void
}

/** Keyed by a connection's `write`, so that a wrapper with a `write` of its own is never passed by. */
export const directWrites: WeakMap<Duplex["write"], DirectWrite> = new WeakMap()
