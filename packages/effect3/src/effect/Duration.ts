export {
  decode as fromInputUnsafe,
  type Duration,
  type DurationInput as Input,
  format,
  millis,
  seconds,
  toMillis
} from "effect/Duration"
