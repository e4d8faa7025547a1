export { get, invalidate, make } from "effect/RcMap"
