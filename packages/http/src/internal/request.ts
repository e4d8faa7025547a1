/** One HTTP request to the server, with credentials, through any redirects within its origin. */
import * as Effect from "#effect/Effect"
import { identity } from "#effect/Function"
import * as HttpBody from "#effect/http/HttpBody"
import type { HttpClient } from "#effect/http/HttpClient"
import * as HttpClientRequest from "#effect/http/HttpClientRequest"
import type { HttpClientResponse } from "#effect/http/HttpClientResponse"
import { filteredResponse } from "#major/httpError"
import type { ConnectionClosed, ConnectionFailed, Unauthorized } from "effect-mcp-client/jsonrpc/RpcError"
import type { Outgoing } from "effect-mcp-client/jsonrpc/Transport"
import { isWithin, resolve } from "./address.js"
import type { Attempt } from "./Auth.js"
import * as Body from "./body.js"
import type { Credentials, Fields } from "./credentials.js"
import * as Failures from "./failures.js"

export interface Request {
  readonly method: Attempt<never, never>["method"]
  readonly url: URL
  readonly headers: Fields
  readonly body?: string | undefined
  /** Given where a caller waits, and so a person may be asked to log in. */
  readonly untimed?: Outgoing["untimed"] | undefined
  /** Whether it only asks who is there, so that nothing hangs on its having arrived. */
  readonly isOpening?: boolean | undefined
}

export type WireError = ConnectionFailed | ConnectionClosed | Unauthorized

export type Wire = (request: Request) => Effect.Effect<Body.Response, WireError>

const maxRedirects = 5

/** Where a response sends a request, if it can go there unchanged and without leaving the origin. */
const redirectOf = ({ method, url }: Request, { headers, status }: Body.Response): URL | undefined => {
  const keepsRequest = status === 307 || status === 308 || (method === "GET" && status >= 301 && status <= 303)
  const target = keepsRequest && headers.location ? resolve(headers.location, url) : undefined
  return target && isWithin(target, url) ? target : undefined
}

export const make = (
  subject: Failures.Subject,
  client: HttpClient,
  credentials: Credentials,
  discard: (response: Body.Response) => void
): Wire => {
  const { authorizer } = credentials

  const execute = (request: Request, headers: Fields): Effect.Effect<HttpClientResponse, WireError> => {
    // Raw, since every client takes a string and encodes it faster than `TextEncoder` does.
    const body =
      request.body === undefined ? undefined : HttpBody.raw(request.body, { contentType: "application/json" })
    return Effect.catch(
      client.execute(HttpClientRequest.make(request.method)(request.url.href, { headers, body })),
      // A client with `filterStatusOk` turns a refusal into an error.
      (error) => {
        const refusal = filteredResponse(error)
        return refusal
          ? Effect.succeed(refusal)
          : Effect.fail(Failures.unanswered(subject, error, request.isOpening === true))
      }
    )
  }

  const authorized = (request: Request, headers: Fields): Effect.Effect<HttpClientResponse, WireError> => {
    if (authorizer === undefined) return execute(request, headers)
    let refused: HttpClientResponse | undefined
    const release = (): void => {
      if (refused !== undefined) discard(Body.wrap(refused))
      refused = undefined
    }
    const send = (proof: Fields) =>
      Effect.suspend(() => {
        release()
        credentials.noteLogin(proof.authorization ?? proof.Authorization)
        return Effect.tap(execute(request, { ...headers, ...proof }), (response) =>
          Effect.sync(() => (refused = response))
        )
      })
    const { method, untimed, url } = request
    return Effect.onError(
      authorizer.authorize({ method, url, send, interactive: untimed !== undefined, untimed: untimed ?? identity }),
      () => Effect.sync(release)
    )
  }

  const follow = (request: Request, headers: Fields, redirects: number): Effect.Effect<Body.Response, WireError> =>
    Effect.flatMap(authorized(request, headers), (source) => {
      const response = Body.wrap(source)
      const url = redirects < maxRedirects ? redirectOf(request, response) : undefined
      if (url === undefined) return Effect.succeed(response)
      discard(response)
      return follow({ ...request, url }, headers, redirects + 1)
    })

  return (request) =>
    Effect.flatMap(credentials.headers(subject.server), (own) => follow(request, { ...own, ...request.headers }, 0))
}
