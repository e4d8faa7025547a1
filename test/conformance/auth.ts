/** The `auth` option that a user would write for each `auth/*` scenario of the conformance suite. */
import { Effect } from "#test/effect"
import * as OAuth from "effect-mcp-client/OAuth"
import * as OAuthLogin from "effect-mcp-client/OAuthLogin"

/** The suite's authorization servers approve at once, so the browser's whole part is to read one redirect. */
export const loginLayer = OAuthLogin.layer({
  redirectUri: "http://127.0.0.1:3000/callback",
  visit: ({ url }) =>
    Effect.tryPromise(async (signal) => {
      const response = await fetch(url, { redirect: "manual", signal })
      await response.body?.cancel()
      return response.headers.get("location") ?? ""
    })
})

/** Gives `undefined` for a scenario with no login. Provide `loginLayer` to the client that takes the result. */
export const authFor = (
  scenario: string,
  context: Readonly<Record<string, unknown>>
): OAuth.Auth<OAuthLogin.OAuthLogin> | undefined => {
  const text = (key: string): string => {
    const value = context[key]
    if (typeof value !== "string") throw new Error(`The context of ${scenario} has no ${key}`)
    return value
  }
  const client = () => ({ clientId: text("client_id"), clientSecret: text("client_secret") })
  switch (scenario) {
    case "auth/basic-cimd":
      return OAuth.authorizationCode({ clientMetadataUrl: "https://conformance-test.local/client-metadata.json" })
    case "auth/pre-registration":
      return OAuth.authorizationCode({ ...client(), issuer: text("issuer") })
    case "auth/client-credentials-basic":
      return OAuth.clientCredentials(client())
    case "auth/client-credentials-jwt":
      return OAuth.clientCredentials({ clientId: text("client_id"), privateKey: text("private_key_pem") })
    case "auth/wif-jwt-bearer":
      return OAuth.jwtBearer({ clientId: text("client_id"), assertion: text("valid_jwt") })
    case "auth/enterprise-managed-authorization":
      return OAuth.tokenExchange({
        ...client(),
        identityProvider: { issuer: text("idp_issuer"), clientId: text("idp_client_id") },
        idToken: text("idp_id_token")
      })
    default:
      return scenario.startsWith("auth/") ? OAuth.authorizationCode() : undefined
  }
}
