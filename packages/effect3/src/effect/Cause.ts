export {
  type Cause,
  die,
  fail,
  failureOption as findErrorOption,
  isDie as hasDies,
  isInterruptedOnly as hasInterruptsOnly,
  pretty,
  squash
} from "effect/Cause"

/** The end of a Queue is no error here. */
export type Done = never
