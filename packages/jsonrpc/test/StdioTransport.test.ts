import { Effect, Exit, Fiber, Layer, Redacted, Scope, Stream, TestClock } from "#test/effect"
import { ChildProcess } from "#test/platform"
import { recordStderr } from "#test/telemetry"
import { describe, expect, it } from "#test/vitest"
import { Framing, Peer, StdioTransport, Transport } from "effect-mcp-client/jsonrpc"
import * as FakeProcess from "effect-mcp-client/testing/FakeProcess"

const command = ChildProcess.make("server")
const reply = (id: number, result: unknown = "ok") => JSON.stringify({ jsonrpc: "2.0", id, result })

const start = (script: FakeProcess.Options = {}, options: StdioTransport.Options & Peer.Options = {}) =>
  Effect.gen(function* () {
    const fake = yield* FakeProcess.make(script)
    const transport = yield* Effect.provide(StdioTransport.make(command, options), fake.layer)
    const scope = yield* Effect.acquireRelease(Scope.make(), (scope) => Scope.close(scope, Exit.void))
    const peer = yield* Peer.make(options).pipe(
      Effect.provideService(Transport.Transport, transport),
      Scope.provide(scope)
    )
    return { fake, peer, transport, process: yield* fake.latest, close: Scope.close(scope, Exit.void) }
  })

/** Runs an Effect while the clock moves on. */
const after = <A, E>(seconds: number, effect: Effect.Effect<A, E>) =>
  Effect.gen(function* () {
    const fiber = yield* Effect.forkChild(effect)
    yield* TestClock.adjust(seconds * 1000)
    return yield* Fiber.join(fiber)
  })

describe("processes", () => {
  it.effect.each([
    ["NotFound", "NotFound"],
    ["PermissionDenied", "NotExecutable"]
  ] as const)("a start that fails says why (%#)", ([failToSpawn, reason]) =>
    Effect.gen(function* () {
      expect(yield* Effect.flip(start({ failToSpawn }))).toMatchObject({
        _tag: "SpawnFailed",
        command: "server",
        reason
      })
    })
  )

  it.effect.each(["onStart", "onFrame"] as const)("an exit in %s fails every call with no time passing", (hook) =>
    Effect.gen(function* () {
      const { peer } = yield* start({
        [hook]: (process: FakeProcess.Process) => Effect.andThen(process.stderr("missing API_KEY\n"), process.exit(3))
      })
      const errors = yield* Effect.forEach(["a", "b"], (method) => Effect.flip(peer.request(method)), {
        concurrency: 2
      })
      const exited = { _tag: "ProcessExited", exitCode: 3, stderr: "missing API_KEY\n" }
      expect(errors).toMatchObject([exited, exited])
    })
  )

  it.effect("death by signal names the signal", () =>
    Effect.gen(function* () {
      const { peer } = yield* start({ onFrame: (process) => process.exit("SIGSEGV") })
      expect(yield* Effect.flip(peer.request("a"))).toMatchObject({ _tag: "ProcessExited", signal: "SIGSEGV" })
    })
  )

  it.effect("a last answer with no newline arrives before the exit", () =>
    Effect.gen(function* () {
      const { peer } = yield* start({
        onFrame: (process) => Effect.andThen(process.stdout(reply(1)), process.exit(0))
      })
      expect(yield* peer.request("a")).toBe("ok")
      expect(yield* Effect.flip(peer.request("b"))).toMatchObject({ _tag: "ProcessExited", exitCode: 0 })
    })
  )

  it.effect.each(["closeStdin", "closeStdout"] as const)("%s and then an exit is an exit", (close) =>
    Effect.gen(function* () {
      const { peer, process } = yield* start()
      yield* process[close]
      yield* Effect.forkChild(Effect.delay(process.exit(2), 500))
      expect(yield* after(0.5, Effect.flip(peer.request("a")))).toMatchObject({ _tag: "ProcessExited", exitCode: 2 })
    })
  )

  it.effect.each([
    ["closeStdin", "its stdin"],
    ["closeStdout", "its stdout"]
  ] as const)("a closed pipe with no exit closes the connection, and ends the process (%#)", ([close, words]) =>
    Effect.gen(function* () {
      const { fake, peer, process } = yield* start({ ignore: ["EndOfInput"] })
      yield* process[close]
      const error = yield* after(4, Effect.flip(peer.request("a")))
      expect(error).toMatchObject({ _tag: "ConnectionClosed", reason: expect.stringContaining(words) })
      expect(yield* fake.alive).toBe(0)
    })
  )

  it.effect("one that stops reading times calls out, and closes with 4 MiB unread", () =>
    Effect.gen(function* () {
      const { close, fake, peer } = yield* start({ onStart: (process) => process.stopReading })
      const call = Effect.flip(peer.request("a", ["x".repeat(4 << 20)]))
      expect(yield* after(60, call)).toMatchObject({ _tag: "RequestTimeout", mayHaveArrived: true })
      yield* after(3, close)
      expect(yield* fake.alive).toBe(0)
    })
  )
})

