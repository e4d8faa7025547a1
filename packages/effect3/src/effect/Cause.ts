export {
  type Cause,
  die,
  fail,
  failureOption as findErrorOption,
  isDie as hasDies,
  isInterrupted as hasInterrupts,
  isInterruptedOnly as hasInterruptsOnly,
  pretty,
  squash
} from "effect/Cause"

/** The end of a Queue is no error here. */
export type Done = never
