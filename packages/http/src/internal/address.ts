/** The URL that the user gave, taken apart so that the secrets in it stay out of errors. */
import * as Base64 from "#effect/encoding/Base64"
import * as Result from "#effect/Result"
import { ConnectionFailed } from "effect-mcp-client/jsonrpc/RpcError"

export interface Address {
  /** With no user name, password or fragment. */
  readonly url: URL
  readonly name: string
  /** The `Authorization` value for a user name and password in the URL, which `fetch` would refuse. */
  readonly basic: string | undefined
  readonly secrets: ReadonlyArray<string>
}

/** Whether the name of a header or query parameter suggests that its value is a secret. */
export const isSensitive = (name: string): boolean => /auth|cookie|credential|key|pass|secret|sig|token/i.test(name)

/** A URL as errors show it. */
export const nameOf = (url: URL): string => `${url.protocol}//${url.host}${url.pathname}`

export const parseUrl = (text: string | URL, base?: string | URL): URL | undefined =>
  Result.getOrUndefined(Result.try(() => new URL(text, base)))

/** Whether a URL is plainly on the origin of another: `origin` alone is also equal for `blob:` and `user:password@`. */
export const isWithin = (url: URL, other: URL): boolean => url.href.startsWith(`${other.origin}/`)

/** A URL to request, which has no fragment. */
export const resolve = (text: string | URL, base?: string | URL): URL | undefined => {
  const url = parseUrl(text, base)
  if (url !== undefined) url.hash = ""
  return url
}

const unescape = (text: string): string =>
  Result.getOrElse(
    Result.try(() => decodeURIComponent(text)),
    () => text
  )

/** In a page, a URL may be relative to it. */
const page = (): string | undefined => ("document" in globalThis ? document.baseURI : undefined)

export const parse = (input: string | URL): Result.Result<Address, ConnectionFailed> => {
  const url = resolve(input, page())
  if (url === undefined || (url.protocol !== "http:" && url.protocol !== "https:")) {
    const server = String(input).replace(/[^/]*@|[?#].*/gs, "") || "the empty URL"
    const hint = url?.protocol.startsWith("ws") ? "; for a WebSocket, use `SocketTransport`" : ""
    const reason = `this is not a valid URL that starts with http:// or https://${hint}`
    return Result.fail(new ConnectionFailed({ server, reason }))
  }
  const [user, password] = [unescape(url.username), unescape(url.password)]
  const basic = user === "" && password === "" ? undefined : `Basic ${Base64.encode(`${user}:${password}`)}`
  url.username = url.password = ""
  const inQuery = [...url.searchParams].filter(([name]) => isSensitive(name)).map(([, value]) => value)
  return Result.succeed({ url, name: nameOf(url), basic, secrets: [password || user, ...inQuery].filter(Boolean) })
}
