/** For programs that tests bundle and run. */
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as NodeStdio from "@effect/platform-node/NodeStdio"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import { Stdio } from "effect/Stdio"

export const major = 4

export const ownStdio = Effect.provide(
  Effect.map(Stdio, (stdio) => ({ input: stdio.stdin, output: stdio.stdout() })),
  NodeStdio.layer
)

/** Logs go to stderr. */
export const runMain = (program) => NodeRuntime.runMain(Effect.provideService(program, Logger.LogToStderr, true))
