/** Reads the answer to a request from the response that carries it, as one JSON body or as a stream of events. */
import * as Effect from "#effect/Effect"
import { callback } from "#major/fiber"
import {
  type ConnectionClosed,
  FrameTooLarge,
  MalformedFrame,
  type RemoteError
} from "effect-mcp-client/jsonrpc/RpcError"
import * as Body from "./body.js"
import type { Link, Reading } from "./context.js"
import type { Cursor } from "./events.js"
import * as Failures from "./failures.js"

/** A request on its way, as the readers of its responses see it. */
export interface Waiting {
  readonly method: string
  readonly isPending: () => boolean
  readonly deliver: (frame: string) => void
}

type Read = Effect.Effect<void, ConnectionClosed | FrameTooLarge | MalformedFrame | RemoteError>

const tooLarge = ({ limit, server }: Link): FrameTooLarge => new FrameTooLarge({ server, limit, mayHaveArrived: true })

const noReply = (link: Link, { headers, status }: Body.Response, body: string): MalformedFrame => {
  const type = Failures.quote(link, headers["content-type"] ?? "untyped")
  const what = body.trim() === "" ? "an empty body" : `a body (${type}) that is not the reply`
  const reason = `it answered a request with HTTP ${status} and ${what}. Check that the URL is an MCP endpoint`
  return new MalformedFrame({ server: link.server, reason, excerpt: Failures.quote(link, body), mayHaveArrived: true })
}

/** Any body is tried as JSON, whatever type it claims. */
export const readJson = (link: Link, response: Body.Response, { deliver, isPending, method }: Waiting): Read =>
  Effect.matchEffect(Body.text(response, link.limit), {
    onFailure: (error) => Effect.fail(Failures.cut(link, error)),
    onSuccess: (body): Read => {
      if (body === undefined) return Effect.fail(tooLarge(link))
      if (body !== "") deliver(body)
      if (!isPending()) return Effect.void
      return Effect.fail(Failures.remoteError(link, method, body) ?? noReply(link, response, body))
    }
  })

/** Ends as soon as the reply has come, or else when the stream does. Interrupting it closes the stream. */
export const readEvents = (
  link: Link,
  response: Body.Response,
  { deliver, isPending }: Waiting,
  cursor: Cursor
): Effect.Effect<void, ConnectionClosed | FrameTooLarge> =>
  callback((resume) => {
    let fits = true
    let reading: Reading | undefined
    const push = link.events({
      cursor,
      onEvent: (type, data) => {
        if (type === "message" && fits) deliver(data)
      },
      onTooLarge: () => {
        fits = false
        resume(Effect.fail(tooLarge(link)))
      }
    })
    const settle = (): void => {
      if (reading === undefined || isPending()) return
      reading.release()
      resume(Effect.void)
    }
    reading = link.read(response, {
      take: (bytes) => {
        push(bytes)
        settle()
        return fits
      },
      onEnd: (error) => resume(error ? Effect.fail(Failures.cut(link, error)) : Effect.void)
    })
    settle()
    return Effect.sync(reading.close)
  })
