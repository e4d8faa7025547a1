import { describe, expect, it } from "#test/vitest"
import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { bundle, control, inRepo, manifest, unruly, user } from "./harness.js"

const commands = (
  "servers add remove info tools search call run resources read prompts prompt watch login logout " +
  "session doctor generate pin diff events trust keychain"
).split(" ")

describe("usage", () => {
  it("prints its version and an overview", async () => {
    const { run } = user()
    expect(await run("--version")).toEqual({ code: 0, stdout: `${manifest.version}\n`, stderr: "" })
    const { code, stdout } = await run()
    expect(code).toBe(0)
    for (const command of commands) expect(stdout).toContain(`\n  ${command} `)
  })

  it("has plain help for each command, whose every flag is in the manual", async () => {
    const manual = readFileSync(inRepo("docs/guides/cli.md"), "utf8")
    for (const command of commands) {
      const { code, stdout } = await user().run(command, "--help")
      expect(code).toBe(0)
      expect(stdout).toMatch(new RegExp(`^Usage: effect-mcp-client ${command} `))
      expect(stdout).not.toMatch(control)
      expect(stdout).not.toContain("user-defined")
      for (const [flag] of stdout.matchAll(/--[a-z-]+/g)) expect(manual).toContain(`\`${flag}`)
    }
  })

  it.each([
    [["tols"], 'Did you mean "tools"?'],
    [["tools"], "Name a server"],
    [["run", "script.js"], "--session NAME, or -- and its command. For a whole config, give --config FILE or --all."],
    [["tools", "node", "server.js"], "-- and its command"],
    [["tools", "npx", "-y", "some-server"], "command goes after --"],
    [["--completions", "csh"], "needs one of: bash"],
    [["tools", "--"], "Put the server's command after --."],
    [["tools", "--url", "http://127.0.0.1/mcp", ...unruly()], "only one server"],
    [["tools", "--url", "localhost"], "start with https://"],
    [["tools", "--jsno", ...unruly()], 'Did you mean "--json"?'],
    [["tools", "--timeout", "soon", ...unruly()], "--timeout needs a time"],
    [["tools", "--header", "A: b", ...unruly()], "--header is for a remote server"],
    [["tools", "a", "b", ...unruly()], "unknown argument"],
    [["call", ...unruly()], "<tool>"],
    [["call", "typed", "id", ...unruly()], "key=value"],
    [["call", "typed", "--args", "[1]", ...unruly()], "--args needs a JSON object"],
    [["read", "x://a", "id=1", ...unruly()], 'no variable "id"'],
    [["watch", "tool", ...unruly()], 'Did you mean "tools"?'],
    [["events", "--cursor", "1", ...unruly()], "go with the name of an event type"],
    [["events", "tick", "--delivery", "webhook", ...unruly()], "--delivery needs one of: push, poll."],
    [["events", "--session", "a"], "takes no --session"],
    [["generate", "--check", ...unruly()], "--check needs --out"],
    [["generate", "--effect", "5", ...unruly()], "--effect needs one of: 3, 4."],
    [["logout", "--", "some-server"], "has no login"]
  ])("refuses mistake %#, in one line and before it starts a server", async (args, text) => {
    const { journal, run } = user()
    const { code, stderr, stdout } = await run(...args)
    expect({ code, stdout }).toEqual({ code: 2, stdout: "" })
    expect(stderr).toContain(text)
    expect(stderr).toMatch(/^.+\n$/)
    expect(journal()).toEqual([])
  })

  it("completes commands and flags", async () => {
    const scriptOf = async (shell: string) => (await user().run("--completions", shell)).stdout
    const script = await scriptOf("bash")
    const complete = (...words: Array<string>) => {
      const press = 'COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _effect-mcp-client; echo "${COMPREPLY[*]}"'
      return execFileSync("bash", ["-c", `${script}${press}`, "effect-mcp-client", ...words], {
        encoding: "utf8"
      }).trim()
    }
    expect([complete("lo"), complete("call", "login", "--no"), complete("call", "--save", "")]).toEqual([
      "login logout",
      "--no-validate --no-browser",
      ""
    ])
    for (const shell of ["zsh", "fish"]) expect(await scriptOf(shell)).toContain("callback-port")
  })

  it("hands a server its arguments untouched, and only the variables that were named", async () => {
    const args = ["--version", "--help", "--log-level", "--", "${HOME}", "$HOME", "~", "a b", ""]
    const { run } = user({ PASSED: "yes", KEPT: "no" })
    const { stdout } = await run("call", "argv", "--env", "PASSED", "--env=SET=a=b ", ...unruly(...args))
    const { argv, env } = JSON.parse(stdout)
    expect(argv).toEqual(args)
    expect([env.PASSED, env.SET, env.KEPT]).toEqual(["yes", "a=b ", undefined])
  })

  it("comes with the licences of what it bundles", () => {
    const notices = readFileSync(`${bundle}/THIRD-PARTY-NOTICES.txt`, "utf8")
    const home = "packages/effect4"
    for (const [name, from] of Object.entries({ effect: home, "@effect/platform-node": home, undici: ".", ws: home })) {
      expect(notices).toContain(readFileSync(inRepo(`${from}/node_modules/${name}/LICENSE`), "utf8").trim())
      expect(notices).toMatch(new RegExp(`^${name} \\d`, "m"))
    }
  })
})
