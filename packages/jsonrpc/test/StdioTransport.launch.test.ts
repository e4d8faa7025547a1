import { programOf } from "#test/commands"
import { Effect, FileSystem, Option, Redacted } from "#test/effect"
import { ChildProcess, ChildProcessSpawner } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import * as FakeProcess from "effect-mcp-client/testing/FakeProcess"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import * as Environment from "../src/internal/process/environment.js"
import { spawn } from "../src/internal/process/spawn.js"
import * as Stderr from "../src/internal/process/stderr.js"
import * as Windows from "../src/internal/process/windows.js"

describe("the child's environment", () => {
  const host = { windows: false, env: { PATH: "/bin", LC_ALL: "C", LC_OTHER: "x", GH_TOKEN: "hunter2", EDITOR: "vi" } }

  it("holds the essentials, and more only when asked", () => {
    expect(Environment.resolve(host, false, [])).toEqual({
      env: { PATH: "/bin", LC_ALL: "C" },
      secrets: [],
      credentials: []
    })
    expect(Environment.resolve(host, ["EDITOR", "UNSET"], []).env).toEqual({ PATH: "/bin", LC_ALL: "C", EDITOR: "vi" })
    expect(Environment.resolve(host, true, [])).toEqual({
      env: host.env,
      secrets: ["hunter2"],
      credentials: ["hunter2"]
    })
  })

  it("ignores the case of names on Windows", () => {
    const windows = { windows: true, env: { Path: "C:\\a", SystemRoot: "C:\\Windows", Other: "x" } }
    expect(Environment.resolve(windows, false, [["PATH", "C:\\b"]]).env).toEqual({
      PATH: "C:\\b",
      SystemRoot: "C:\\Windows"
    })
  })

  it("finds a secret in a variable that every server inherits", () => {
    const env = { BROWSER: "open-at https://me:swordfish@relay.example" }
    expect(Environment.resolve({ ...host, env }, false, []).secrets).toEqual(["swordfish"])
  })

  it("knows its secrets by type, by name and inside URLs", () => {
    const secret = {
      A: Redacted.make("one"),
      apiKey: "two",
      PGPASSWORD: "three",
      GITHUB_PAT: "four",
      DB: "pg://me:five@db/x"
    }
    const plain = {
      PWD: "/work",
      SSH_AUTH_SOCK: "/sock",
      KEYBOARD: "us",
      GIT_AUTHOR: "me",
      USE_TOKEN: "true",
      MAX_TOKENS: "4096",
      KEY_FILE: "/key"
    }
    const { credentials, secrets } = Environment.resolve(host, false, Object.entries({ ...secret, ...plain }))
    expect(secrets).toEqual(["one", "two", "three", "four", "five"])
    expect(new Set(credentials)).toEqual(new Set(secrets))
    expect(Environment.secretArguments(["--api-key", "one", "--token=two", "--port", "80", "key"])).toEqual([
      "one",
      "two"
    ])
  })
})

describe("stderr", () => {
  const collect = (secrets: Array<string>, text: string, size: number) => {
    const lines: Array<string> = []
    const stderr = Stderr.make(secrets, (line) => lines.push(line))
    const bytes = Buffer.from(text)
    for (let at = 0; at < bytes.length; at += size) stderr.push(bytes.subarray(at, at + size))
    const early = stderr.tail()
    stderr.end()
    return { lines, early, tail: stderr.tail() }
  }

  it("masks a secret wherever a chunk or a long line is cut", () => {
    const around = FastCheck.integer({ min: 8100, max: 8400 })
    FastCheck.assert(
      FastCheck.property(around, around, FastCheck.integer({ min: 1, max: 300 }), (before, after, size) => {
        const { lines, tail } = collect(["sécret-🌍"], `${"x".repeat(before)}sécret-🌍${"y".repeat(after)}`, size)
        const expected = `${"x".repeat(before)}<redacted>${"y".repeat(after)}`
        expect(lines.join("")).toBe(expected)
        expect(Math.max(...lines.map((line) => line.length))).toBeLessThanOrEqual(8192)
        expect(tail).toBe(expected.slice(-8192))
      }),
      fuzz(100)
    )
  })

  it("cuts a long line between characters", () => {
    const line = `a${"🌍".repeat(9000)}`
    for (const size of [1001, 100_000]) {
      const { lines } = collect(["secret"], `${line}\n`, size)
      expect(lines.join("")).toBe(line)
      expect(lines.filter((piece) => /\p{Cs}/u.test(piece))).toEqual([])
    }
  })

  it("masks a secret of several lines, and one that is half written", () => {
    expect(collect(["first\nsecond"], "a first\r\n\nsecond b\n", 1).lines).toEqual(["a <redacted>", "", "<redacted> b"])
    expect(collect(["swordfish"], "key: sword", 1)).toMatchObject({ early: "key: <redacted>", tail: "key: <redacted>" })
  })

  it("keeps a tail of 8 KiB in whole characters", () => {
    expect(collect([], "世".repeat(9000), 1000).tail).toBe("世".repeat(2730))
  })
})

