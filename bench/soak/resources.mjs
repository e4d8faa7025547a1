/** What this process holds. Descriptors and children are read from /proc, so this needs Linux. */
import * as Effect from "effect/Effect"
import * as Supervisor from "effect/Supervisor"
import { readdirSync, readFileSync } from "node:fs"

/** The heap and the buffers outside it, after collecting. */
export const heap = () => {
  for (let n = 0; n < 3; n++) globalThis.gc()
  const { arrayBuffers, heapUsed } = process.memoryUsage()
  return heapUsed + arrayBuffers
}

const isChild = (pid) => {
  try {
    return Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ")[1]) === process.pid
  } catch {
    return false
  }
}

class FiberCount extends Supervisor.AbstractSupervisor {
  count = 0
  get value() {
    return Effect.sync(() => this.count)
  }
  onStart() {
    this.count++
  }
  onEnd() {
    this.count--
  }
}

export const fibers = new FiberCount()

export const counts = () => ({
  fibers: fibers.count,
  descriptors: readdirSync("/proc/self/fd").length,
  children: readdirSync("/proc").filter((name) => /^\d+$/.test(name) && isChild(name)).length,
  timers: process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length
})
