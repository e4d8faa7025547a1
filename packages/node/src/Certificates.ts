/**
 * A certificate authority or a client certificate for single servers. No other origin is trusted by that authority, or
 * is shown that certificate.
 *
 * ```ts
 * Certificates.layer({ "https://mcp.corp.internal": { ca, cert, key } }).pipe(Layer.provide(FetchHttpClient.layer))
 * ```
 */
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import * as HttpClient from "#effect/http/HttpClient"
import * as Layer from "#effect/Layer"
import * as Schema from "#effect/Schema"
import { httpClient } from "#major/node"
import { reveal } from "#base/secrets"
import { printable } from "#base/text"
import { parseUrl } from "#base/url"
import { WithTls } from "#config/certificates"
import type { Tls } from "#config/model"
import { X509Certificate } from "node:crypto"
import { createSecureContext, rootCertificates } from "node:tls"

export type { Tls }

/** The certificates for an origin cannot be used. */
export class InvalidCertificate extends Schema.TaggedError<InvalidCertificate>("effect-mcp-client/InvalidCertificate")(
  "InvalidCertificate",
  {
    origin: Schema.String,
    /** The reason in words. It quotes no key. */
    description: Schema.String
  }
) {
  override get message(): string {
    return printable(`the certificates for ${this.origin} cannot be used: ${this.description}.`)
  }
}

const contextOf = ({ ca, cert, key, passphrase }: Tls) =>
  Effect.try({
    try: () => {
      if (!cert !== !key) throw new Error("`cert` and `key` go together")
      // Node passes over an authority that it cannot read, such as a file's name.
      if (ca !== undefined) new X509Certificate(ca).toString()
      return createSecureContext({ ca, cert, key: reveal(key), passphrase: reveal(passphrase) })
    },
    catch: (thrown) => `${thrown instanceof Error ? thrown.message : "no reason given"}. Give the texts in PEM`
  })

const withTls: WithTls = (client, origin, tls) =>
  Effect.map(
    Effect.flatMap(contextOf(tls), (secureContext) => httpClient({ secureContext })),
    (own) =>
      HttpClient.transform(client, (send, request) =>
        parseUrl(request.url)?.origin === origin ? own.execute(request) : send
      )
  )

/** An entry adds to what the host has for its origin. As in Continue, its authority counts beside the usual ones. */
const added = (own: Tls, host: Tls = {}): Tls => ({
  ...(own.cert || own.key ? own : host),
  ca: own.ca ? [own.ca, host.ca ?? "", ...rootCertificates].join("\n") : host.ca
})

/**
 * Provides an `HttpClient` that reaches each of these https origins directly, with its certificates, and leaves all others
 * to the client that it is given. It also lets a config's entries use the certificates that they name.
 */
export const layer = (
  origins: Readonly<Record<string, Tls>> = {}
): Layer.Layer<HttpClient.HttpClient | WithTls, InvalidCertificate, HttpClient.HttpClient> =>
  Layer.effectContext(
    Effect.gen(function* () {
      let client = yield* HttpClient.HttpClient
      const ofHost = new Map<string, Tls>()
      for (const [given, tls] of Object.entries(origins)) {
        const url = parseUrl(given)
        const invalid = (description: string) => new InvalidCertificate({ origin: url?.origin ?? given, description })
        if (url?.protocol !== "https:" || url.pathname !== "/")
          return yield* invalid("name an https origin, with no path")
        client = yield* Effect.mapError(withTls(client, url.origin, tls), invalid)
        ofHost.set(url.origin, tls)
      }
      const forEntries: WithTls = (inner, origin, tls) => withTls(inner, origin, added(tls, ofHost.get(origin)))
      return Context.make(HttpClient.HttpClient, client).pipe(Context.add(WithTls, forEntries))
    })
  )
