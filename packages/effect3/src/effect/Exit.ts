export {
  type Exit,
  fail,
  failCause,
  isFailure,
  isInterrupted as hasInterrupts,
  isSuccess,
  match,
  succeed,
  void
} from "effect/Exit"
