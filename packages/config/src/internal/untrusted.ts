/** What an entry may ask for when a stranger wrote it: a public server over https, and nothing of this machine. */
import * as Effect from "#effect/Effect"
import { HttpClient } from "#effect/http/HttpClient"
import * as Option from "#effect/Option"
import * as Redacted from "#effect/Redacted"
import { childOf, type JsonObject } from "#base/json"
import { allowedBy, objectionTo, type Origins } from "#http/strangers"
import { type Draft, type OAuthSettings, Problem, type RemoteEntry } from "./model.js"
import { type Surroundings, withheld } from "./variables.js"

export const surroundings: Omit<Surroundings, "spend"> = {
  untrusted: true,
  env: {},
  windows: false,
  home: undefined,
  workspace: undefined,
  inputs: {},
  declared: [],
  cwd: undefined,
  folder: undefined,
  resolve: () => "",
  textOf: () => undefined
}

/** The keys that name a command which makes credentials. */
const helperKeys = "headersHelper http_headers_helper oauthCommand oauth_command"

const refused = (description: string) => new Problem("Unsupported", description)

/** Nothing would come of the keys that go with a URL, and the entry would then fail with no word of why. */
const refuseLocal = (entry: JsonObject, isStdio: boolean): void => {
  if (isStdio) throw refused('it is a local server, and no command is run here. Give it a "url".')
  const helper = helperKeys.split(" ").find((key) => entry[key] ?? childOf(entry.oauth, key))
  if (helper) throw refused(`"${helper}" is a command, and none is run here. Write the header itself.`)
  if (entry.envFile) throw withheld('"envFile"')
  if (Object.keys(entry.env_http_headers ?? {}).length > 0) throw withheld('"env_http_headers"')
}

/** These choose the host behind a proxy, or where one request ends and the next begins. */
const steering = /^(host|connection|upgrade|te|expect|content-length|transfer-encoding|proxy-.*)$/i

/**
 * The settings that describe the user's own client. The others could get a token that is good at another server, or take
 * a port of this machine. A setting that is added later is left out until it is listed here.
 */
const harmless: ReadonlyArray<string> = [
  "clientId",
  "clientSecret",
  "authMethod",
  "clientName",
  "issuer",
  "scopes"
] satisfies ReadonlyArray<keyof OAuthSettings>

const confine = (entry: Draft<RemoteEntry>, allowed: Origins): Draft<RemoteEntry> => {
  if (entry.transport === "ws") throw refused("a WebSocket cannot be used here. Give the server's https:// URL.")
  const objection = objectionTo(new URL(Redacted.value(entry.url)), allowed)
  if (objection) throw refused(`${objection}. An exception needs its origin in the \`allow\` of \`PublicHttp.layer\`.`)
  const header = Object.keys(entry.headers).find((name) => steering.test(name))
  if (header) throw refused(`the header ${header} cannot be set here. Remove it.`)
  const settings = Object.entries(entry.oauth || {})
  const dropped = [
    ...settings.flatMap(([key]) => (harmless.includes(key) ? [] : [`OAuth setting "${key}"`])),
    ...(entry.tls ? ["certificate"] : []),
    ...(entry.timeout ? ["timeout"] : []),
    ...(entry.connectTimeout ? ["timeout for connecting"] : [])
  ]
  const warnings = [...(entry.warnings ?? []), ...dropped.map((what) => `its ${what} is not used here.`)]
  return {
    ...entry,
    untrusted: true,
    tls: undefined,
    timeout: undefined,
    connectTimeout: undefined,
    ...(entry.oauth && { oauth: Object.fromEntries(settings.filter(([key]) => harmless.includes(key))) }),
    ...(warnings.length > 0 && { warnings })
  }
}

export interface Confinement {
  readonly refuseLocal: typeof refuseLocal
  readonly confine: (entry: Draft<RemoteEntry>) => Draft<RemoteEntry>
}

/** The host lists its exceptions once, on the client that will reach them. */
export const confinement: Effect.Effect<Confinement> = Effect.map(Effect.serviceOption(HttpClient), (client) => {
  const allowed = (Option.isSome(client) ? allowedBy(client.value) : undefined) ?? new Set()
  return { refuseLocal, confine: (entry) => confine(entry, allowed) }
})
