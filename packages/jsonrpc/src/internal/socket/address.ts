/** What may be said about a WebSocket URL, and what in it may be a secret. */
import { secretsInUrl } from "#base/secrets"
import { parseUrl } from "#base/url"

export interface Address {
  /** The scheme and the host. */
  readonly name: string
  readonly secrets: ReadonlyArray<string>
}

export const describe = (address: string): Address => {
  // A browser also takes a URL that is relative to its page.
  const url = parseUrl(address, "relative://websocket")
  if (url === undefined) return { name: "websocket", secrets: [address] }
  const name = /^(ws|http)s?:$/.test(url.protocol) ? `${url.protocol}//${url.host}` : "websocket"
  return { name, secrets: secretsInUrl(url) }
}
