/** What may be said about a WebSocket URL, and what in it may be a secret. */

export interface Address {
  /** The scheme and the host. Services put keys in every other part, the path included. */
  readonly name: string
  readonly secrets: ReadonlyArray<string>
}

const secretName = /auth|key|pass|secret|sig|token/i

const looksGenerated = (value: string): boolean => value.length >= 16 && /\d/.test(value)

const decoded = (text: string): string => {
  try {
    return decodeURIComponent(text)
  } catch {
    return text
  }
}

export const describe = (address: string): Address => {
  // A browser also takes a URL that is relative to its page.
  const base = "relative://websocket"
  if (!URL.canParse(address, base)) return { name: "websocket", secrets: [address] }
  const url = new URL(address, base)
  const parts = [
    url.password || url.username,
    ...url.pathname.split("/").filter(looksGenerated),
    ...[...url.searchParams].flatMap(([name, value]) => (secretName.test(name) || looksGenerated(value) ? [value] : []))
  ].filter((part) => part !== "")
  return {
    name: /^(ws|http)s?:$/.test(url.protocol) ? `${url.protocol}//${url.host}` : "websocket",
    secrets: [...new Set([...parts, ...parts.map(decoded)])]
  }
}
