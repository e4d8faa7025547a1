/** What this process holds. Descriptors and children are read from /proc, so this needs Linux. */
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

export const counts = () => ({
  descriptors: readdirSync("/proc/self/fd").length,
  children: readdirSync("/proc").filter((name) => /^\d+$/.test(name) && isChild(name)).length,
  timers: process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length
})
