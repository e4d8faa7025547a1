/** What released test helpers took from the source, made from the public API. This file is copied into each tree. */
import * as HttpTransport from "effect-mcp-client/HttpTransport"
import type { Outgoing } from "effect-mcp-client/jsonrpc/Transport"
import type * as OAuth from "effect-mcp-client/OAuth"
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"

/** Sends authorized messages to a server through `HttpTransport`. A refusal is an error, and all else counts as 200. */
export const authorizerOf = <R>(auth: OAuth.Auth<R>, { name, url }: { name: string; url: URL }) =>
  Effect.gen(function* () {
    const transport = yield* HttpTransport.make(url, { auth, mode: "streamable" })
    const connection = yield* transport.open({ name, maxFrameBytes: 1024, receive: constVoid })
    if (connection._tag !== "Exchanges") return yield* Effect.dieMessage("HTTP sends each message alone")
    const message = { jsonrpc: "2.0", method: "test" } as const
    const outgoing = { message, text: JSON.stringify(message), headers: undefined }
    // A person is asked to log in only while a caller waits.
    const authorize = ({ interactive, untimed }: { interactive: boolean; untimed: Outgoing["untimed"] }) =>
      connection.send({ ...outgoing, isPending: () => interactive, untimed }).pipe(
        Effect.as({ status: 200 }),
        // A transport calls the server by its URL, and the tests expect the name that they gave.
        Effect.mapError((error) => Object.assign(error, { server: name }))
      )
    return { authorize, secrets: transport.secrets }
  })
