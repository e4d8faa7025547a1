/** From what was seen of a server to what `doctor` says of it. */
import { isModelName, modelName } from "#tools/modelName"
import type { Diagnostic, Server } from "effect-mcp-client/McpClient"
import { ProtocolVersion, type Tool } from "effect-mcp-client/McpSchema"
import { type Failure, from, type LibraryError } from "../Failure.js"
import * as Layout from "#base/layout"
import * as Render from "../output/render.js"

export interface Finding {
  readonly check: string
  /** A `problem` breaks the protocol or a client. A `warning` is allowed, and makes trouble with some. */
  readonly level: "ok" | "warning" | "problem"
  readonly summary: string
  readonly details: ReadonlyArray<string>
}

export const finding = (
  check: string,
  level: Finding["level"],
  summary: string,
  details: ReadonlyArray<string> = []
): Finding => ({ check, level, summary, details })

export const failed = (check: string, error: Failure | LibraryError): Finding => {
  const [summary = "", ...details] = from(error).text?.split("\n") ?? []
  return finding(check, "problem", summary, details)
}

/** Some hosts give up on a server that takes longer to start. */
const slowStart = 10_000
const stderrLines = 10

/** What happened to a local server's processes. */
export interface Lifetime {
  starts: number
  /** The last signal that it took to end the last one, and whether that one itself was still running. */
  signal: { readonly name: string; readonly wasRunning: boolean } | undefined
}

export const start = (millis: number, { starts }: Lifetime): Finding => {
  const time = `ready in ${Math.round(millis)} ms`
  if (starts > 1) return finding("start", "warning", `${time}, at the second try: server/discover ended the process`)
  return millis > slowStart
    ? finding("start", "warning", `${time}; some hosts wait only ${slowStart / 1000} s`)
    : finding("start", "ok", time)
}

export const wantsHeaders: Finding = finding(
  "start",
  "problem",
  "it answers only frames with a Content-Length header",
  [
    "MCP on stdio has one message on each line, so the server has to change before a host can connect.",
    "A program can reach it meanwhile with the option `framing: Framing.contentLength`."
  ]
)

export const revision = ({ info, protocolVersion }: Server): Finding => {
  const newest = ProtocolVersion.literals.toSorted().at(-1)
  const age = protocolVersion === newest ? "the newest" : `the newest is ${newest}`
  return finding(
    "revision",
    "ok",
    `${Layout.oneLine(`${info.name} ${info.version}`)} speaks ${protocolVersion} (${age})`
  )
}

export const names = (tools: ReadonlyArray<Tool>): Finding => {
  const rejected = tools.filter((tool) => !isModelName(tool.name))
  const details = rejected.map(({ name }) => `"${Layout.oneLine(name)}" is offered to models as ${modelName(name)}`)
  return rejected.length === 0
    ? finding("names", "ok", "models accept every tool's name")
    : finding("names", "warning", "models reject a name unless it is 1 to 64 of A-Z, a-z, 0-9, _ and -", details)
}

export const diagnostics = (all: ReadonlyArray<Diagnostic>, isLocal: boolean): ReadonlyArray<Finding> => {
  const noise = all.flatMap(({ _tag, excerpt = "" }) => (_tag === "Noise" ? [Layout.oneLine(excerpt)] : []))
  const faults = all.filter(({ _tag }) => !["Noise", "Refused", "Dropped", "Rounded"].includes(_tag))
  const channel = isLocal ? "stdout" : "noise"
  return [
    noise.length === 0
      ? finding(channel, "ok", "nothing but JSON-RPC")
      : finding(channel, "problem", `output that is not JSON-RPC${isLocal ? "; logs belong on stderr" : ""}`, noise),
    faults.length === 0
      ? finding("protocol", "ok", "every message could be read")
      : finding("protocol", "problem", "some of what it sent breaks the rules", [
          ...new Set(faults.map(Render.diagnostic))
        ])
  ]
}

export const stderr = (lines: ReadonlyArray<string>): Finding => {
  const summary = Layout.count(lines.length, "line") + (lines.length > stderrLines ? ", ending in these" : "")
  const last = lines.slice(-stderrLines).map((line) => Layout.oneLine(line))
  return finding("stderr", "ok", lines.length === 0 ? "silent" : summary, last)
}

export const shutdown = (millis: number, { signal }: Lifetime): Finding => {
  if (signal === undefined) return finding("shutdown", "ok", `exits ${Math.round(millis)} ms after its stdin closes`)
  const what = signal.wasRunning ? "keeps running after its stdin closes" : "leaves child processes behind"
  return finding("shutdown", signal.name === "SIGKILL" ? "problem" : "warning", `${what}; it took ${signal.name}`)
}
