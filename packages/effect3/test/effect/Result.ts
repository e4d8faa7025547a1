export * from "effect/Either"
export { isRight as isSuccess, left as fail, right as succeed } from "effect/Either"
