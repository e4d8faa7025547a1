import { TestContext } from "effect/TestContext"

export { adjust, setTime } from "effect/TestClock"

export const layer = () => TestContext
