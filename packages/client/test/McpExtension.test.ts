import { Effect, Schema, Stream, TestClock } from "#test/effect"
import { HttpClient } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { McpClient, McpExtension } from "effect-mcp-client"
import { Method } from "effect-mcp-client/jsonrpc"
import { FakeHttpClient, FakeServer } from "effect-mcp-client/testing"

const id = "com.example/jobs"
const Busy = Schema.TaggedStruct("Busy", { message: Schema.String })
const Start = Method.request("jobs/start", {
  params: Schema.Struct({ name: Schema.String }),
  result: Schema.Struct({ job: Schema.NumberFromString }),
  errors: { 7: Busy }
})
const Follow = Method.request("jobs/follow", { params: Schema.Struct({ count: Schema.Number }) })

const serve = (protocol?) =>
  FakeServer.make({
    protocol,
    capabilities: { extensions: { [id]: { parallel: true } } },
    handlers: {
      "jobs/start": ({ name }) =>
        name === "busy" ? Effect.fail({ code: 7, message: "Later" }) : Effect.succeed({ job: "12" }),
      "jobs/follow": ({ count }, { id: own, notify }) =>
        Effect.gen(function* () {
          const tell = (to, n) => notify("jobs/line", { n, _meta: { "io.modelcontextprotocol/subscriptionId": to } })
          for (let n = 0; n < count; n++) yield* Effect.andThen(tell(999, -1), tell(own, n))
          return yield* count === 0 ? Effect.never : Effect.succeed({})
        })
    }
  })

describe("an extension", () => {
  it.effect("declares itself in a typed request, which has its routing headers", () =>
    Effect.gen(function* () {
      const server = yield* serve()
      let headers
      const http = HttpClient.transform(
        FakeHttpClient.make([server]),
        (send, request) => ((headers = request.headers), send)
      )
      const client = yield* Effect.provideService(McpClient.makeHttp(server.url), HttpClient.HttpClient, http)
      const jobs = McpExtension.make(client, id, { version: 2 })
      const schema = {
        properties: {
          region: { type: "string", "x-mcp-header": "Region" },
          at: { type: "string", "x-mcp-header": "At" }
        }
      }
      const routing = { name: "résumé", arguments: { schema, values: { region: "eu", at: new Date(0) } } }
      expect([yield* jobs.settings, yield* jobs.request(Start, { name: "a" }, routing)]).toEqual([
        { parallel: true },
        { job: 12 }
      ])
      expect(headers).toMatchObject({
        "mcp-method": "jobs/start",
        "mcp-name": "=?base64?csOpc3Vtw6k=?=",
        "mcp-param-region": "eu",
        "mcp-param-at": "1970-01-01T00:00:00.000Z"
      })
      const [{ _meta }] = yield* server.calls("jobs/start")
      expect(_meta["io.modelcontextprotocol/clientCapabilities"].extensions[id]).toEqual({ version: 2 })
      expect(yield* Effect.flip(jobs.request(Start, { name: "busy" }))).toEqual({ _tag: "Busy", message: "Later" })
      expect((yield* Effect.flip(McpExtension.make(client, "other").request(Start, { name: "a" })))._tag).toBe(
        "CapabilityMissing"
      )
      expect((yield* Effect.flip(jobs.request(Method.request("tools/call"), undefined)))._tag).toBe("InvalidPayload")
    })
  )

  it.effect.each(["2025-11-25", "2026-07-28"])("reads a request's own notifications on %s", (protocol) =>
    Effect.gen(function* () {
      const client = yield* Effect.provide(McpClient.make({ limits: { maxUnread: 5 } }), (yield* serve(protocol)).layer)
      const read = (count) =>
        Effect.gen(function* () {
          const seen = []
          const add = (item) =>
            Effect.andThen(
              Effect.sync(() => seen.push(item)),
              Effect.sleep(1)
            )
          const stream = McpExtension.make(client, id).stream(Follow, { count }, { timeout: "1 second" })
          yield* Effect.forkScoped(
            Effect.catch(
              Stream.runForEach(stream, ({ params }) => add(params.n)),
              ({ _tag }) => add(_tag)
            )
          )
          yield* Effect.andThen(TestClock.adjust(0), TestClock.adjust("2 seconds"))
          return seen
        })
      expect(yield* read(3)).toEqual([0, 1, 2])
      expect(yield* read(0)).toEqual(["RequestTimeout"])
      const cut = yield* read(100)
      expect(cut).toEqual([...cut.slice(1).keys(), "LimitExceeded"])
    })
  )
})
