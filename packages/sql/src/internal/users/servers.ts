/** A server of everyone's and a user's own in one shape, and what each wants of a user. */
import * as Effect from "#effect/Effect"
import { HttpClient } from "#effect/http/HttpClient"
import * as Redacted from "#effect/Redacted"
import type { Scope } from "#effect/Scope"
import { isObject } from "#base/json"
import { maskPath, reveal, secretsInUrl } from "#base/secrets"
import { mask } from "#base/text"
import { parseUrl, showUrl } from "#base/url"
import { exceeds } from "#base/utf8"
import { connectOverHttp } from "#config/connect"
import { parse } from "#config/load"
import type { Auth } from "#http/Auth"
import { isOffered } from "#oauth/grants/webLogin"
import * as McpClient from "effect-mcp-client/McpClient"
import type { InvalidEntry } from "effect-mcp-client/McpConfig"
import type { McpError } from "effect-mcp-client/McpError"
import type { ServerOptions } from "effect-mcp-client/McpHub"
import type { PersonalOptions } from "effect-mcp-client/OAuth"
import type { OwnServer } from "./records.js"
import { type Added, type Address, invalid, type InvalidRequest, type Shared, type Wants } from "./types.js"

export interface Remote {
  readonly name: string
  readonly url: string
  readonly isOwn: boolean
  /** Its `Authorization` header takes the place of a login. */
  readonly hasKey: boolean
  readonly oauth: PersonalOptions
  readonly http: HttpClient
  readonly settings: ServerOptions & { readonly key?: unknown }
  readonly wants: Effect.Effect<Wants>
  readonly connect: <R, RA>(
    options: McpClient.Options<R> & { readonly auth?: Auth<RA> | undefined }
  ) => Effect.Effect<McpClient.McpClient, McpError | InvalidEntry, Scope | R | RA>
}

const maxBytes = 16 * 1024

/** What a stranger's server can make a replica hold. */
const strangersLimits = { maxFrameBytes: 8 * 1024 * 1024, maxItems: 1000, maxPages: 100 }

const probeLimit = "10 seconds"

const hasKey = (headers: object = {}) => Object.keys(headers).some((name) => name.toLowerCase() === "authorization")

export const summaryOf = ({ url }: Remote): string => {
  const parsed = parseUrl(url)
  return parsed ? mask(maskPath(showUrl(parsed), parsed), secretsInUrl(parsed)) : ""
}

/** Connects with no login. Some servers ask for one only at the first listing. */
export const probe = (remote: Remote): Effect.Effect<Added, McpError | InvalidEntry> =>
  Effect.gen(function* () {
    const mcp = yield* remote.connect<never, never>({
      reconnect: false,
      connectTimeout: probeLimit,
      maxTotalTimeout: probeLimit
    })
    yield* mcp.listTools()
    return { wants: "nothing", info: (yield* mcp.server).info } satisfies Added
  }).pipe(
    Effect.scoped,
    Effect.catchIf(
      (error) => error._tag === "Unauthorized" && error.status === 401 && !remote.hasKey,
      () =>
        Effect.map(
          Effect.provideService(isOffered(remote.url, remote.oauth), HttpClient, remote.http),
          (is): Added => ({ wants: is ? "oauth" : "key", info: undefined })
        )
    )
  )

/** What it wants is the same for all users, so it is asked until it has answered once. */
export const ofShared = (name: string, shared: Shared, fallback: HttpClient): Remote => {
  const { headers, httpClient: http = fallback, oauth = {}, url, ...settings } = shared
  let known: Wants | undefined
  const remote: Remote = {
    name,
    url,
    isOwn: false,
    hasKey: hasKey(headers),
    oauth,
    http,
    settings,
    wants: Effect.suspend(() =>
      known
        ? Effect.succeed(known)
        : Effect.match(probe(remote), { onSuccess: ({ wants }) => (known = wants), onFailure: (): Wants => "nothing" })
    ),
    connect: (options) =>
      Effect.provideService(McpClient.makeHttp(url, { ...options, name, headers }), HttpClient, http)
  }
  return remote
}

/** It is read as a stranger's entry each time that it connects, in a dialect that has no variables. */
export const ofOwn = ({ headers, name, url, wants }: OwnServer, http: HttpClient): Remote => {
  const text = JSON.stringify({ mcpServers: { [name]: { url, headers } } })
  const entry = Effect.flatMap(
    Effect.orDie(parse(text, "your servers", { untrusted: true, dialect: "claude-desktop" })),
    ({ servers: [read] }) =>
      read?._tag === "Remote" ? Effect.succeed(read) : read?._tag === "Broken" ? read.error : Effect.die("No entry")
  )
  return {
    name,
    url,
    isOwn: true,
    hasKey: hasKey(headers),
    // Its login is never that of another server at its URL.
    oauth: { account: `own/${name}` },
    http,
    settings: { key: Redacted.make(text) },
    wants: Effect.succeed(wants),
    connect: (options) =>
      Effect.flatMap(entry, (read) =>
        connectOverHttp(read, { ...options, limits: { ...strangersLimits, ...options.limits } })
      ).pipe(Effect.provideService(HttpClient, http))
  }
}

/** What a user has typed may be anything, whatever its type says. */
export const checked = (name: string, address: Address): Effect.Effect<OwnServer, InvalidRequest> => {
  if (typeof name !== "string" || !/^(?!.*__)[A-Za-z0-9][\w-]{0,31}$/.test(name)) {
    return invalid(
      "Malformed",
      "A server's name has up to 32 of the letters a to z, digits, hyphens and single underscores."
    )
  }
  const given = address?.headers ?? {}
  const pairs = Object.entries(given).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, reveal(value)] as const]
  )
  if (typeof address?.url !== "string" || !isObject(given) || pairs.some(([, value]) => typeof value !== "string")) {
    return invalid("Malformed", "A server needs a URL, and its headers must be text.")
  }
  const server: OwnServer = { name, url: address.url.trim(), headers: Object.fromEntries(pairs), wants: "nothing" }
  if (!/^https?:\/\/./i.test(server.url)) return invalid("Malformed", "A server's URL begins with https://.")
  return exceeds(JSON.stringify(server), maxBytes)
    ? invalid("TooLarge", "A server's URL and headers may have 16 KiB.")
    : Effect.succeed(server)
}
