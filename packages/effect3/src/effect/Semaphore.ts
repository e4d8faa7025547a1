export { type Semaphore, makeSemaphore as make, unsafeMakeSemaphore as makeUnsafe } from "effect/Effect"
