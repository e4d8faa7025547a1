/** How an entry says to log in. What cannot be honoured is a warning, since the server may well work without it. */
import * as Redacted from "#effect/Redacted"
import { childOf, isObject, type JsonObject } from "#base/json"
import { flag, list, malformed, text } from "./fields.js"
import { type OAuthSettings, Problem } from "./model.js"
import type { Variables } from "./variables.js"

/** Why a key is not used, by its name in the entry, or in the entry's `oauth` or `requestOptions`. */
const unused = Object.entries({
  "only its own program can log in that way":
    "oauthCommand oauth_command authProviderType targetServiceAccount refresh enterpriseManaged",
  "the endpoints come from the server's metadata": "authorizationUrl tokenUrl registrationUrl",
  "a token is sent in a header": "tokenParamName",
  "only its port is taken": "redirectUri redirect_uri oauthRedirectUrl oauth_redirect_url",
  "a server's certificate is always checked": "verifySsl"
}).flatMap(([why, keys]) => keys.split(" ").map((key) => [key, why] as const))

/** The values that ask for nothing. */
const defaults = new Map<string, unknown>([
  ["authProviderType", "dynamic_discovery"],
  ["verifySsl", true],
  ["enterpriseManaged", false]
])

const portOf = (fields: JsonObject, redirect: string | undefined): number | undefined => {
  const ofRedirect = redirect !== undefined && URL.canParse(redirect) ? new URL(redirect).port : ""
  const port = fields.callbackPort ?? fields.callback_port ?? (ofRedirect === "" ? undefined : Number(ofRedirect))
  if (port === undefined || (typeof port === "number" && Number.isInteger(port) && port > 0 && port < 2 ** 16)) {
    return port
  }
  throw malformed("the callback port must be a number from 1 to 65535.")
}

const settingsOf = (fields: JsonObject, variables: Variables): OAuthSettings | undefined => {
  const value = (...keys: ReadonlyArray<string>) => variables.expand(text(fields, ...keys) ?? "") || undefined
  const words = (...keys: ReadonlyArray<string>) =>
    keys.some((key) => Array.isArray(fields[key]))
      ? list(fields, ...keys)?.map(variables.expand)
      : value(...keys)?.split(/\s+/)
  const variable = text(fields, "client_secret_key", "oauthClientSecretEnv", "oauth_client_secret_env")
  const secret = variable
    ? variables.require(variable)
    : value("clientSecret", "client_secret", "CLIENT_SECRET", "oauthClientSecret", "oauth_client_secret")
  if (secret !== undefined) variables.secrets.add(secret)
  const scopes = words("scopes", "scope", "oauthScope", "oauth_scope")
  const audience = words("audiences")?.join(" ")
  const method = value("oauthTokenEndpointAuthMethod", "oauth_token_endpoint_auth_method")
  const settings: OAuthSettings = {
    clientId: value("clientId", "client_id", "CLIENT_ID", "oauthClientId", "oauth_client_id"),
    clientSecret: secret === undefined ? undefined : Redacted.make(secret),
    authMethod: method === "client_secret_basic" || method === "client_secret_post" ? method : undefined,
    clientName: value("clientName", "client_name"),
    issuer: value("issuer"),
    issuerMetadataUrl: value("authServerMetadataUrl"),
    scopes: scopes?.length ? scopes : undefined,
    resource: value("oauth_resource"),
    parameters: audience ? { audience } : undefined,
    callbackPort: portOf(fields, value("redirectUri", "redirect_uri", "oauthRedirectUrl", "oauth_redirect_url"))
  }
  const given = Object.entries(settings).filter(([, setting]) => setting !== undefined)
  return given.length === 0 ? undefined : Object.fromEntries(given)
}

/** Warns of each setting for logging in that has no effect here. */
export const warnOfUnused = (entry: JsonObject, { warnings }: Variables): void => {
  for (const [key, why] of unused) {
    const value = entry[key] ?? childOf(entry.oauth, key) ?? childOf(entry.requestOptions, key) ?? undefined
    if (value !== undefined && value !== defaults.get(key)) warnings.add(`"${key}" is not used as written: ${why}.`)
  }
  if (typeof entry.auth === "string" && entry.auth.toLowerCase() !== "oauth") {
    warnings.add('"auth" is not used as written: only its own program can log in that way.')
  }
}

/** The settings are in the entry itself, under `oauth`, or under Cursor's `auth`. `false` forbids a login. */
export const read = (entry: JsonObject, variables: Variables): OAuthSettings | false | undefined => {
  const nested = [entry.oauth, entry.auth].find(isObject) ?? {}
  try {
    if (entry.oauth === false || flag(nested, "enabled") === false) return false
    // In an entry itself, `scope` would say whether it is the project's or the user's.
    return settingsOf({ ...entry, scope: undefined, ...nested }, variables)
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem
    variables.warnings.add(`its OAuth settings are not used: ${problem.message}`)
    return undefined
  }
}
