/** A server as each program spells it. */
import type { JsonObject } from "#base/json"
import * as Either from "effect/Either"
import type { Pair } from "../usage/values.js"
import type { Host } from "./place.js"
import { reference, type Server, variablesIn } from "./secrets.js"

/** How each writes the variable `$1`, as a pattern for `replace`. Codex and Goose list theirs in fields of their own. */
const spellings: Readonly<Record<Host, string | undefined>> = {
  standard: "$${$1}",
  gemini: "$${$1}",
  mcporter: "$${$1}",
  vscode: "$${env:$1}",
  cursor: "$${env:$1}",
  windsurf: "$${env:$1}",
  opencode: "{env:$1}",
  continue: "$${{ secrets.$1 }}",
  goose: undefined,
  codex: undefined,
  "claude-desktop": undefined,
  zed: undefined
}

/** These look like variables, and are the host's own. */
const builtIn = /^(userHome|workspaceFolder|workspaceFolderBasename|pathSeparator)$/

const table = (key: string, pairs: ReadonlyArray<Pair>) => pairs.length > 0 && { [key]: Object.fromEntries(pairs) }
const list = (key: string, items: ReadonlyArray<string>) => items.length > 0 && { [key]: items }

const local = (host: Host, { env, program }: Server): JsonObject => {
  const [command, ...args] = program
  const passed = env.filter(([name, value]) => value === `\${${name}}`).map(([name]) => name)
  const fixed = env.filter(([name]) => !passed.includes(name))
  if (host === "opencode") return { type: "local", command: program, ...table("environment", env) }
  if (host === "codex") return { command, args, ...list("env_vars", passed), ...table("env", fixed) }
  if (host === "goose")
    return { type: "stdio", cmd: command, args, ...list("env_keys", passed), ...table("envs", fixed) }
  return { ...(host === "vscode" && { type: "stdio" }), command, args, ...table("env", env) }
}

const codexHeaders = (headers: ReadonlyArray<Pair>): JsonObject => {
  const filled = (pattern: RegExp) =>
    headers.flatMap(([name, value]): Array<Pair> => (pattern.test(value) ? [[name, value.replace(pattern, "$1")]] : []))
  const bearer = filled(/^Bearer \$\{(\w+)\}$/).find(([name]) => /^authorization$/i.test(name))
  const whole = filled(/^\$\{(\w+)\}$/)
  const fixed = headers.filter(([name]) => name !== bearer?.[0] && !whole.some(([other]) => other === name))
  return {
    ...(bearer && { bearer_token_env_var: bearer[1] }),
    ...table("env_http_headers", whole),
    ...table("http_headers", fixed)
  }
}

const remote = (host: Host, url: string, pairs: ReadonlyArray<Pair>): JsonObject => {
  const type = /^wss?:/i.test(url) ? "ws" : /\/sse\/?(\?|$)/.test(url) ? "sse" : "http"
  const headers = table("headers", pairs)
  switch (host) {
    case "gemini":
      return { [type === "http" ? "httpUrl" : "url"]: url, ...headers }
    case "windsurf":
      return { serverUrl: url, ...headers }
    case "mcporter":
      return { baseUrl: url, ...headers }
    case "opencode":
      return { type: "remote", url, ...headers }
    case "codex":
      return { url, ...codexHeaders(pairs) }
    case "goose": {
      const keys = [url, ...pairs.map(([, value]) => value)].flatMap(variablesIn)
      return { type: "streamable_http", uri: url, ...headers, ...list("env_keys", keys) }
    }
    case "continue":
      return { type: type === "http" ? "streamable-http" : type, url, ...(headers && { requestOptions: headers }) }
    case "cursor":
    case "zed":
    case "claude-desktop":
      return { url, ...headers }
    case "standard":
    case "vscode":
      return { type, url, ...headers }
  }
}

/** Fails with the name of a variable that this host would not fill in. */
export const entryOf = (host: Host, name: string, server: Server): Either.Either<JsonObject, string> => {
  const spelling = spellings[host]
  const spell = (text: string) =>
    text.replace(reference, (whole, variable: string) =>
      spelling === undefined || builtIn.test(variable) ? whole : whole.replace(reference, spelling)
    )
  const values = (pairs: ReadonlyArray<Pair>) => pairs.map(([key, value]): Pair => [key, spell(value)])
  const fields =
    server.url === undefined
      ? local(host, { ...server, program: server.program.map(spell), env: values(server.env) })
      : remote(host, spell(server.url), values(server.headers))
  const isFilledIn = spelling !== undefined || (host === "goose" && server.url !== undefined)
  const [left] = isFilledIn ? [] : variablesIn(JSON.stringify(fields))
  if (left !== undefined) return Either.left(left)
  return Either.right(host === "goose" ? { name, enabled: true, ...fields } : fields)
}
