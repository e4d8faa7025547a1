/** One HTTP request to the server, with credentials, through any redirects within its origin. */
import * as Effect from "#effect/Effect"
import { identity } from "#effect/Function"
import * as HttpBody from "#effect/http/HttpBody"
import type { HttpClientResponse } from "#effect/http/HttpClientResponse"
import { isWithin } from "#base/url"
import type { ConnectionClosed, ConnectionFailed, Unauthorized } from "effect-mcp-client/jsonrpc/RpcError"
import type { Outgoing } from "effect-mcp-client/jsonrpc/Transport"
import { resolve } from "./address.js"
import * as Body from "./body.js"
import type { Credentials, Fields } from "./credentials.js"
import * as Exchange from "./exchange.js"
import * as Failures from "./failures.js"

export interface TransportRequest {
  readonly method: Exchange.Method
  readonly url: URL
  readonly headers: Fields
  readonly body?: string | undefined
  /** Given where a caller waits, and so a person may be asked to log in. */
  readonly untimed?: Outgoing["untimed"] | undefined
  /** Whether it only asks who is there, so that nothing hangs on its having arrived. */
  readonly isOpening?: boolean | undefined
}

export type RequestError = ConnectionFailed | ConnectionClosed | Unauthorized

export type Requester = (request: TransportRequest) => Effect.Effect<Body.Response, RequestError>

/** Where a response sends a request, if it can go there unchanged and without leaving the origin. */
const redirectOf = (method: Exchange.Method, url: URL, { headers, status }: Body.Response): URL | undefined => {
  const keepsRequest = status === 307 || status === 308 || (method === "GET" && status >= 301 && status <= 303)
  const target = keepsRequest && headers.location ? resolve(headers.location, url) : undefined
  return target && isWithin(target, url) ? target : undefined
}

export const make = (
  subject: Failures.Subject,
  sendOnce: Exchange.Send,
  credentials: Credentials,
  discard: (response: Body.Response) => void
): Requester => {
  const { authorizer } = credentials

  const execute = ({ body, isOpening = false, method, url }: TransportRequest, headers: Fields) =>
    Effect.mapError(
      // Raw, since every client takes a string and encodes it faster than `TextEncoder` does.
      sendOnce(method, url, headers, body ? HttpBody.raw(body, { contentType: "application/json" }) : undefined),
      (error) => Failures.unanswered(subject, error, isOpening)
    )

  const authorized = (request: TransportRequest, headers: Fields): Effect.Effect<HttpClientResponse, RequestError> => {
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

  return (request) =>
    Effect.flatMap(credentials.headers(subject.server), (own) =>
      Exchange.follow(
        request.url,
        (url) => Effect.map(authorized({ ...request, url }, { ...own, ...request.headers }), Body.wrap),
        (from, response) => {
          const to = redirectOf(request.method, from, response)
          if (to !== undefined) discard(response)
          return to && Effect.succeed(to)
        }
      )
    )
}
