export {
  type Exit,
  fail,
  failCause,
  isExit,
  isFailure,
  isInterrupted as hasInterrupts,
  isSuccess,
  match,
  succeed,
  void
} from "effect/Exit"
