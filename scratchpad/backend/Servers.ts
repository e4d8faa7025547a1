/** The MCP servers that every user is offered: those on the command line, or else two fakes in this process. */
import { HttpClient } from "@effect/platform"
import { NodeHttpClient } from "@effect/platform-node"
import { Context, Effect, Layer } from "effect"
import { FakeAuthorizationServer, FakeHttpClient, FakeServer } from "effect-mcp-client/testing"

export class Servers extends Context.Tag("Servers")<
  Servers,
  {
    readonly urls: ReadonlyMap<string, string>
    /** Where to send a person to log in. */
    readonly visit: (authorizationUrl: URL, user: string) => Effect.Effect<string | URL>
  }
>() {}

/** Each server is named after its host. */
export const layerRemote = (urls: ReadonlyArray<string>) =>
  Layer.merge(
    Layer.succeed(Servers, { urls: new Map(urls.map((url) => [new URL(url).host, url])), visit: Effect.succeed }),
    NodeHttpClient.layerUndici
  )

/** The fake issuer has no page: it logs the user in at once. It forgets its tokens when the program ends. */
export const layerFake = Layer.scopedContext(
  Effect.gen(function* () {
    const issuer = yield* FakeAuthorizationServer.make({ accessTokenTtl: "1 minute" })
    const fake = (name: string) =>
      FakeServer.make({
        url: `https://${name}.example/mcp`,
        authorization: { server: issuer, scopes: [name] },
        tools: { whoami: (_, { user }) => Effect.succeed(`${name} knows you as ${user}`) }
      })
    const [notes, mail] = [yield* fake("notes"), yield* fake("mail")]
    const urls = new Map([
      ["notes", notes.url],
      ["mail", mail.url]
    ])
    return Context.make(Servers, { urls, visit: issuer.authorize }).pipe(
      Context.add(HttpClient.HttpClient, FakeHttpClient.make([notes, mail]))
    )
  })
)