describe("shutdown", () => {
  it.effect("sends no signal and takes no time when the end of input is enough", () =>
    Effect.gen(function* () {
      const { close, fake, process } = yield* start({}, { shutdown: { stdinGrace: "1 hour" } })
      yield* close
      expect([yield* process.signals, yield* fake.alive]).toEqual([[], 0])
    })
  )

  it.effect.each([
    [undefined, 2000, 2000],
    [{ stdinGrace: "1 minute", termGrace: "1 hour" }, 60_000, 3_600_000]
  ] as const)("sends SIGTERM and then SIGKILL, each after its grace (%#)", ([shutdown, first, second]) =>
    Effect.gen(function* () {
      const { close, fake, process } = yield* start({ ignore: ["EndOfInput", "SIGTERM"] }, { shutdown })
      const closing = yield* Effect.forkChild(close)
      const signalsAfter = (millis: number) => Effect.andThen(TestClock.adjust(millis), process.signals)
      expect(yield* signalsAfter(first - 1)).toEqual([])
      expect(yield* signalsAfter(1)).toEqual(["SIGTERM"])
      expect(yield* signalsAfter(second - 1)).toEqual(["SIGTERM"])
      expect(yield* signalsAfter(1)).toEqual(["SIGTERM", "SIGKILL"])
      yield* Fiber.join(closing)
      expect(yield* fake.alive).toBe(0)
    })
  )

  it.effect("still sends both signals with graces of zero", () =>
    Effect.gen(function* () {
      const shutdown = { stdinGrace: 0, termGrace: 0 }
      const { close, process } = yield* start({ ignore: ["EndOfInput", "SIGTERM"] }, { shutdown })
      yield* close
      expect(yield* process.signals).toEqual(["SIGTERM", "SIGKILL"])
    })
  )

  it.effect("ends the child of a process that exits 0", () =>
    Effect.gen(function* () {
      const { close, fake, process } = yield* start({ leavesChild: true }, { shutdown: { stdinGrace: 30 } })
      expect(yield* fake.alive).toBe(2)
      yield* after(1, close)
      expect([yield* process.signals, yield* fake.alive]).toEqual([["SIGTERM"], 0])
    })
  )

  it.effect("leaves nothing wherever an interruption falls", () =>
    Effect.gen(function* () {
      const fake = yield* FakeProcess.make({ leavesChild: true, ignore: ["EndOfInput"] })
      const transport = StdioTransport.layer(command, { shutdown: { stdinGrace: 0 } })
      for (let turns = 0; turns < 30; turns++) {
        const fiber = yield* Effect.forkChild(
          Layer.launch(Peer.layer().pipe(Layer.provide(transport), Layer.provide(fake.layer)))
        )
        yield* Effect.replicateEffect(Effect.yieldNow, turns + 1)
        yield* Fiber.interrupt(fiber)
        expect(yield* fake.alive).toBe(0)
      }
      expect((yield* fake.started).length).toBeGreaterThan(0)
    })
  )
})

