import { Duration } from "#test/effect"
import { describe, expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { createParser } from "eventsource-parser"
import { fuzz } from "../../../test/fuzz.js"
import { deepArray } from "../../../test/hostile.js"
import * as Address from "../src/internal/address.js"
import { type Cursor, decoders } from "../src/internal/events.js"
import { remoteError, retryAfter } from "../src/internal/failures.js"

const tooLarge = Symbol("too large")

/** Feeds the text in pieces of the given sizes, over and over. */
const decode = (text: string, sizes: ReadonlyArray<number>, limit = 1_000_000) => {
  const seen: Array<string | typeof tooLarge> = []
  const cursor: Cursor = {}
  const push = decoders(
    createParser,
    limit
  )({ cursor, onEvent: (_, data) => seen.push(data), onTooLarge: () => seen.push(tooLarge) })
  const bytes = new TextEncoder().encode(text)
  for (let at = 0, turn = 0; at < bytes.length; turn++)
    push(bytes.subarray(at, (at += sizes[turn % sizes.length] ?? 1)))
  return { seen, cursor }
}

const ending = FastCheck.constantFrom("\n", "\r\n", "\r")
const data = FastCheck.array(FastCheck.constantFrom("a", " ", ":", "é", "世", "🌍", "\n", "\ufeff"), {
  minLength: 1
}).map((parts) => parts.join(""))
const sizes = (max: number) => FastCheck.array(FastCheck.integer({ min: 1, max }), { minLength: 1 })
const event = (text: string, id: number) => `: note\nid: ${id}\ndata: ${text.replaceAll("\n", "\ndata: ")}\n\n`

describe("events", () => {
  it("are the same however the bytes are split and the lines end", () => {
    const property = FastCheck.property(
      FastCheck.array(data, { minLength: 1 }),
      ending,
      sizes(40),
      FastCheck.boolean(),
      (all, end, split, bom) => {
        const text = `${bom ? "\ufeff" : ""}retry: 5\n${all.map(event).join("")}`.replaceAll("\n", end)
        expect(decode(text, split)).toEqual({ seen: all, cursor: { lastId: String(all.length - 1), retry: 5 } })
      }
    )
    FastCheck.assert(property, fuzz(300))
  })

  it("over the limit are reported once each, and the next one is read", () => {
    const lengths = FastCheck.array(FastCheck.constantFrom(1, 50, 51, 4200, 9000))
    const property = FastCheck.property(lengths, ending, sizes(6000), (all, end, split) => {
      const texts = all.map((length) => "é".repeat(length))
      const { seen } = decode(texts.map(event).join("").replaceAll("\n", end), split, 100)
      expect(seen).toEqual(texts.map((text) => (text.length > 50 ? tooLarge : text)))
    })
    FastCheck.assert(property, fuzz(100))
  })

  it("that the stream ends in the middle of leave the cursor where it was", () => {
    expect(decode("id: 1\ndata:\n\nid: 2\ndata: {", [1])).toEqual({ seen: [], cursor: { lastId: "1" } })
  })
})

describe("Retry-After", () => {
  const now = Date.parse("2026-01-01T00:00:00Z")

  it.each([
    ["120", Duration.minutes(2)],
    ["0.5", Duration.millis(500)],
    ["Thu, 01 Jan 2026 00:00:30 GMT", Duration.seconds(30)],
    ["Wed, 31 Dec 2025 00:00:00 GMT", Duration.zero],
    ["-1", undefined],
    ["soon", undefined],
    ["9".repeat(400), undefined]
  ])("reads %s", (value, wait) => expect(retryAfter(value, now)).toEqual(wait))

  it("is a finite wait or nothing", () => {
    const property = FastCheck.property(
      FastCheck.oneof(FastCheck.string(), FastCheck.double().map(String)),
      (value) => {
        expect(Duration.isFinite(retryAfter(value, now) ?? Duration.zero)).toBe(true)
      }
    )
    FastCheck.assert(property, fuzz(300))
  })
})

it("reads an error body that nests 100,000 deep", () => {
  const subject = { server: "s", url: new URL("http://s.test"), mask: (text: string) => text, hasLogin: false }
  const body = `{"jsonrpc":"2.0","error":{"code":1,"message":"m","data":${deepArray}}}`
  expect(remoteError(subject, "ping", body)).toMatchObject({ code: 1, remoteMessage: "m" })
})

it("never shows the password or query of a URL", () => {
  const property = FastCheck.property(
    FastCheck.constantFrom("http", "ftp", ""),
    FastCheck.stringMatching(/^[\w.[\]: %-]*$/),
    (scheme, host) => {
      const parsed = Address.parse(`${scheme}://me:hush-hush@${host}/mcp?key=hush-hush`)
      expect(parsed._tag === "Failure" ? parsed.failure.message : parsed.success.name).not.toContain("hush-hush")
    }
  )
  FastCheck.assert(property, fuzz(300))
})
