/** What `login` was told about a provider. It is kept with the login, for the refreshes and logins of later commands. */
import * as Option from "#effect/Option"
import * as Schema from "#effect/Schema"
import * as Struct from "#effect/Struct"

const Parameters = Schema.Record(Schema.String, Schema.String)

export const authMethods = ["client_secret_basic", "client_secret_post"] as const
export const callbackHosts = ["127.0.0.1", "localhost", "[::1]"] as const

/** Apart from those of the callback, these are options of `OAuth.authorizationCode`. */
const LoginSettings = Schema.Struct({
  clientId: Schema.String,
  clientMetadataUrl: Schema.String,
  clientName: Schema.String,
  authMethod: Schema.Literals(authMethods),
  issuer: Schema.String,
  issuerAlias: Schema.String,
  issuerMetadataUrl: Schema.String,
  assumePkce: Schema.Boolean,
  allowPrivateAddresses: Schema.Boolean,
  resource: Schema.Union([Schema.String, Schema.Literal(false)]),
  parameters: Parameters,
  refreshParameters: Parameters,
  callbackHost: Schema.Literals(callbackHosts),
  callbackPort: Schema.Number,
  callbackPath: Schema.String
}).mapFields(Struct.map(Schema.optional))

export type LoginSettings = typeof LoginSettings.Type

/** Another program that shares the file may keep something else there. */
export const read = (stored: unknown): LoginSettings =>
  Option.getOrElse(Schema.decodeUnknownOption(LoginSettings)(stored), () => ({}))

/** Without the members that say nothing, so that they override nothing. */
export const given = (settings: LoginSettings): LoginSettings =>
  Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined))
