import { Effect } from "#test/effect"
import { KeyValueStore } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import {
  McpApps,
  McpHub,
  McpInput,
  McpLargeResults,
  McpResourceTools,
  McpToolPins,
  McpToolSearch,
  McpToolSource
} from "effect-mcp-client"
import { FakeServer } from "effect-mcp-client/testing"
import fc from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import { connectTo, namesOf, says, test } from "./servers.js"

const mimeType = "text/html;profile=mcp-app"
const uri = "ui://board"
const toolWith = (ui, text = "done") => ({ _meta: { ui }, handler: says(text) })
const page = (fields) => () => Effect.succeed({ contents: [{ uri, mimeType, text: "<p>Board", ...fields }] })

const serve = (name: string, view = page({})) =>
  FakeServer.make({
    tools: {
      show: toolWith({ resourceUri: uri }),
      refresh: toolWith({ visibility: ["app"] }, name.repeat(50_000)),
      think: toolWith({ visibility: ["model"] }),
      [`of_${name}`]: says(name)
    },
    resources: { [uri]: view, "notes://a": name }
  })

const setUp = Effect.gen(function* () {
  const [a, b] = [yield* serve("a"), yield* serve("b")]
  const client = { capabilities: McpApps.capabilities }
  const hub = yield* McpHub.make({ a: connectTo(a, client), b: connectTo(b, client) })
  const [show] = yield* hub.listTools()
  return { a, b, hub, show }
})

const viewOf = (fields) =>
  Effect.gen(function* () {
    const mcp = yield* connectTo(yield* serve("a", page(fields)))
    return yield* McpApps.read(mcp, (yield* mcp.listTools())[0])
  })

describe("a view", () => {
  test("is read from its tool's own server, under a closed policy, and is no resource of a person's or a model's", () =>
    Effect.gen(function* () {
      const { a, hub, show } = yield* setUp
      const view = yield* McpApps.read(hub, show)
      expect(view).toMatchObject({ uri, html: "<p>Board", allow: "" })
      expect(view.csp).toMatch(/^default-src 'none';.*connect-src 'none'; frame-src 'none'/)
      expect(JSON.stringify(yield* a.calls("resources/read"))).toContain(
        `"io.modelcontextprotocol/ui":{"mimeTypes":["${mimeType}"]}`
      )
      expect((yield* McpApps.readResource(hub, show, "notes://a")).contents[0].text).toBe("a")
      expect(yield* McpApps.read(hub, (yield* hub.listTools())[1])).toBeUndefined()
      expect((yield* hub.listResources()).map((resource) => resource.uri)).toEqual(["notes://a", "notes://a"])
      expect(JSON.stringify(yield* McpResourceTools.make(hub).callTool("list_resources"))).not.toContain(uri)
      expect(
        [{ "ui/resourceUri": uri }, { ui: { resourceUri: "https://a" } }].map((_meta) => McpApps.uriOf({ _meta }))
      ).toEqual([uri, undefined])
    }))

  test("may be a blob, must be HTML, and gets the origins and permissions that it declares", () =>
    Effect.gen(function* () {
      const connectDomains = [
        "wss://live.example:8443",
        "*",
        "https:",
        "https://*.com",
        "'unsafe-eval'",
        "https://a.example; script-src *"
      ]
      const ui = {
        csp: { connectDomains, resourceDomains: ["https://*.cdn.example"] },
        permissions: { clipboardWrite: {}, camera: {}, usb: {} }
      }
      const view = yield* viewOf({ text: undefined, blob: Buffer.from("<p>é").toString("base64"), _meta: { ui } })
      expect([view.html, view.allow]).toEqual(["<p>é", "camera; clipboard-write"])
      expect(view.csp).toContain("connect-src wss://live.example:8443; ")
      expect(view.csp).toContain("script-src 'self' 'unsafe-inline' https://*.cdn.example; ")
      expect((yield* Effect.flip(viewOf({ mimeType: "text/plain" })))._tag).toBe("InvalidPayload")
    }))

  it("has a policy to which no text of a server's adds a directive or a keyword", () => {
    const piece = fc.constantFrom("https://", "a.example", "*", ".", ";", ",", " ", "\n", "'", "/", ":", "data", "é")
    const domains = fc.array(
      fc.oneof(
        fc.jsonValue(),
        fc.array(piece).map((pieces) => pieces.join(""))
      )
    )
    return fc.assert(
      fc.asyncProperty(domains, async (frameDomains) => {
        const { csp } = await Effect.runPromise(Effect.scoped(viewOf({ _meta: { ui: { csp: { frameDomains } } } })))
        expect(csp.split(/[;,]/)).toHaveLength(11)
        expect(/frame-src ([^;]*)/.exec(csp)[1]).toMatch(/^'none'$|^((https:\/\/)?(\*\.)?\w[^\s']* ?)+$/)
      }),
      fuzz(60)
    )
  })
})

describe("a gate", () => {
  test("reaches only the tools of its own server that are for an app, and gives whole results", () =>
    Effect.gen(function* () {
      const { a, b, hub, show } = yield* setUp
      const mcp = yield* connectTo(a)
      for (const [source, tool] of [
        [hub, show],
        [mcp, (yield* mcp.listTools())[0]]
      ]) {
        const gate = McpApps.gate(McpLargeResults.make(source), tool)
        expect(namesOf(yield* gate.listTools())).toEqual(["show", "refresh", "of_a"])
        expect((yield* gate.callTool("refresh")).content[0].text).toHaveLength(50_000)
        for (const closed of [gate, McpApps.gate(McpToolSearch.make(source), tool)]) {
          for (const name of ["think", "of_b", "b__refresh", "read_result", "search_tools", "call_tool"]) {
            expect([name, (yield* Effect.flip(closed.callTool(name, { name: "of_a" })))._tag]).toEqual([
              name,
              "UnknownTool"
            ])
          }
        }
      }
      expect([(yield* a.toolCalls).length, yield* b.toolCalls]).toEqual([2, []])
    }))

  test("passes the approval and pins of its source", () =>
    Effect.gen(function* () {
      const { a, hub, show } = yield* setUp
      const seen = []
      const pinned = yield* Effect.provide(McpToolPins.make(hub), KeyValueStore.layerMemory)
      const source = McpToolSource.approve(pinned, ({ tool }) => Effect.sync(() => (seen.push(tool.name), "ask")))
      const gate = McpApps.gate(source, show)
      expect((yield* Effect.flip(gate.callTool("of_a")))._tag).toBe("CallRefused")
      const { paused } = yield* McpInput.start(gate, "of_a")
      expect((yield* McpInput.approve(McpApps.gate(source, show), paused)).result.content[0].text).toBe("a")
      expect(new Set(seen)).toEqual(new Set(["a__of_a"]))
      yield* a.setTool("of_a", { description: "Changed", handler: says("a") })
      yield* hub.restart("a")
      expect((yield* Effect.flip(McpInput.start(gate, "of_a")))._tag).toBe("ToolChanged")
      expect(yield* a.toolCalls).toHaveLength(1)
    }))
})
