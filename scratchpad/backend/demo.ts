/** The demonstration's servers, on one loopback port, and what its scripted model understands. A real back end has neither. */
import { NodeHttpServer } from "@effect/platform-node"
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server"
import { createServer as createClock } from "@modelcontextprotocol/server-basic-vanillajs"
import { Context, Effect, Layer } from "effect"
import { FakeAuthorizationServer, FakeHttpClient, FakeServer } from "effect-mcp-client/v4/testing"
import { HttpClientRequest, HttpMethod, HttpServer, HttpServerRequest, HttpServerResponse } from "effect/http"
import { createServer } from "node:http"
import { literal, type Script } from "../scriptedModel.js"

const phrases = [
  [/^note (.*)/is, "__add_note"],
  [/notes/i, "__list_notes"],
  [/table/i, "__book_table"],
  [/report/i, "__write_report"],
  [/time/i, "__get-time"]
] as const

export const script: Script = (message, tools) => {
  for (const [phrase, ending] of literal(message, tools) ? [] : phrases) {
    const [match, name] = [phrase.exec(message), tools.find((tool) => tool.endsWith(ending))]
    if (match && name) return { name, params: match[1] ? { text: match[1] } : {} }
  }
  return literal(message, tools)
}

const booking = {
  type: "object",
  properties: {
    guests: { type: "integer", title: "Guests", minimum: 1, maximum: 12 },
    place: { type: "string", title: "Place", enum: ["Inside", "Terrace"] },
    isBirthday: { type: "boolean", title: "It is a birthday" }
  },
  required: ["guests"]
} as const

const toolsOfNotes = (): NonNullable<FakeServer.Options["tools"]> => {
  const notes = new Map<string | undefined, ReadonlyArray<string>>()
  return {
    list_notes: (_, { user }) => Effect.succeed(notes.get(user)?.join("\n") ?? `${user} has no notes.`),
    add_note: ({ text }, { user }) =>
      Effect.sync(
        () =>
          `${user} now has ${notes.set(user, [...(notes.get(user) ?? []), String(text)]).get(user)?.length} note(s).`
      ),
    book_table: (_, { elicit }) =>
      Effect.map(elicit({ message: "Which table would you like?", requestedSchema: booking }), ({ content }) =>
        content ? `Booked for ${JSON.stringify(content["guests"])}.` : "Nothing was booked."
      ),
    write_report: {
      execution: { taskSupport: "required" },
      handler: Effect.fn(function* (_, { progress }) {
        for (const page of [1, 2, 3, 4]) {
          yield* progress({ progress: page, total: 4, message: `Writing page ${page} of 4` })
          yield* Effect.sleep("1 second")
        }
        return "The report is ready."
      })
    }
  }
}

/** Its form goes back to the same URL, which holds the request. */
const loginPage = `<!doctype html><meta name="viewport" content="width=device-width"><title>Notes</title>
<form method="post" style="font:16px system-ui;max-width:20rem;margin:20vh auto"><h1>Log in to Notes</h1>
<label>Any name <input name="user" value="ada" required></label> <button>Allow</button></form>`

/** A real MCP App, as its makers publish it. */
const clock = (request: Request) =>
  Effect.promise(async () => {
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: undefined,
      enableJsonResponse: true
    })
    await createClock().connect(transport)
    return request.method === "POST" ? transport.handleRequest(request) : new Response(null, { status: 405 })
  })

export const start = Effect.gen(function* () {
  const listener = yield* Layer.build(Layer.fresh(NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: 0 })))
  const server = Context.get(listener, HttpServer.HttpServer)
  const origin = HttpServer.formatAddress(server.address)
  const issuer = yield* FakeAuthorizationServer.make({ issuer: origin })
  const notes = yield* FakeServer.make({
    url: `${origin}/notes`,
    authorization: { server: issuer },
    tools: toolsOfNotes()
  })
  const fakes = FakeHttpClient.make([notes])

  const respond = Effect.gen(function* () {
    const request = yield* HttpServerRequest.HttpServerRequest
    const { headers, method } = request
    const url = new URL(request.url, origin)
    if (url.pathname === "/clock")
      return HttpServerResponse.fromWeb(yield* Effect.flatMap(HttpServerRequest.toWeb(request), clock))
    const body = method === "POST" ? yield* request.text : undefined
    if (url.pathname === "/authorize") {
      const user = new URLSearchParams(body).get("user")
      return user
        ? HttpServerResponse.redirect(yield* issuer.authorize(url, user), { status: 303 })
        : HttpServerResponse.html(loginPage)
    }
    const inner = HttpClientRequest.make(HttpMethod.isHttpMethod(method) ? method : "GET")(url, { headers })
    return HttpServerResponse.fromClientResponse(
      yield* fakes.execute(body ? HttpClientRequest.bodyText(inner, body) : inner)
    )
  })
  yield* server.serve(respond)
  return { origin, shared: { notes: { url: notes.url } }, toAdd: `${origin}/clock` }
})
