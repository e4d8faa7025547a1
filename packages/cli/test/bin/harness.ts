/** The command, bundled into a folder where only the package's dependencies are installed, and ways to run it. */
import { afterAll, expect } from "#test/vitest"
import { execFile, spawn } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"

export const inRepo = (path: string) => fileURLToPath(new URL(`../../../../${path}`, import.meta.url))
export const manifest = JSON.parse(fs.readFileSync(inRepo("package.json"), "utf8"))

const temp = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "effect-mcp-cli-")))
afterAll(() => fs.rmSync(temp, { recursive: true }))

export const bundle = join(temp, "bundle")
await promisify(execFile)(process.execPath, [inRepo("packages/cli/scripts/bundle.mjs"), bundle])
fs.writeFileSync(join(temp, "package.json"), '{ "type": "module" }')
for (const name of Object.keys(manifest.dependencies)) {
  fs.mkdirSync(dirname(join(temp, "node_modules", name)), { recursive: true })
  fs.symlinkSync(inRepo(`node_modules/${name}`), join(temp, "node_modules", name), "junction")
}

const fixture = inRepo("packages/cli/test/fixtures/unruly.mjs")
export const unruly = (...habits: Array<string>) => ["--env", "JOURNAL", "--", process.execPath, fixture, ...habits]
export const unrulyEntry = (...habits: Array<string>) => ({
  command: process.execPath,
  args: [fixture, ...habits],
  env: { JOURNAL: "${JOURNAL}" }
})
export const real = (name: string, ...args: Array<string>) => [
  "--",
  process.execPath,
  inRepo(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
  ...args
]

/** Whatever a terminal would act on or hide. */
export const control = /[^\P{Cc}\t\n]|\p{Cf}/u

export const eventually = (check: () => unknown) => expect.poll(check, { timeout: 40_000 }).toBeTruthy()

/** A zombie has ended, though nobody has collected it. */
export const isAlive = (pid: number) => {
  try {
    process.kill(pid, 0)
    return process.platform !== "linux" || !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"))
  } catch {
    return false
  }
}

/** A user with an empty home, no screen, and a project folder. */
export const user = (extraEnv: Record<string, string> = {}) => {
  const home = fs.mkdtempSync(join(temp, "home-"))
  const cwd = join(home, "work/project")
  fs.mkdirSync(cwd, { recursive: true })
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    XDG_CONFIG_HOME: join(home, "config"),
    XDG_STATE_HOME: join(home, "state"),
    JOURNAL: join(home, "journal"),
    ...extraEnv
  }
  const launch = (program: string, args: Array<string>) => {
    const child = spawn(program, args, { cwd, env })
    const seen = { stdout: "", stderr: "" }
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text))
    }
    const done = new Promise<typeof seen & { code: number | null }>((resolve) =>
      child.on("close", (code) => resolve({ ...seen, code }))
    )
    return { child, seen, done }
  }
  const start = (...args: Array<string>) => launch(process.execPath, [join(bundle, "bin.js"), ...args])
  const journal = (): Array<{ pid?: number; id?: number; method?: string; params?: Record<string, unknown> }> =>
    fs.existsSync(env.JOURNAL)
      ? JSON.parse(`[${fs.readFileSync(env.JOURNAL, "utf8").split("\n").slice(0, -1).join()}]`)
      : []
  return {
    home,
    cwd,
    start,
    journal,
    run: (...args: Array<string>) => start(...args).done,
    /** Runs it under a pseudo-terminal, whose screen is `stdout` and whose keyboard is `stdin`. */
    atTerminal: (...args: Array<string>) => {
      const words = [process.execPath, join(bundle, "bin.js"), ...args]
      const line = `exec ${words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ")}`
      return launch(
        "script",
        process.platform === "linux" ? ["-qec", line, "/dev/null"] : ["-q", "/dev/null", ...words]
      )
    },
    survivors: () => journal().flatMap(({ pid }) => (pid !== undefined && isAlive(pid) ? [pid] : [])),
    read: (file: string) => fs.readFileSync(join(cwd, file), "utf8"),
    write: (file: string, content: string | object) => {
      fs.mkdirSync(dirname(join(cwd, file)), { recursive: true })
      fs.writeFileSync(join(cwd, file), typeof content === "string" ? content : JSON.stringify(content))
    }
  }
}
