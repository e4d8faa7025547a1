/** Puts an address, credentials and the `HttpClient` together as a transport. */
import * as Effect from "#effect/Effect"
import { HttpClient } from "#effect/http/HttpClient"
import type { Scope } from "#effect/Scope"
import { Opaque } from "#base/opaque"
import { mask } from "#base/text"
import type { McpTransport } from "#protocol/transport"
import type { ConnectionFailed } from "effect-mcp-client/jsonrpc/RpcError"
import type { Options } from "../HttpTransport.js"
import * as Address from "./address.js"
import * as Connection from "./connection.js"
import * as Credentials from "./credentials.js"
import { restrain } from "./platform.js"

/** `secrets` are those in the URL that its shape does not give away, such as a key in its path. */
export const make = <RH = never, RA = never>(
  url: string | URL,
  options: Options<RH, RA>,
  secrets: ReadonlyArray<string> = []
): Effect.Effect<McpTransport, ConnectionFailed, HttpClient | Scope | RH | RA> =>
  Effect.gen(function* () {
    const parsed = yield* Effect.fromResult(Address.parse(url))
    const address = { ...parsed, name: mask(parsed.name, secrets), secrets: [...parsed.secrets, ...secrets] }
    const client = restrain(yield* HttpClient)
    const credentials = yield* Credentials.make(address, options.headers, options.auth)
    const server = { url: address.url, client, credentials, mode: options.mode ?? "auto" }
    return {
      name: address.name,
      secrets: credentials.secrets,
      open: (reader) => Connection.open(server, reader),
      [Opaque]: { extension: credentials.authorizer?.extension }
    }
  })
