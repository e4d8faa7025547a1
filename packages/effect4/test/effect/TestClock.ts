/** Effect 4's `TestClock` gives other fibers one turn before it moves. This one lets them finish, as Effect 3's does. */
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/testing/TestClock"
import { idle } from "../idle.js"

export { layer } from "effect/testing/TestClock"

export const adjust = (duration: Duration.Input) => Effect.andThen(idle, TestClock.adjust(duration))

export const setTime = (time: number) => Effect.andThen(idle, TestClock.setTime(time))
