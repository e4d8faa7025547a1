export { all, exists, getOrElse, getOrUndefined, isNone, isSome, match, none, type Option, some } from "effect/Option"
