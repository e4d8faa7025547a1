/** Knows a process again later. A process id alone will not do, since the system gives it out again. */
import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"

export interface Identity {
  readonly pid: number
  /** When it started. Windows does not say. */
  readonly birth?: string | undefined
}

/** Nothing for a process that has ended, even if nobody has collected it. */
const birthOf = (pid: number): string | undefined => {
  try {
    if (process.platform === "win32") return undefined
    if (process.platform === "linux") {
      // See proc_pid_stat(5). The name before these fields may hold anything.
      const stat = readFileSync(`/proc/${pid}/stat`, "utf8")
      const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ")
      const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()
      return fields[0] === "Z" ? undefined : `${boot} ${fields[19]}`
    }
    const env = { LC_ALL: "C", TZ: "UTC" }
    const line = execFileSync("/bin/ps", ["-o", "state=", "-o", "lstart=", "-p", `${pid}`], { encoding: "utf8", env })
    return line.startsWith("Z") ? undefined : line.replace(/^\S+/, "").trim()
  } catch {
    return undefined
  }
}

export const identify = (pid: number): Identity => ({ pid, birth: birthOf(pid) })

/** Whether it is known to be running. */
export const isRunning = ({ birth, pid }: Identity): boolean => birth !== undefined && birthOf(pid) === birth

const signal = (pid: number, name: "SIGKILL" | 0): boolean => {
  try {
    return process.kill(pid, name)
  } catch {
    return false
  }
}

/** Whether it is known to have ended. */
export const hasEnded = (identity: Identity): boolean =>
  identity.birth === undefined ? !signal(identity.pid, 0) : !isRunning(identity)

/** Kills the group that it leads, unless its id may be another's by now. */
export const killGroup = (identity: Identity): void => {
  if (isRunning(identity)) signal(-identity.pid, "SIGKILL")
}
