/** The certificates that Continue's `requestOptions` give a server, and the service that can use them. */
import * as Context from "#effect/Context"
import type { Effect } from "#effect/Effect"
import type { HttpClient } from "#effect/http/HttpClient"
import * as Redacted from "#effect/Redacted"
import type { Scope } from "#effect/Scope"
import { asObject, type JsonObject } from "#base/json"
import { list, text } from "./fields.js"
import type { Tls } from "./model.js"
import type { Variables } from "./variables.js"

/** Gives a client that uses these certificates for one origin, and is `client` for any other. It fails with the reason. */
export type WithTls = (client: HttpClient, origin: string, tls: Tls) => Effect<HttpClient, string, Scope>

export const WithTls: Context.Service<WithTls, WithTls> = Context.Service("effect-mcp-client/WithTls")

export const read = (entry: JsonObject, { expand, fileText }: Variables): Tls | undefined => {
  const options = asObject(entry.requestOptions)
  const own = asObject(options.clientCertificate)
  const pem = (given: string) => (given.startsWith("-----BEGIN") ? given : fileText(given))
  const value = (key: string) => expand(text(own, key) ?? "") || undefined
  const bundles = list({ caBundlePath: [options.caBundlePath ?? []].flat() }, "caBundlePath") ?? []
  const [cert, key, passphrase] = [value("cert"), value("key"), value("passphrase")]
  if (bundles.length === 0 && !cert && !key) return undefined
  return {
    ca: bundles.map((path) => pem(expand(path))).join("\n") || undefined,
    cert: cert && pem(cert),
    key: key && Redacted.make(pem(key)),
    passphrase: passphrase && Redacted.make(passphrase)
  }
}
