export { nextRange as nextBetween } from "effect/Random"
