export { makeSemaphore as make } from "effect/Effect"
