export {
  all,
  exists,
  fromNullable as fromNullishOr,
  getOrElse,
  getOrUndefined,
  isNone,
  isSome,
  map,
  match,
  none,
  type Option,
  orElse,
  some
} from "effect/Option"