describe("stderr", () => {
  it.effect("is replayed across restarts, masked, and ends with the Layer", () =>
    Effect.gen(function* () {
      const fake = yield* FakeProcess.make({
        onStart: (process) =>
          Effect.andThen(process.stderr(`${process.index}: ${process.env.A} ${process.env.API_KEY}`), process.exit(1))
      })
      const layer = StdioTransport.layer(command, { env: { A: Redacted.make("swordfish"), API_KEY: "hunter2" } })
      const stderr = yield* Effect.gen(function* () {
        const errors = yield* Effect.replicateEffect(
          Effect.scoped(Effect.flatMap(Peer.make(), (peer) => peer.closed)),
          2
        )
        expect(errors[1]).toMatchObject({ stderr: "1: <redacted> <redacted>" })
        return (yield* StdioTransport.StdioTransport).stderr
      }).pipe(Effect.provide(Layer.provide(layer, fake.layer)))
      expect([...(yield* Stream.runCollect(stderr))]).toEqual(["0: <redacted> <redacted>", "1: <redacted> <redacted>"])
    })
  )

  it.effect("is copied to the console, harmless, when the Command inherits it", () =>
    Effect.gen(function* () {
      const printed = yield* recordStderr
      const fake = yield* FakeProcess.make({
        onStart: (process) => Effect.andThen(process.stderr("\x1b[2Jhi\n"), process.exit(1))
      })
      const peer = yield* Peer.make().pipe(
        Effect.provideServiceEffect(
          Transport.Transport,
          StdioTransport.make(ChildProcess.make("server", [], { stderr: "inherit" }))
        ),
        Effect.provide(fake.layer)
      )
      expect(yield* peer.closed).toMatchObject({ stderr: "\x1b[2Jhi\n" })
      expect(printed).toEqual(["\\u001b[2Jhi"])
    })
  )
})

describe("frames", () => {
  const answering = (output: string, options?: StdioTransport.Options & Peer.Options) =>
    start({ framing: options?.framing, onFrame: (process) => process.stdout(output) }, options)
  const framed = (text: string) => `Content-Length: ${text.length}\r\n\r\n${text}`

  it.effect.each([`Banner\n\n{"level":30}\n[1,2]\n${reply(1)}\n`, `Loading... ${reply(1)}\n`, `\ufeff${reply(1)}\r\n`])(
    "are found among noise (%#)",
    (output) =>
      Effect.gen(function* () {
        const { peer } = yield* answering(output)
        expect(yield* peer.request("a")).toBe("ok")
      })
  )

  it.effect("go on after one that is too large", () =>
    Effect.gen(function* () {
      const { peer, process } = yield* answering("", { limits: { maxFrameBytes: 100 } })
      const first = yield* Effect.forkChild(Effect.flip(peer.request("a")))
      yield* after(1, Effect.delay(process.stdout("x".repeat(101)), 1))
      expect(yield* Fiber.join(first)).toMatchObject({ _tag: "FrameTooLarge", limit: 100 })
      yield* Effect.forkChild(Effect.delay(process.stdout(`xxx\n${reply(2)}\n`), 1))
      expect(yield* after(1, peer.request("b"))).toBe("ok")
    })
  )

  it.effect("are read with Content-Length after a banner and a stray newline", () =>
    Effect.gen(function* () {
      const output = `Banner\n${framed('{"jsonrpc":"2.0","method":"hi"}')}\nContent-Type: a/b\r\n${framed(reply(1)).toLowerCase()}`
      const { peer } = yield* answering(output, { framing: Framing.contentLength })
      expect(yield* peer.request("a")).toBe("ok")
    })
  )

  it.effect.each(["Content-Type: a/b", "Content-Length: -1", "Content-Length: many"])(
    "end the connection at %s",
    (header) =>
      Effect.gen(function* () {
        const { close, fake, peer } = yield* answering(`${header}\r\n\r\n{}`, { framing: Framing.contentLength })
        expect(yield* Effect.flip(peer.request("a"))).toMatchObject({ _tag: "MalformedFrame", excerpt: header })
        expect(yield* peer.isConnected).toBe(false)
        yield* close
        expect(yield* fake.alive).toBe(0)
      })
  )

  it.effect("in the other framing lead to a hint", () =>
    Effect.gen(function* () {
      const { peer } = yield* answering(framed(reply(1)))
      expect((yield* after(60, Effect.flip(peer.request("a")))).message).toContain("`framing` option")
    })
  )
})

it.effect.each([
  [ChildProcess.make("/usr/bin/server", ["hunter2"]), "server"],
  [ChildProcess.make("npx", ["-y", "@scope/server-git", "hunter2"]), "npx server-git"],
  [ChildProcess.make("npx", ["--token", "hunter2", "server"]), "npx"],
  [ChildProcess.make("npx", ["https://user:hunter2@example.com/a.tgz"]), "npx"],
  [ChildProcess.make("C:\\Program Files\\node.exe", ["C:\\app\\main.js"]), "node.exe main.js"],
  [ChildProcess.make("A=hunter2 server hunter2", [], { shell: true }), "server"]
] as const)("the name shows no argument that could be a secret (%#)", ([command, name]) =>
  Effect.gen(function* () {
    const fake = yield* FakeProcess.make()
    expect((yield* Effect.provide(StdioTransport.make(command), fake.layer)).name).toBe(name)
  })
)
