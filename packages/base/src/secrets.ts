/** Which values are taken for secrets although nobody marked them. */
import { percentDecode } from "./url.js"

/** For a header or a query parameter. These are few and meant for the server, so a part of a word is enough. */
export const isSecretField = (name: string): boolean => /auth|cookie|credential|key|pass|secret|sig|token/i.test(name)

const secretWord =
  /secret|passw(or)?d|passphrase|credential|(keys?|token)(?![a-z])|(?<![a-z])(pass|pat|auth|authorization|cookie|dsn)$|_pwd$/i

/** For an environment variable or a flag. That takes a whole word, or `AUTHOR` and `KEY_FILE` would count. */
export const isSecretVariable = (name: string): boolean =>
  secretWord.test(name) && !/[_-](file|path|dir|limit|ttl)$/i.test(name)

const looksGenerated = (value: string): boolean => value.length >= 16 && /\d/.test(value)

/** Services put keys in every part of a URL but its host. Each is given as it is written, and decoded. */
export const secretsInUrl = (url: URL): ReadonlyArray<string> => {
  const parts = [
    url.password || url.username,
    ...url.pathname.split("/").filter(looksGenerated),
    ...[...url.searchParams].flatMap(([name, value]) => (isSecretField(name) || looksGenerated(value) ? [value] : []))
  ].filter((part) => part !== "")
  return [...new Set([...parts, ...parts.map(percentDecode)])]
}

const maxRecent = 64

/** Adds to a set of secrets that come and go, such as tokens. The one that was seen longest ago makes room. */
export const addRecent = (secrets: Set<string>, secret: string): void => {
  secrets.delete(secret)
  secrets.add(secret)
  for (const oldest of secrets) if (secrets.size > maxRecent) secrets.delete(oldest)
}
