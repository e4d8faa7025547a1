/** The process around `main`: its signals and its exit code. */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import { constants } from "node:os"
import { exitCodes } from "./Failure.js"
import { main } from "./main.js"
import * as Terminal from "./terminal/terminal.js"

export const start = (args: ReadonlyArray<string>, version: string): void => {
  let signalled: number | undefined

  // A server has a process group of its own and gets no signal from the terminal. So the handlers stay for good: dying
  // of a second Ctrl-C would leave it behind, and stopping it takes a bounded time.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      if (signalled !== undefined) Terminal.unsafeNote("Waiting for the server to stop.")
      signalled ??= 128 + constants.signals[signal]
      fiber.interruptUnsafe()
    })
  }

  // Waiting for a signal alone, as `watch` can, does not keep Node running.
  setInterval(() => {}, 2 ** 31 - 1)

  const fiber = Effect.runFork(main(args, version))
  fiber.addObserver((exit) => process.exit(signalled ?? (Exit.isSuccess(exit) ? exit.value : exitCodes.Bug)))
}
