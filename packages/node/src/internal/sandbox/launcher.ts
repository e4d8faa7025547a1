/**
 * The program that runs one server in a sandbox, and hands it its own three streams. It is a process of its own because
 * the sandbox runtime keeps one set of rules and one proxy for a process, and listens for its signals.
 *
 * It runs outside the sandbox, so the server's variables, such as `NODE_OPTIONS`, are set only inside.
 */
import { SandboxManager, SandboxRuntimeConfigSchema } from "@anthropic-ai/sandbox-runtime"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { constants, tmpdir } from "node:os"
import { join } from "node:path"
import type { Duplex } from "node:stream"
import { makeWritable, real, watchDenied } from "./paths.js"
import { exits, type Plan, planVariable } from "./plan.js"
import { rulesOf } from "./rules.js"

const isLinux = process.platform === "linux"
const signals = ["SIGTERM", "SIGINT", "SIGHUP"] as const

const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`

/**
 * What runs inside. On descriptor 3 it says whether the server starts. On Linux the sandbox is a session of its own,
 * which no signal to this group reaches, so there it also hears of signals, and sends them to the server's group.
 */
const scriptOf = (words: Plan["words"], carriers: ReadonlyArray<string>): string =>
  [
    isLinux ? `(while read -r name; do kill -s "$name" -- -$$; done) <&3 >/dev/null 2>&1 &` : "",
    isLinux ? "setsid=$(command -v setsid) || { echo 'setsid is not installed' >&2; exit 1; }" : "",
    ...carriers.map((name) => `export "$${name}"; unset ${name}`),
    `set -- ${words.map(quote).join(" ")}`,
    `command -v -- "$1" >/dev/null || { echo missing >&3; exit 1; }`,
    "echo started >&3",
    `exec ${isLinux ? '"$setsid" ' : ""}"$@" 3<&-`
  ].join("\n")

export const launch = async (): Promise<number> => {
  const { env, sandboxes, termGrace, words }: Plan = JSON.parse(process.env[planVariable] ?? "")
  delete process.env[planVariable]
  const temporary = realpathSync(mkdtempSync(join(tmpdir(), "mcp-sandbox-")))
  process.on("exit", () => rmSync(temporary, { recursive: true, force: true }))
  process.env["CLAUDE_CODE_TMPDIR"] = temporary

  const rules = rulesOf(sandboxes, real)
  rules.filesystem.allowWrite.push(temporary)
  const config = SandboxRuntimeConfigSchema.safeParse(rules)
  if (!config.success) throw new Error(config.error.issues.map((it) => `${it.path.join(".")}: ${it.message}`).join(" "))
  const { errors } = SandboxManager.checkDependencies()
  if (errors.length > 0) throw new Error(`${errors.join(", ")}. On Debian: apt-get install bubblewrap socat ripgrep`)

  makeWritable(rules)

  const others = new Set(signals.flatMap((signal) => process.listeners(signal)))
  await SandboxManager.initialize(config.data)
  // The runtime would close its proxy at the first signal, while the server still has its last words to send.
  for (const signal of signals) {
    for (const listener of process.listeners(signal)) if (!others.has(listener)) process.off(signal, listener)
  }

  // The loopback inside is not this machine's, which only the proxy reaches.
  const isLocal = rules.network.allowedDomains.some((host) => /^(localhost|127\.|\[::1\])/.test(host))
  const direct = isLocal ? "" : "localhost,127.0.0.1,::1"
  const assignments = Object.entries(env)
    .filter(([name]) => !/_proxy$|^TMPDIR$/i.test(name))
    .concat(Object.entries({ NO_PROXY: direct, no_proxy: direct, NODE_USE_ENV_PROXY: "1" }))
  const carriers = Object.fromEntries(assignments.map((pair, at) => [`${planVariable}_${at}`, pair.join("=")]))
  const inner = `exec /bin/sh -c ${quote(scriptOf(words, Object.keys(carriers)))}`
  // Bash would read `.bashrc`, since its stdin is a socket.
  const line = await SandboxManager.wrapWithSandbox(inner, "sh")
  const child = spawn("/bin/sh", ["-c", `exec ${line}`], {
    env: { ...process.env, ...carriers },
    stdio: ["inherit", "inherit", "inherit", "pipe"],
    // Out of this group, or a signal would end the sandbox before the server. It still ends with this process.
    detached: isLinux
  })

  // It was asked for as a pipe, which goes both ways.
  const channel = child.stdio[3] as Duplex
  let said = ""
  channel.on("data", (text) => (said ||= String(text))).on("error", () => {})
  const stop = (path: string) => {
    if (child.kill("SIGKILL"))
      process.stderr.write(`The sandbox has stopped the server, so as to protect the new ${path}\n`)
  }
  if (isLinux) channel.once("data", () => watchDenied(rules, stop))
  for (const signal of signals) process.on(signal, () => channel.write(`${signal.slice("SIG".length)}\n`))
  // A little before this process would be killed too, with the runtime's empty files still in the server's folder.
  process.once("SIGTERM", () => setTimeout(() => child.kill("SIGKILL"), termGrace * 0.75))
  await once(child, "close")
  SandboxManager.cleanupAfterCommand()
  await SandboxManager.reset()

  if (!said.startsWith("started")) return said === "" ? exits.notConfined : exits.notFound
  const code = child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"]
  return code === exits.notConfined || code === exits.notFound ? 1 : code
}
