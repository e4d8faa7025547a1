import { Duration, Effect, Fiber, Schema } from "#test/effect"
import { describe, expect, it } from "#test/vitest"
import { RpcError } from "effect-mcp-client/jsonrpc"
import { refusal, scripted, take } from "./otherSide.js"

/** One of each error, with `text` in every field that the other side controls. */
const samples = (text) => {
  const server = "files"
  const flight = { server, mayHaveArrived: true }
  return [
    new RpcError.SpawnFailed({ server, command: "srv", reason: "NotFound", description: text }),
    new RpcError.ProcessExited({ ...flight, exitCode: 3, stderr: text }),
    new RpcError.ConnectionFailed({ server, reason: text, cause: new Error("refused") }),
    new RpcError.ConnectionClosed({ ...flight, reason: text, code: 1006 }),
    new RpcError.MalformedFrame({ ...flight, reason: "it is odd", excerpt: text }),
    new RpcError.FrameTooLarge({ ...flight, limit: 10 }),
    new RpcError.HttpFailed({ server, status: 429, retryAfter: Duration.seconds(5), body: text }),
    new RpcError.Unauthorized({ server, reason: text, status: 401 }),
    new RpcError.RequestTimeout({ ...flight, method: "add", duration: Duration.seconds(2), noise: text }),
    new RpcError.RemoteError({ server, method: "add", code: -1, remoteMessage: text, data: { a: [1] } }),
    new RpcError.InvalidPayload({ server, method: "add", direction: "incoming", path: ["a", 0], reason: text })
  ]
}

describe("RpcError", () => {
  it("names the server and says what happened", () => {
    expect(samples("boom").map((error) => error.message)).toEqual([
      'files: could not start "srv": boom.',
      "files: the process exited with code 3. The request may have run.\nstderr:\n  boom",
      "files: could not connect: boom.",
      "files: the connection closed with code 1006: boom. The request may have run.",
      "files: sent a malformed frame: it is odd. The request may have run.\nframe:\n  boom",
      "files: sent a frame of over 10 bytes. The request may have run. Ask for less, or raise `limits.maxFrameBytes`.",
      "files: answered HTTP 429. Try again in 5s.\nbody:\n  boom",
      "files: not authorized: boom.",
      "files: no answer to add within 2s. The request may have run. If it needs longer, raise `timeout`.\n" +
        "output that is not JSON-RPC:\n  boom",
      "files: add failed with code -1: boom",
      "files: sent an invalid payload for add at a.0: boom."
    ])
    expect(new RpcError.ProcessExited({ server: "files", signal: "SIGKILL", stderr: "" }).message).toBe(
      "files: the process was killed by SIGKILL. It wrote nothing to stderr."
    )
  })

  it("survives JSON as the same class with the same facts", () => {
    const json = Schema.fromJsonString(RpcError.RpcError)
    expect(samples("boom").map((error) => error.constructor)).toEqual([...RpcError.RpcError.members])
    for (const error of samples("boom")) {
      const text = Schema.encodeSync(json)(error)
      const copy = Schema.decodeSync(json)(text)
      expect(copy).toBeInstanceOf(error.constructor)
      expect([copy.message, Schema.encodeSync(json)(copy)]).toEqual([error.message, text])
    }
  })

  it("escapes what a terminal would act on, in the message and the stack", () => {
    const hostile = "a\u001b[2J\u0007\r\u009b\u202e\u2028b"
    for (const error of samples(hostile)) expect(error.message + error.stack).not.toMatch(/[^\P{Cc}\n]|[\u202e\u2028]/u)
    const remote = samples(hostile).find(({ _tag }) => _tag === "RemoteError")
    expect(remote.message).toContain(String.raw`a\u001b[2J`)
    expect(remote.remoteMessage).toBe(hostile)
  })

  it("cuts a long remote message", () => {
    const error = new RpcError.RemoteError({ server: "s", method: "m", code: 1, remoteMessage: "x".repeat(1e6) })
    expect(error.message.length).toBeLessThan(2100)
  })

  it.effect("masks a transport's secrets wherever they are echoed", () =>
    Effect.gen(function* () {
      const secret = 's3" cr/et!'
      const { peer, send, start } = yield* scripted({}, { secrets: () => [secret] })
      const [refused, broken] = [yield* start("a"), yield* start("b")]
      yield* send(
        `${"x".repeat(196)}${secret}`,
        refusal(1, 1, `bad key ${secret}`, { url: [`?key=${encodeURIComponent(secret)}`], [secret]: 1 }),
        { jsonrpc: "2.0", id: 2, echo: secret }
      )
      const seen = [
        yield* Effect.flip(Fiber.join(refused)),
        yield* Effect.flip(Fiber.join(broken)),
        ...(yield* take(peer.diagnostics, 2))
      ]
      expect(seen[0]).toMatchObject({ remoteMessage: "bad key <redacted>", data: { url: ["?key=<redacted>"] } })
      expect(seen[1].excerpt).toContain('"echo":"<redacted>"')
      expect(JSON.stringify(seen)).not.toContain("s3")
    })
  )
})

it("quotes a long message up to a whole character", () => {
  const remoteMessage = `a${"🌍".repeat(2000)}`
  expect(new RpcError.RemoteError({ server: "s", method: "m", code: 1, remoteMessage }).message).toMatch(/🌍…$/u)
})
