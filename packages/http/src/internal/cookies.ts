/** The cookies of one client (RFC 6265). Each goes back only to the origin that set it, whatever `Domain` it names. */
import * as Duration from "#effect/Duration"
import type { HttpClientResponse } from "#effect/http/HttpClientResponse"

/** `owner` tells apart those who take turns at one client: a cookie goes back only for the one that it was set for. */
export interface CookieJar {
  readonly store: (url: URL, owner: string, cookies: HttpClientResponse["cookies"], now: number) => void
  /** The `name=value` pairs for a request, those with longer paths first. */
  readonly pairsFor: (url: URL, owner: string, now: number) => ReadonlyArray<string>
  /** The values that are long enough to be a credential. */
  readonly secrets: () => ReadonlyArray<string>
}

interface Cookie {
  readonly origin: string
  readonly owner: string
  readonly path: string
  readonly name: string
  readonly value: string
  readonly expiresAt: number
}

const maxCookies = 50
const maxCookieLength = 4096

const isUnder = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`)

export const make = (): CookieJar => {
  let jar: ReadonlyArray<Cookie> = []
  return {
    store: ({ origin, pathname }, owner, { cookies }, now) => {
      for (const { name, options, valueEncoded: value } of Object.values(cookies)) {
        if (name.length + value.length > maxCookieLength || !/^[ -~]*$/.test(name + value)) continue
        const { expires, maxAge, path = pathname.replace(/\/[^/]*$/, "") || "/" } = options ?? {}
        const expiresAt = maxAge === undefined ? (expires?.getTime() ?? Infinity) : now + Duration.toMillis(maxAge)
        const others = jar.filter(
          (old) => old.origin !== origin || old.owner !== owner || old.path !== path || old.name !== name
        )
        jar = [...others, { origin, owner, path, name, value, expiresAt }]
          .filter((cookie) => now < cookie.expiresAt)
          .slice(-maxCookies)
      }
    },
    pairsFor: (url, owner, now) =>
      jar
        .filter((cookie) => cookie.origin === url.origin && cookie.owner === owner)
        .filter(({ expiresAt, path }) => now < expiresAt && isUnder(url.pathname, path))
        .toSorted((a, b) => b.path.length - a.path.length)
        .map(({ name, value }) => `${name}=${value}`),
    secrets: () => jar.map(({ value }) => value).filter((value) => value.length >= 16)
  }
}
