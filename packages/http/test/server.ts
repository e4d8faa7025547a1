/** A handshake-era HTTP server on loopback that a test can overrule request by request, and the clients to try it with. */
import { realClock } from "#test/clock"
import { Duration, Effect, Layer } from "#test/effect"
import { hasUndici } from "#test/network"
import { FetchHttpClient, HttpClient, NodeHttpClient } from "#test/platform"
import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from "node:http"
import { listen, openEvents, writeEvent } from "../../../test/httpServer.js"

export { openEvents, writeEvent }

/** Hides the platform's internals, as a client of the user's own would, so that only `response.stream` is left. */
const opaque = Layer.effect(
  HttpClient.HttpClient,
  Effect.map(
    HttpClient.HttpClient,
    HttpClient.transformResponse(
      Effect.map(
        (response) =>
          new Proxy(response, { get: (target, key) => (key === "original" ? undefined : Reflect.get(target, key)) })
      )
    )
  )
)

export const clients = [
  ...(hasUndici ? [["undici", NodeHttpClient.layerUndici] as const] : []),
  ["fetch", FetchHttpClient.layer],
  ["node:http", NodeHttpClient.layerNodeHttp],
  ["a client of its own", Layer.provide(opaque, FetchHttpClient.layer)]
] as const

export interface Visit {
  /** The JSON-RPC method, `reply` for a reply, or else the HTTP method. */
  readonly what: string
  readonly path: string
  readonly headers: IncomingHttpHeaders
  readonly message: { id?: number | string; params?: Record<string, unknown>; result?: unknown }
  readonly response: ServerResponse
  /** How many visits with this `what` there have been, counting this one. */
  readonly count: number
  readonly isClosed: () => boolean
  /** The reply to this request, as a message. */
  readonly reply: (result: unknown) => unknown
  readonly json: (value: unknown, status?: number, headers?: OutgoingHttpHeaders) => void
  readonly status: (status: number, headers?: OutgoingHttpHeaders, body?: string) => void
  /** Does what the server would have done. */
  readonly usual: () => void
}

export const said = (text: string) => ({ content: [{ type: "text", text }] })

const greeting = {
  protocolVersion: "2025-06-18",
  capabilities: { tools: {} },
  serverInfo: { name: "scripted", version: "1" }
}

const discovery = { resultType: "complete", supportedVersions: ["2026-07-28"], capabilities: { tools: {} } }

/** Waits for something that real sockets bring about, whatever clock the test is on. */
export const until = (isSo: () => boolean): Effect.Effect<void> =>
  Effect.suspend(() => (isSo() ? Effect.void : Effect.andThen(realClock.sleep(Duration.millis(5)), until(isSo))))

export type Script = Readonly<Record<string, (visit: Visit) => unknown>>

/** Handlers go by `what`, and `*` takes the rest. */
export const serve = (script: Script = {}) =>
  Effect.gen(function* () {
    const visits: Array<Visit> = []
    const sessions = new Set<unknown>()
    const of = (what: string) => visits.filter((visit) => visit.what === what)

    const usual = ({ count, headers, json, message, reply, status, what }: Visit) => {
      if (what === "initialize") {
        sessions.add(`session-${count}`)
        json(reply(greeting), 200, { "mcp-session-id": `session-${count}` })
      } else if (headers["mcp-session-id"] === undefined) {
        json({ jsonrpc: "2.0", id: null, error: { code: -32000, message: "not initialized" } }, 400)
      } else if (!sessions.has(headers["mcp-session-id"])) status(404)
      else if (what === "GET") status(405)
      else if (what === "reply" || message.id === undefined) status(202)
      else json(reply(what === "tools/list" ? { tools: [] } : what === "tools/call" ? said("ok") : {}))
    }

    const origin = yield* listen((request, response, body) => {
      const message = body === "" ? {} : JSON.parse(body)
      const what: string = message.method ?? (body === "" ? request.method : "reply")
      let isClosed = false
      response.on("close", () => (isClosed = true))
      const visit: Visit = {
        what,
        path: request.url ?? "",
        headers: request.headers,
        message,
        response,
        count: of(what).length + 1,
        isClosed: () => isClosed,
        reply: (result) => ({ jsonrpc: "2.0", id: message.id, result }),
        json: (value, status = 200, headers = {}) =>
          visit.status(status, { "content-type": "application/json", ...headers }, JSON.stringify(value)),
        status: (status, headers = {}, text = "") => void response.writeHead(status, headers).end(text),
        usual: () => usual(visit)
      }
      visits.push(visit)
      ;(script[what] ?? script["*"] ?? usual)(visit)
    })
    return { origin, url: `${origin}/mcp`, visits, of, forget: () => sessions.clear() }
  })

/** A 2026-07-28 server with no tools to list. */
export const serveStateless = (script: Script = {}) =>
  serve({
    "server/discover": ({ json, reply }) => json(reply(discovery)),
    "*": ({ json, reply }) => json(reply({ tools: [], ...said("ok") })),
    ...script
  })

/** A server of HTTP+SSE alone, at the same URL. `script` overrules the messages that are posted to its endpoint. */
export const serveSse = (script: Script = {}, endpoint = "/messages?sessionId=") =>
  Effect.suspend(() => {
    const streams: Array<ServerResponse> = []
    const post = (visit: Visit) => {
      const stream = streams[Number(visit.path.split("=")[1])]
      if (stream === undefined) return visit.status(405)
      visit.status(202, {}, "Accepted")
      const answer = () => {
        if (visit.message.id === undefined) return
        writeEvent(stream, visit.reply(visit.what === "initialize" ? greeting : said("ok")))
      }
      return (script[visit.what] ?? answer)({ ...visit, response: stream, usual: answer })
    }
    return serve({
      GET: ({ response }) =>
        openEvents(response).write(`event: endpoint\ndata: ${endpoint}${streams.push(response) - 1}\n\n`),
      "*": post
    })
  })
