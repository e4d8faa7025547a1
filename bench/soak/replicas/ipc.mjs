/** Calls from the scenario to the processes that it starts. */
import { fork } from "node:child_process"
import { once } from "node:events"

/** In a child: answers with these functions, until the parent has gone. */
export const serve = (functions) => {
  process.on("disconnect", () => process.exit())
  process.on("message", async ({ args, id, name }) => process.send({ id, value: await functions[name](...args) }))
  process.send({})
}

/** Starts a child. If it ends, what was asked of it gives `"ended"`. */
export const start = async (file, ...args) => {
  const child = fork(file, args, { execArgv: ["--expose-gc"] })
  const waiting = new Map()
  let next = 0
  const ended = once(child, "exit").then(() => waiting.forEach((resolve) => resolve("ended")))
  child.on("message", ({ id, value }) => {
    waiting.get(id)?.(value)
    waiting.delete(id)
  })
  await Promise.race([once(child, "message"), ended])
  return {
    ask: (name, ...args) =>
      new Promise((resolve) => {
        waiting.set(++next, resolve)
        child.send({ id: next, name, args }, (error) => error && resolve("ended"))
      }),
    kill: () => (child.kill("SIGKILL"), ended)
  }
}
