import * as Effect from "effect/Effect"

/** The `Console`, for plain code. */
export const plainConsole: Effect.Effect<{ readonly error: (text: string) => void }> = Effect.consoleWith((console) =>
  Effect.succeed(console.unsafe)
)
