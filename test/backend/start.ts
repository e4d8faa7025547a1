/** Starts a replica of the back end of `scratchpad/backend`, from the build. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { root } from "../../scripts/source.mjs"

export const startBackend = async (settings: Record<string, string> = {}) => {
  const env = { PATH: process.env.PATH, TSX_TSCONFIG_PATH: "scratchpad/tsconfig.effect4.json", PORT: "0", ...settings }
  const child = spawn(process.execPath, ["--import=tsx", "scratchpad/backend/main.ts"], { cwd: root, env })
  const exit = once(child, "exit")
  const stop = async (signal: NodeJS.Signals = "SIGTERM") => {
    child.kill(signal)
    await exit
  }
  let log = ""
  const greeted = new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (text) => /^Open /m.test((log += text)) && resolve(true))
  })
  if ((await Promise.race([greeted, exit])) !== true) throw new Error(`The back end has not started:\n${log}`)
  return { origin: /^Open (http:\/\/[\d.:]+)/m.exec(log)[1], log: () => log, stop }
}
