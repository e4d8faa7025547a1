/** What a file says that a server may do: which tools, for how long, and under what confinement. */
import * as Duration from "#effect/Duration"
import { childOf, isObject, type JsonObject } from "#base/json"
import type { RawEntry } from "./document.js"
import { duration, list, text } from "./fields.js"
import { Problem, type Usable } from "./model.js"
import { keysOf } from "./spellings.js"

/** To start such a server in the plain way would give it more than its owner meant to. */
export const refuseConfined = (entry: JsonObject, { dialect }: RawEntry): void => {
  const environment = text(entry, "environment_id", "experimental_environment") || "local"
  const reason =
    (environment !== "local" && "it is to run in another environment, which only its own program can reach") ||
    (dialect === "goose" &&
      Boolean(entry.socket) &&
      '"socket" asks for HTTP over a Unix socket, which is not supported') ||
    (Boolean(childOf(entry.requestOptions, "proxy")) && '"proxy" asks for a proxy, which is for the HttpClient to set')
  if (reason) throw new Problem("Unsupported", `${reason}. Remove that setting to use the server without it.`)
}

type Tools = Pick<Usable, "allow" | "deny">

/** opencode's rules, in order. Each names tools as `server_tool`, with wildcards, and turns them on or off. */
const rulesOf = ({ permission, tools }: JsonObject): ReadonlyArray<readonly [pattern: string, isOn: boolean]> =>
  [tools, typeof permission === "string" ? { "*": permission } : permission]
    .flatMap((rules) => (isObject(rules) ? Object.entries(rules) : []))
    .map(([pattern, value]) => [pattern, value !== false && value !== "deny"])

/** What a pattern of `server_tool` asks of the tool's own name, in each way that it can match the prefix. */
const patternsAfter = (prefix: string, pattern: string): ReadonlyArray<string> => {
  const skipStars = (at: number): ReadonlyArray<number> => (pattern[at] === "*" ? [at, at + 1] : [at])
  let places = new Set(skipStars(0))
  for (const char of prefix) {
    const step = (at: number) => (pattern[at] === "*" ? at : pattern[at] === char || pattern[at] === "?" ? at + 1 : [])
    places = new Set([...places].flatMap(step).flatMap(skipStars))
  }
  return [...places].map((at) => pattern.slice(at).replaceAll("?", "*")).filter((rest) => rest !== "")
}

const underRules = (own: Tools, { name, root }: RawEntry): Tools => {
  let allow: ReadonlyArray<string> | undefined
  let deny: ReadonlyArray<string> = []
  for (const [pattern, isOn] of rulesOf(root)) {
    for (const tool of patternsAfter(`${name.replace(/[^\w-]/g, "_")}_`, pattern.replace(/\*+/g, "*"))) {
      if (tool === "*") [allow, deny] = [isOn ? undefined : [], []]
      else if (isOn) [allow, deny] = [allow && [...allow, tool], deny.filter((other) => other !== tool)]
      else deny = [...deny, tool]
    }
  }
  return { allow: own.allow ?? allow, deny: [...own.deny, ...deny] }
}

export const toolsOf = (entry: JsonObject, raw: RawEntry): Tools => {
  const { dialect, root } = raw
  // Gemini lets the arguments follow a name.
  const nameOf = (tool: string) => (dialect === "gemini" ? tool.replace(/\(.*/s, "") : tool).trim()
  const allow = list(entry, ...keysOf(dialect, "allow"))?.map(nameOf)
  const ofFile = dialect === "gemini" && Array.isArray(root.excludeTools) ? (list(root, "excludeTools") ?? []) : []
  const tools = {
    allow: (dialect === "goose" || dialect === "crush") && allow?.length === 0 ? undefined : allow,
    deny: [...keysOf(dialect, "deny").flatMap((key) => list(entry, key) ?? []), ...ofFile].map((tool) => tool.trim())
  }
  return dialect === "opencode" ? underRules(tools, raw) : tools
}

type Timeouts = Pick<Usable, "timeout" | "connectTimeout">

const [millis, seconds] = [duration(1), duration(1000)]

/** One number for both, or one for each. The entry's own comes before the file's. */
const opencodeTimeouts = (entry: JsonObject, { experimental, mcp }: JsonObject): Timeouts => {
  const ofFile = childOf(mcp, "servers") === undefined ? undefined : childOf(mcp, "timeout")
  const first = (phase: string) =>
    [entry.timeout, ofFile, childOf(experimental, "mcp_timeout")]
      .map((timeout) => millis({ timeout: isObject(timeout) ? timeout[phase] : timeout }, "timeout"))
      .find((timeout) => timeout !== undefined)
  return { timeout: first("request"), connectTimeout: first("startup") }
}

export const timeoutsOf = (entry: JsonObject, { dialect, root }: RawEntry): Timeouts => {
  if (dialect === "opencode") return opencodeTimeouts(entry, root)
  if (dialect === "crush") return { timeout: undefined, connectTimeout: seconds(entry, "timeout") }
  const ofContinue = dialect === "continue" ? millis(entry, "connectionTimeout") : undefined
  // These keys mark an entry of Cline or Roo Code, which count in seconds, up to an hour.
  const isCline = (entry.autoApprove ?? entry.alwaysAllow) !== undefined
  const inSeconds =
    dialect === "zed" || dialect === "goose" || (isCline && Duration.toMillis(millis(entry, "timeout") ?? 0) <= 3600)
  return {
    timeout:
      seconds(entry, "tool_timeout_sec") ??
      (inSeconds ? seconds : millis)(entry, "timeout") ??
      (dialect === "zed" ? seconds(root, "context_server_timeout") : ofContinue),
    connectTimeout: seconds(entry, "startup_timeout_sec") ?? millis(entry, "startup_timeout_ms") ?? ofContinue
  }
}
