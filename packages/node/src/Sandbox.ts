/**
 * Confines the local servers that have a `sandbox`, on Linux and macOS. A server that cannot be confined is not started.
 *
 * It needs the package `@anthropic-ai/sandbox-runtime` and Node 22, and on Linux bubblewrap, socat and ripgrep.
 *
 * ```ts
 * McpClient.layerStdio(command, { sandbox: { filesystem: { allowWrite: ["~/notes"] } } }).pipe(
 *   Layer.provide(Sandbox.layer())
 * )
 * ```
 */
import * as Layer from "#effect/Layer"
import * as Platform from "#base/platform"
import { excerpt } from "#base/text"
import { Confinement, type Problem } from "#jsonrpc/process/confinement"
import * as Environment from "#jsonrpc/process/environment"
import { exits, type Plan, planVariable } from "./internal/sandbox/plan.js"

/** How the sandbox is started. */
export interface Options {
  /** The Node program that runs the sandbox. Defaults to this one, or to `node` where the host is not Node itself. */
  readonly node?: string | undefined
}

/** It is short enough to run on any Node, and to say why the launcher cannot. */
const bootstrap = `
const fail = (reason) => { console.error(reason); process.exit(${exits.notConfined}) }
if (parseInt(process.versions.node) < 22) fail("the sandbox needs Node 22 or later, and this is " + process.version)
import(process.argv[1]).then(({ launch }) => launch()).then(process.exit, ({ code, message }) =>
  fail(code === "ERR_MODULE_NOT_FOUND" ? message + ". Run: npm install effect-mcp-client @anthropic-ai/sandbox-runtime" : message))`

/** The sandbox's proxy goes through the host's, if there is one. */
const proxies = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()])

const notConfined = (description: string): Problem => ({
  reason: "NotConfined",
  description: `it cannot be confined: ${description}`
})

/**
 * Lets a `sandbox` be used, in the options of a local server or in a config's entry.
 *
 * `allowRead` makes exceptions in `denyRead`, and `denyWrite` in `allowWrite`. A missing folder in `allowWrite` is
 * made. A shutdown takes the usual steps, with SIGKILL after three quarters of `termGrace`. Death by a signal shows as
 * the exit code 128 plus its number.
 *
 * A VS Code entry with `sandboxEnabled` takes the same rules from its file's `sandbox`. As in VS Code, it may also
 * write to `~/.npm` and to its own `cwd`, and reach npm's registry. If the host gives rules too, the server gets only
 * what both allow.
 *
 * On Linux, a server that may write to the folder that it starts in still may not write `.mcp.json`, `.git/hooks` and a
 * dozen like them there. While it runs, the runtime puts empty files in place of those that are missing, and of missing
 * `denyWrite` paths, so `git status` shows them. A rule holds for the file that was there at the start. If a denied
 * path is made or replaced later, as an editor's save does, the server is stopped within a tenth of a second, and its
 * restart covers the new file. A pattern such as `*.pem` covers only the files that were there.
 */
export const layer = (options: Options = {}): Layer.Layer<Confinement> =>
  Layer.succeed(Confinement, {
    wrap: ({ env, program: { args, command, shell } }, terms) => {
      const platform = Platform.current()
      if (platform.windows) return notConfined("there is no sandbox on Windows. Run the host in WSL 2")
      if (!import.meta.url)
        return notConfined("the sandbox's launcher is not in this bundle. Leave the package out of it")
      const odd = Object.keys(env).find((name) => !/^[A-Za-z_]\w*$/.test(name))
      if (odd !== undefined) return notConfined(`the variable "${excerpt(odd)}" has a name that a shell cannot pass on`)
      const line = [command, ...args]
      const words = shell === false ? line : [shell === true ? "/bin/sh" : shell, "-c", line.join(" ")]
      const launcher = new URL("../internal/launcher.js", import.meta.url).href
      const node = options.node ?? (/\/node(js)?$/.test(process.execPath) ? process.execPath : "node")
      return {
        program: { command: node, args: ["-e", bootstrap, launcher], shell: false },
        env: {
          ...Environment.resolve(platform, proxies, []).env,
          [planVariable]: JSON.stringify({ ...terms, words, env } satisfies Plan)
        }
      }
    },
    explain: ({ exitCode, stderr }) =>
      exitCode === exits.notFound
        ? {
            reason: "NotFound",
            description: "it is not on PATH, or the sandbox hides it. Install it, or allow its folder"
          }
        : exitCode === exits.notConfined
          ? notConfined(excerpt(stderr.trim(), 1000))
          : undefined
  })
