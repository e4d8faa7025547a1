/** An entry for a remote server: its URL, its headers and its login. */
import * as Redacted from "#effect/Redacted"
import { asObject, type JsonObject } from "#base/json"
import { secretsInPath } from "#base/secrets"
import { mask, printable } from "#base/text"
import { showUrl } from "#base/url"
import * as Certificates from "./certificates.js"
import { flag, malformed, pairs, type Pairs, present, redact, text } from "./fields.js"
import { type Dialect, type Own, Problem, type RemoteEntry } from "./model.js"
import * as OAuth from "./oauth.js"
import { keysOf } from "./spellings.js"
import { gooseEnv, inlineSecrets } from "./stdio.js"
import { isSecret, type Variables } from "./variables.js"

/** Goose fills in `$V` and `${V}` from the entry's own variables, and leaves any other as it is. */
const ofGoose = (entry: JsonObject, variables: Variables): Variables => {
  const env = new Map(gooseEnv(entry, variables))
  const expand = (written: string) =>
    written.replace(/\$\{\s*(\w+)\s*\}|\$(\w+)/g, (whole, braced: string | undefined, bare: string) => {
      const value = env.get(braced ?? bare)
      if (value !== undefined && isSecret(braced ?? bare, value)) variables.secrets.add(value)
      variables.spend(value?.length ?? 0)
      return value ?? whole
    })
  return { ...variables, expand, expandValue: expand, require: (name) => env.get(name) ?? variables.require(name) }
}

const headersOf = (entry: JsonObject, dialect: Dialect, variables: Variables): Pairs => {
  const written = [
    ...(pairs(entry, ...keysOf(dialect, "headers")) ?? []),
    ...(pairs(asObject(entry.requestOptions), "headers") ?? [])
  ]
  const token = text(entry, ...keysOf(dialect, "bearerToken"))
  const tokenVariable = text(entry, "bearer_token_env_var")
  const wholeVariable = text(entry, ...keysOf(dialect, "authorizationVariable"))
  const bearer = tokenVariable ? variables.require(tokenVariable) : token ? variables.expandValue(token) : undefined
  const authorization = wholeVariable
    ? variables.require(wholeVariable)
    : bearer === undefined
      ? undefined
      : `Bearer ${bearer}`
  const headers: Pairs = [
    ...written
      .map(([name, value]) => [name, variables.expandValue(value)] as const)
      .filter(([, value]) => dialect !== "crush" || value !== ""),
    ...(pairs(entry, "env_http_headers") ?? []).flatMap(([name, it]) =>
      present(name, variables.find(it)?.trim() || undefined)
    )
  ].filter(([name]) => authorization === undefined || name.toLowerCase() !== "authorization")
  return [...headers, ...present("Authorization", authorization)].map(([name, value]) => {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw malformed("a header's name has a space, a colon or the like in it.")
    if (/[^\t -~\u00a1-\u00ff]/.test(value.trim()))
      throw malformed(`the header ${name} has a character that HTTP cannot carry.`)
    return [name, value.trim()]
  })
}

export const read = (
  entry: JsonObject,
  kind: RemoteEntry["transport"],
  dialect: Dialect,
  common: Variables
): Own<RemoteEntry> => {
  const variables = dialect === "goose" ? ofGoose(entry, common) : common
  const written = text(entry, ...keysOf(dialect, "url"))
  if (!written) throw malformed('a remote server needs a "url".')
  const given = variables.expand(written)
  const isWhole = /^(https?|wss?):\/\//i.test(given) && URL.canParse(given)
  const isPending = !isWhole && variables.hasStandIns()
  const address = isPending ? `https://unknown.invalid/?${new URLSearchParams({ url: given }).toString()}` : given
  if (/^(unix|pipe):/.test(address)) throw new Problem("Unsupported", "HTTP over a socket or pipe is not supported.")
  if (!isWhole && !isPending) {
    throw malformed("its URL must be whole, and start with https://, http://, wss:// or ws://.")
  }
  const url = new URL(address)
  const isSocket = url.protocol.startsWith("ws")
  if (isSocket && (kind === "http" || kind === "sse"))
    throw malformed(`its type is ${kind}, but its URL is a WebSocket's.`)
  const headers = redact(headersOf(entry, dialect, variables))
  const oauth = OAuth.read(entry, variables)
  const tls = Certificates.read(entry, variables)
  // Its shell fills in its variables, so that no value becomes code.
  const helper = text(entry, "headersHelper", "http_headers_helper")
  for (const secret of inlineSecrets(helper ?? "")) variables.secrets.add(secret)
  if (flag(entry, "sandboxEnabled")) variables.warnings.add('"sandboxEnabled" is not used: it is for a local server.')
  // A long, opaque part of a path is usually a key.
  for (const key of url.pathname.match(/[\w=-]{24,}/g) ?? []) variables.secrets.add(key)
  return {
    _tag: "Remote",
    summary: mask(isPending ? printable(given) : showUrl(url), [...variables.secrets, ...secretsInPath(url)]),
    transport: isSocket ? "ws" : kind,
    url: Redacted.make(kind === "ws" ? url.href.replace(/^http/, "ws") : url.href),
    headers,
    ...(oauth !== undefined && { oauth }),
    ...(helper && { headersHelper: Redacted.make(helper) }),
    ...(tls && { tls }),
    ...(entry.allowInsecureHttp === true && { allowInsecureHttp: true })
  }
}
