/** For programs that tests bundle and run. */
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as NodeSink from "@effect/platform-node/NodeSink"
import * as NodeStream from "@effect/platform-node/NodeStream"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"

export const major = 3

export const ownStdio = Effect.succeed({ input: NodeStream.stdin, output: NodeSink.stdout })

const toStderr = Logger.replace(Logger.defaultLogger, Logger.withConsoleError(Logger.logfmtLogger))

/** Logs go to stderr. */
export const runMain = (program) =>
  NodeRuntime.runMain(Effect.provide(program, toStderr), { disablePrettyLogger: true })