describe("on Windows", () => {
  const env = { Path: 'C:\\bin\\;;"C:\\Program Files\\node"', PATHEXT: ".EXE;.JS;.CMD" }

  it("a name is looked for along PATH with each runnable extension, and not in the working directory", () => {
    expect(Windows.candidates("npx", env, "C:\\project")).toEqual([
      "C:\\bin\\npx.EXE",
      "C:\\bin\\npx.CMD",
      "C:\\Program Files\\node\\npx.EXE",
      "C:\\Program Files\\node\\npx.CMD"
    ])
    expect(Windows.candidates(".\\run.bat", env, "C:\\project")).toEqual(["C:\\project\\.\\run.bat"])
    expect(Windows.candidates("D:\\run", env, "C:\\project")).toEqual(["D:\\run.EXE", "D:\\run.CMD"])
  })

  it.each([
    ["", '""'],
    ["a & calc | b > c ^", '"a & calc | b > c ^"'],
    ['" & calc & "', '""" & calc & """'],
    ["%PATH%", '"%%cd:~,%PATH%%cd:~,%"'],
    ["C:\\a b\\", '"C:\\a b\\\\"'],
    ['a\\"b', '"a\\\\""b"']
  ])("the argument %j is quoted for cmd.exe", (arg, quoted) => {
    expect(Windows.commandLine("x.cmd", [arg])).toBe(`"x.cmd" ${quoted}`)
  })

  it("no character of an argument stands outside quotes", () => {
    const arg = FastCheck.stringOf(FastCheck.constantFrom('"', "\\", "&", "|", "^", "%", " ", "a"))
    FastCheck.assert(
      FastCheck.property(FastCheck.array(arg), (args) => {
        expect(Windows.commandLine("x.cmd", args)?.replace(/"[^"]*"/g, "")).toBe(" ".repeat(args.length))
      }),
      fuzz(200)
    )
  })

  const launch = (command: ChildProcess.Command) =>
    Effect.gen(function* () {
      const fake = yield* FakeProcess.make()
      const files = ["C:\\Program Files\\node\\npx.CMD", "C:\\bin\\uvx.EXE"]
      const missing = FileSystem.makeNoop({})
      const fileSystem = FileSystem.makeNoop({
        stat: (path) =>
          files.includes(path) ? Effect.succeed({ type: "File" } as FileSystem.File.Info) : missing.stat(path)
      })
      const spawner = yield* Effect.provide(ChildProcessSpawner.ChildProcessSpawner, fake.layer)
      yield* spawn({ command, env, spawner, fileSystem: Option.some(fileSystem), secrets: [], windows: true }, "server")
      return programOf((yield* fake.latest).command)
    })

  it.effect("a batch file runs through cmd.exe, and a program directly", () =>
    Effect.gen(function* () {
      expect(yield* launch(ChildProcess.make("npx", ["a&b"]))).toMatchObject({
        command: '"C:\\Program Files\\node\\npx.CMD" "a&b"',
        args: [],
        shell: "cmd.exe"
      })
      expect(yield* launch(ChildProcess.make("uvx", ["a&b"]))).toMatchObject({
        command: "C:\\bin\\uvx.EXE",
        args: ["a&b"],
        shell: false
      })
      expect(yield* Effect.flip(launch(ChildProcess.make("npx", ["a\nb"])))).toMatchObject({ reason: "InvalidCommand" })
    })
  )
})
