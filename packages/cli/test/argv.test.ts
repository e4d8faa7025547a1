import { describe, expect, it } from "#test/vitest"
import { Duration, Result } from "#test/effect"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import * as Argv from "../src/usage/argv.js"
import * as Flags from "../src/usage/flags.js"
import { nearest, noSuch } from "../src/usage/suggest.js"
import * as Values from "../src/usage/values.js"

const parameters = {
  words: Flags.operands("word", ""),
  json: Flags.json,
  out: Flags.text("out", "FILE", ""),
  env: Flags.repeated("env", "NAME", "", Result.succeed)
}
const command = { name: "call", summary: "", parameters }
const read = (...args: Array<string>) => Result.merge(Argv.read(args, [command]))

describe("reading the arguments", () => {
  it("takes flags anywhere, in both spellings", () => {
    expect(read("--out", " u ", "call", "--json", "on", "--env=A=1", "k=v", "--env", "-B", "--json")).toEqual({
      _tag: "Run",
      command,
      values: { words: ["on", "k=v"], json: true, out: " u ", env: ["A=1", "-B"], program: undefined }
    })
  })

  it("finds a request for help", () => {
    for (const args of [[], ["-h"], ["help"]]) expect(read(...args)).toEqual({ _tag: "Help", command: undefined })
    expect(read("help", "call")).toEqual({ _tag: "Help", command })
    for (const flag of ["--nonsense", "--out"]) expect(read("call", flag, "--help")).toEqual({ _tag: "Help", command })
  })

  it.each([
    [["call", "--out"], "--out needs a value."],
    [["call", "--out", "--json"], "--out needs a value."],
    [["call", "--out=a", "--out=b"], "--out is given twice."],
    [["call", "--json=secret"], "--json takes no value."],
    [["call", "--evn=secret"], 'There is no flag "--evn". Did you mean "--env"?'],
    [["call", "-evn=secret"], 'There is no flag "-evn". Did you mean "--env"?'],
    [["--out", "--env", "A", "call"], "--out needs a value."],
    [["-H=se-cret", "call"], `There is no flag "-H". A server's command goes after --.`],
    [["--json"], "Give a command, such as tools."]
  ])("refuses %j", (args, reason) => expect(read(...args)).toBe(reason))

  it("is never swayed by what follows --", () => {
    const word = FastCheck.oneof(
      FastCheck.constantFrom("call", "--", "--help", "--version", "--json", "--out", "--env"),
      FastCheck.string()
    )
    const property = FastCheck.property(FastCheck.array(word), FastCheck.array(word), (words, server) => {
      const own = ["call", ...words.filter((one) => one !== "--")]
      const alone = read(...own)
      const expected =
        typeof alone === "object" && alone._tag === "Run"
          ? { ...alone, values: { ...alone.values, program: server } }
          : alone
      expect(read(...own, "--", ...server)).toEqual(expected)
    })
    FastCheck.assert(property, fuzz(300))
  })
})

describe("the values of flags", () => {
  it("reads durations", () => {
    const millis = (text: string) => Result.getOrUndefined(Result.map(Values.duration(text), Duration.toMillis))
    expect(["250ms", "1.5", "2s", "5m", "1h"].map(millis)).toEqual([250, 1500, 2000, 300_000, 3_600_000])
    expect(["", "0", "-1", "1d", "1e3", "s"].map(millis)).toEqual(Array(6).fill(undefined))
  })

  it("splits a pair at its first =", () => {
    const name = FastCheck.string({ minLength: 1 }).filter((text) => !text.includes("="))
    const property = FastCheck.property(name, FastCheck.string(), (key, value) => {
      expect(Values.pair(`${key}=${value}`)).toEqual(Result.succeed([key, value]))
    })
    FastCheck.assert(property, fuzz(200))
  })

  it("passes on only a variable that is set", () => {
    expect(Values.variable("A", { A: "" })).toEqual(Result.succeed(["A", ""]))
    expect(["B", "toString", "=x"].map((text) => Values.variable(text, {})._tag)).toEqual([
      "Failure",
      "Failure",
      "Failure"
    ])
  })

  it("takes only headers that HTTP can carry, and never quotes one", () => {
    expect(Values.header("X-A:  b: c ")).toEqual(Result.succeed(["X-A", "b: c"]))
    const text = FastCheck.oneof(
      FastCheck.string(),
      FastCheck.string({ unit: "binary-ascii" }),
      FastCheck.string({ unit: "binary" })
    )
    const property = FastCheck.property(text, text, (name, value) => {
      const header = Values.header(`${name}:s3cret${value}`)
      if (Result.isFailure(header)) expect(header.failure).not.toContain("s3cret")
      else expect(new Headers([[...header.success]]).get(header.success[0])).toBe(header.success[1])
    })
    FastCheck.assert(property, fuzz(500))
  })
})

describe("suggestions", () => {
  const names = ["read_text_file", "write_file", "get-sum", "echo"]

  it.each([
    ["ehco", "echo"],
    ["getSum", "get-sum"],
    ["sum", "get-sum"],
    ["read_txt_file", "read_text_file"],
    ["delete", undefined]
  ])("for %s is %s", (word, meant) => expect(nearest(word, names)).toBe(meant))

  it("lists a few names where none is near", () => {
    const many = Array.from({ length: 50_000 }, (_, index) => `t${index}`)
    expect(noSuch("tool", "unheard-of", many)).toMatch(/Choose from: t0, .*t11, and 49988 more\.$/)
    expect(noSuch("tool", "a", [])).toBe('There is no tool "a". There are no tools.')
  })

  it("finds a name with any one letter changed", () => {
    const property = FastCheck.property(FastCheck.stringMatching(/^[a-z]{1,20}$/), FastCheck.nat(), (name, at) => {
      expect(
        nearest(
          name
            .split("")
            .with(at % name.length, "0")
            .join(""),
          [name]
        )
      ).toBe(name)
    })
    FastCheck.assert(property, fuzz(200))
  })
})
