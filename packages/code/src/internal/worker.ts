/** Where the thread of one script starts. The host ends it. */
import type { FromThread, ToThread } from "./messages.js"
import * as NodeThreads from "./nodeThreads.js"
import { type Sandbox, start } from "./sandbox.js"

const serve = (send: (message: FromThread) => void) => {
  let sandbox: Promise<Sandbox | void> | undefined
  return (message: ToThread): void => {
    if (message._tag === "Answer") return void sandbox?.then((running) => running?.answer(message))
    sandbox = start(message.code, message.limits, send).catch((error: unknown) =>
      send({ _tag: "Unavailable", reason: error instanceof Error ? error.message : "it did not load" })
    )
  }
}

if (typeof Worker === "function") {
  const receive = serve((message) => postMessage(message))
  addEventListener("message", (event: MessageEvent<ToThread>) => receive(event.data))
} else {
  void NodeThreads.load().then(({ parentPort }) =>
    parentPort.on(
      "message",
      serve((message) => parentPort.postMessage(message))
    )
  )
}
