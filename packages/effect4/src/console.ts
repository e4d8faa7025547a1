import * as Console from "effect/Console"
import * as Effect from "effect/Effect"

/** The `Console`, for plain code. */
export const plainConsole: Effect.Effect<{ readonly error: (text: string) => void }> = Console.consoleWith(
  Effect.succeed
)
